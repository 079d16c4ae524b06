"""Late starts: begin some training games from positions that the agent reached itself.

From a real start, a beginner spends nearly all its moves on a short snake, and hardly ever
practises the crowded boards on which games are won and lost.
"""

from typing import Any

import numpy as np

from dqn_snake.game.engine import Boards
from dqn_snake.inputs import MAX_SIDE

LEVELS = 64  # positions are filed by the board's size, and by how full it is
PER_LEVEL = 32  # for one size; more than two sizes share twice as many


def slots_per_level(sizes: int) -> int:
    return max(1, min(PER_LEVEL, 2 * PER_LEVEL // sizes))


class LateStarts:
    """Each size has a pool of its own. In a common one, the small boards would take over."""

    def __init__(self, boards: Boards, share: float, seed: int) -> None:
        self.share, self.sizes = share, np.unique(_size_keys(boards.games))
        self.per_level = slots_per_level(len(self.sizes))
        self.per_pool = LEVELS * self.per_level
        self.saved = boards.take(np.zeros(len(self.sizes) * self.per_pool, np.int64))
        self.used = np.zeros(len(self.saved), bool)
        self.rng = np.random.default_rng(seed)

    def remember(self, boards: Boards, which: np.ndarray) -> None:
        """Save these boards' positions, each in place of a random one of the same level."""
        level = (boards.filled[which] * LEVELS).astype(np.int64)
        slots = self._pools(boards, which) + level * self.per_level
        slots += self.rng.integers(self.per_level, size=len(which))
        slots, first = np.unique(slots, return_index=True)
        self.saved.put(slots, boards.take(which[first]))
        self.used[slots] = True

    def replace(self, boards: Boards, which: np.ndarray) -> np.ndarray:
        """Swap a share of these new games for saved ones from the fuller half, with fresh food.

        Return the indices of those that were swapped.
        """
        which = which[self.rng.random(len(which)) < self.share]
        slots, pools = np.flatnonzero(self.used), self._pools(boards, which)
        first, end = slots.searchsorted([pools, pools + self.per_pool])
        which, first, end = which[first < end], first[first < end], end[first < end]
        if len(which):
            late = self.saved.take(slots[self.rng.integers((first + end) // 2, end)])
            late.games["random"] = boards.games["random"][which]
            late.games["moves"] = 0
            boards.put(which, late)
            boards.move_food(which)
        return which

    def _pools(self, boards: Boards, which: np.ndarray) -> np.ndarray:
        """The first slot of each of these boards' pools."""
        return self.sizes.searchsorted(_size_keys(boards.games)[which]) * self.per_pool

    def state_dict(self) -> dict[str, Any]:
        rng = self.rng.bit_generator.state
        return {"saved": self.saved.state_dict(), "used": self.used, "rng": rng}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.saved.load_state_dict(state["saved"])
        self.used, self.rng.bit_generator.state = state["used"], state["rng"]


def _size_keys(games: np.ndarray) -> np.ndarray:
    return games["width"] * (MAX_SIDE + 1) + games["height"]
