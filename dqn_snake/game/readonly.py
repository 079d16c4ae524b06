"""What `env.snake` and `env.food` give: a list and dicts that refuse to be changed.

They are only a report of the board, so a change to them could never reach the game.
"""

from typing import Any, NoReturn


def refuse(*ignored: Any, **also_ignored: Any) -> NoReturn:
    raise TypeError(
        "env.snake and env.food cannot be changed; "
        "start from a position of your own with env.reset(snake=..., food=...)"
    )


class Cell(dict[str, int]):
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # a copy is the caller's own, and may be changed


class Cells(list[Cell]):
    __setitem__ = __delitem__ = __iadd__ = __imul__ = refuse
    append = clear = extend = insert = pop = remove = reverse = sort = refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)
