"""Rules of your own, as in `--rule poison`; docs/tinkering.md has three examples.

A rule is called with the `Boards` at each start and after each move, and returns a list of
changes. It keeps nothing itself, and takes its random numbers from the boards.
"""

from collections.abc import Callable

from dqn_snake.game.engine import Boards
from dqn_snake.game.hazards import Change, End, Lay, Lift  # noqa: F401 (a rule may use them all)


def poison(boards: Boards) -> list[Change]:
    """One deadly cell, which moves after each meal."""
    fed = boards.hunger == 0  # as it is at the start too
    return [Lift(fed), Lay(fed, boards.random_empty_cell(fed))]


RULES: dict[str, Callable[[Boards], list[Change]]] = {
    "poison": poison,
}
