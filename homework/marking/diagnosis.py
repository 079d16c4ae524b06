"""The check of part 2. A student's name draws four of the six bugs, so no file has the key."""

import random
from typing import Any

from marking.verdict import RIGHT, TO_DO, Verdict, Words, require

BUGS = ("broadcast", "no-discount", "no-done", "no-exploration", "same-state", "stale-target")
CASES = "ABCD"
NO_NAME = Words(
    "Put your name into STUDENT, in find_the_bug.py.",
    "请在 find_the_bug.py 的 STUDENT 里填上你的名字。",
)


def planted(student: str) -> dict[str, str]:
    """The bug of each case."""
    dice = random.Random(student.strip().casefold())
    lots = {bug: dice.random() for bug in BUGS}  # only `random` is the same in every Python
    return dict(zip(CASES, sorted(BUGS, key=lambda bug: lots[bug]), strict=False))


def check_diagnosis(yours: Any) -> Verdict:
    student = str(yours.STUDENT).strip()
    if not student:
        return Verdict(TO_DO, NO_NAME)
    named = {case: str(yours.DIAGNOSIS.get(case) or "").strip().lower() for case in CASES}
    if blank := ", ".join(case for case in CASES if not named[case]):
        return Verdict(TO_DO, Words(f"Name a bug for {blank}.", f"请写出 {blank} 的 bug。"))
    for bug in named.values():
        require(
            bug in BUGS,
            f"'{bug}' is not one of the suspects: {', '.join(BUGS)}.",
            f"'{bug}' 不在嫌疑名单里：{', '.join(BUGS)}。",
        )
    require(
        len(set(named.values())) == len(CASES),
        "No two agents have the same bug.",
        "任何两个智能体的 bug 都不相同。",
    )
    require(  # a count of the right ones would let a few guesses replace the evidence
        named == planted(student),
        "At least one is wrong. What would each bug that you name do in each tiny world?",
        "至少有一个答错了。你写的每种 bug，在每个微型世界里会有什么表现？",
    )
    return Verdict(RIGHT, Words(f"These are the bugs of {student}.", f"这些是 {student} 的 bug。"))
