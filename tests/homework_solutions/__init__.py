"""The solutions to the homework, and a way to run them with a change."""

from pathlib import Path

from helpers import run_cell

SOLUTIONS = Path(__file__).parent


def solution_text(file, old="", new=""):
    text = (SOLUTIONS / f"{file}.py").read_text("utf-8")
    assert old in text
    return text.replace(old, new)


def solution(file, old="", new=""):
    """What a notebook would hold after running this solution, with one change."""
    return run_cell(solution_text(file, old, new), {})
