"""The table of tasks, and the verdict on one of them."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from dqn_snake.inputs import check_name
from dqn_snake.training.isolation import own_torch
from marking import acting, contest, diagnosis, loop, memory, reference, snake, targets, update
from marking.verdict import RIGHT, TO_DO, WRONG, Mistake, Verdict, Words
from marking.work import Work

PARTS = {"1": "write_dqn.py", "2": "find_the_bug.py", "3": "beat_the_baseline.py"}


class Task(NamedTuple):
    file: str
    check: Callable[[Any], Verdict | None]  # it raises a Mistake, or else the answer is right
    seconds: float = 20
    needs: tuple[str, ...] = ()  # the tasks that must be right before this one is tried
    prepare: Callable[[], object] | None = None  # slow the first time, so it is not on the clock


USED_BY_SNAKE = ("state", "choice", "buffer", "update", "double", "n-step", "loop")
TASKS = {
    "state": Task(PARTS["1"], acting.check_state, prepare=acting.positions),
    "choice": Task(PARTS["1"], acting.check_choice),
    "buffer": Task(PARTS["1"], memory.check_buffer),
    "done": Task(PARTS["1"], memory.check_done),
    "target": Task(PARTS["1"], targets.check_target, prepare=reference.warm_up),
    "update": Task(PARTS["1"], update.check_update, prepare=reference.warm_up),
    "double": Task(PARTS["1"], targets.check_double, prepare=reference.warm_up),
    "n-step": Task(PARTS["1"], memory.check_n_step),
    "loop": Task(PARTS["1"], loop.check_loop),
    "snake": Task(PARTS["1"], snake.check_snake, seconds=120, needs=USED_BY_SNAKE),
    "bugs": Task(PARTS["2"], diagnosis.check_diagnosis),
    "baseline": Task(PARTS["3"], contest.check_entry, seconds=900),
}


def chosen(names: Iterable[str]) -> list[str]:
    """The tasks that these names of tasks and numbers of parts stand for. No name means all."""
    wanted = [check_name("task or part", name, [*TASKS, *PARTS]) for name in names] or PARTS
    files = [PARTS[name] for name in wanted if name in PARTS]
    return [name for name, task in TASKS.items() if name in wanted or task.file in files]


def with_needs(tasks: list[str]) -> list[str]:
    return chosen([*tasks, *(need for task in tasks for need in TASKS[task].needs)])


def held_up(task: str, earlier: Mapping[str, Verdict]) -> Verdict | None:
    """The verdict on a task that cannot be tried yet."""
    lacking = ", ".join(need for need in TASKS[task].needs if earlier[need].status != RIGHT)
    if not lacking:
        return None
    words = Words(
        f"It trains once these are right: {lacking}.", f"先做对这些题才能训练：{lacking}。"
    )
    return Verdict(TO_DO, words)


def judge(check: Callable[[Any], Verdict | None], work: Work) -> Verdict:
    try:
        with own_torch(seed=0):
            return check(work) or Verdict(RIGHT)
    except Mistake as mistake:
        return Verdict(WRONG, mistake.words)
    except (Exception, SystemExit) as error:
        is_blank = isinstance(error, NotImplementedError) and not error.args  # torch gives a reason
        return Verdict(TO_DO) if is_blank else Verdict(WRONG, work.explain(error))
