"""What `env.snake`, `env.food` and the like give: lists and dicts that refuse to be changed.

They are only a report of the board, so a change to them could never reach the game.
"""

from typing import Any, NoReturn

import numpy as np


def refuse(*ignored: Any, **also_ignored: Any) -> NoReturn:
    raise TypeError(
        "the cells of the snake, the food and the walls cannot be changed; "
        "start from a position of your own with env.reset(snake=..., food=...)"
    )


def cannot_set(name: str) -> AttributeError:
    """For an attribute of SnakeEnv that only reports, or that was settled when it was made."""
    if name == "score":
        return AttributeError("env.score follows from the length; use env.reset(snake=...)")
    return AttributeError(
        f"env.{name} is fixed once the game is made; give the size and the rules to SnakeEnv(...), "
        "or choose another name for an attribute of your own"
    )


class Cell(dict[str, int]):
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # a copy is the caller's own, and may be changed


class Cells(list[Cell]):
    @classmethod
    def at(cls, points: np.ndarray) -> "Cells":
        return cls([Cell(x=x, y=y) for x, y in points.tolist()])

    __setitem__ = __delitem__ = __iadd__ = __imul__ = refuse
    append = clear = extend = insert = pop = remove = reverse = sort = refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)
