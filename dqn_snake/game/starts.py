"""Late starts: begin some training games from positions that the agent reached itself.

From a real start, a beginner spends nearly all its moves on a short snake, and hardly ever
practises the crowded boards on which games are won and lost.
"""

from typing import Any

import numpy as np

from dqn_snake.game.engine import Boards
from dqn_snake.inputs import MAX_SIDE
from dqn_snake.jit import kernel

LEVELS = 64  # positions are filed by the board's size, and by how full it is
PER_LEVEL = 32  # for one size; more than two sizes share twice as many
KEY = MAX_SIDE + 1  # width * KEY + height names a size


def slots_per_level(sizes: int) -> int:
    return max(1, min(PER_LEVEL, 2 * PER_LEVEL // sizes))


class LateStarts:
    """Each size has a pool of its own. In a common one, the small boards would take over."""

    def __init__(self, boards: Boards, share: float, seed: int) -> None:
        self.share, self.sizes = share, np.unique(boards.width * KEY + boards.height)
        self.per_level = slots_per_level(len(self.sizes))
        self.saved = boards.take(np.zeros(len(self.sizes) * LEVELS * self.per_level, np.int64))
        self.used = np.zeros(len(self.saved), bool)
        self.rng = np.random.default_rng(seed)

    def remember(self, boards: Boards, which: np.ndarray) -> None:
        """Save these boards' positions, each in place of a random one of the same level."""
        lots = self.rng.integers(self.per_level, size=len(which))
        slots = _shelves(boards.games, which, self.sizes) * self.per_level + lots
        self.saved.copy_from(boards, which, slots)
        self.used[slots] = True

    def replace(self, boards: Boards, which: np.ndarray) -> np.ndarray:
        """Swap a share of these new games for saved ones from the fuller half, with fresh food.

        Return the indices of those that were swapped.
        """
        which = which[self.rng.random(len(which)) < self.share]
        if not len(which):
            return which
        slots = np.flatnonzero(self.used)
        pools = _shelves(boards.games, which, self.sizes) // LEVELS
        first, end = slots.searchsorted(np.array([pools, pools + 1]) * LEVELS * self.per_level)
        which, first, end = which[first < end], first[first < end], end[first < end]
        generators = boards.games["random"][which]
        boards.copy_from(self.saved, slots[self.rng.integers((first + end) // 2, end)], which)
        boards.games["random"][which], boards.games["moves"][which] = generators, 0
        boards.move_food(which)
        return which

    def state_dict(self) -> dict[str, Any]:
        rng = self.rng.bit_generator.state
        return {"saved": self.saved.state_dict(), "used": self.used, "rng": rng}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.saved.load_state_dict(state["saved"])
        self.used, self.rng.bit_generator.state = state["used"], state["rng"]


@kernel
def _shelves(games: np.ndarray, which: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Where each of these games is filed: its size's place in `sizes` * LEVELS + its level."""
    shelves = np.empty(len(which), np.int64)
    for n, i in enumerate(which):
        game = games[i]
        level = int(game.length / (game.width * game.height) * LEVELS)
        shelves[n] = np.searchsorted(sizes, game.width * KEY + game.height) * LEVELS + level
    return shelves
