"""Late starts: begin some training games from positions that the agent reached itself.

From a real start, a beginner spends nearly all its moves on a short snake, and hardly ever
practises the crowded boards on which games are won and lost.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dqn_snake.game.engine import Boards
from dqn_snake.game.food import draw_foods
from dqn_snake.game.geometry import cell_count
from dqn_snake.game.moves import GAME, HAZARD, ring_place
from dqn_snake.inputs import Size
from dqn_snake.jit import kernel

SHELVES = 64  # a pool files its positions by how full the board is
PER_SHELF = 32  # in one or two pools; more pools share twice as many
FEWEST_WITH_LATER = 8  # a curriculum has many pools, and still needs some choice in each


def slots_per_shelf(pools: int, later: bool = False) -> int:
    return max(FEWEST_WITH_LATER if later else 1, min(PER_SHELF, 2 * PER_SHELF // pools))


def pool_bytes(sizes: Sequence[Size], later: bool = False) -> int:
    """The memory that late starts take. `sizes` has an entry for each different size and rules."""
    one_of_each = sum(GAME.itemsize + 4 * (width + 2) * (height + 2) for width, height in sizes)
    return SHELVES * slots_per_shelf(len(sizes), later) * one_of_each


class LateStarts:
    """Each size and rules has its own pool. In a common one, the small boards would take over."""

    def __init__(self, boards: Boards, share: float, seed: int, later: bool = False) -> None:
        self.share, self.per_shelf = share, slots_per_shelf(len(boards.levels), later)
        cells = [(width + 2) * (height + 2) for (width, height), _ in boards.levels]
        room = np.repeat(cells, SHELVES * self.per_shelf)
        # A slot holds a game and its expiries. Those of all slots lie end to end.
        self.games, self.expiry = np.zeros(len(room), GAME), np.zeros(room.sum(), np.int32)
        self.starts = room.cumsum() - room
        self.used = np.zeros(len(room), bool)
        self.rng = np.random.default_rng(seed)

    def remember(self, boards: Boards, which: np.ndarray) -> None:
        """Save these boards' positions, each in place of a random one that is as full."""
        lots = self.rng.integers(self.per_shelf, size=len(which))
        level, length, cells = (boards.games[n][which] for n in ("level", "length", "open_cells"))
        shelves = level.astype(int) * SHELVES + (length / cells * SHELVES).astype(int)
        self.save(boards, which, shelves * self.per_shelf + lots)

    def replace(self, boards: Boards, which: np.ndarray) -> np.ndarray:
        """Swap a share of these new games for saved ones from the fuller half, with fresh food.

        Return the indices of those that were swapped.
        """
        which = which[self.rng.random(len(which)) < self.share]
        if not len(which):
            return which
        pools = self.used.reshape(len(boards.levels), -1)
        which = which[pools[boards.games["level"][which]].any(axis=1)]
        levels = boards.games["level"][which].astype(int)
        ranks = pools[levels].cumsum(axis=1)  # of each slot among the used ones of its pool
        drawn = self.rng.integers(ranks[:, -1] // 2, ranks[:, -1])
        slots = levels * pools.shape[1] + (ranks > drawn[:, None]).argmax(axis=1)
        saved = self.games, self.expiry, self.starts
        _restore(*saved, slots, boards.games, boards.expiry, boards.trail, boards.food_cells, which)
        boards.marks[which] = 0
        return which

    def forget(self, seed: int) -> None:
        """Empty the pools, and draw as a new one with this seed would."""
        self.used[:], self.rng = False, np.random.default_rng(seed)

    def state_dict(self) -> dict[str, Any]:
        rng = self.rng.bit_generator.state
        return {"games": self.games, "expiry": self.expiry, "used": self.used, "rng": rng}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.used[:], self.rng.bit_generator.state = state["used"], state["rng"]
        self.games[:], self.expiry[:] = state["games"], state["expiry"]

    def save(self, boards: Boards, which: np.ndarray, slots: np.ndarray) -> None:
        _save(boards.games, boards.expiry, which, self.games, self.expiry, self.starts, slots)
        self.used[slots] = True


@kernel
def _save(
    games: np.ndarray,
    expiry: np.ndarray,
    which: np.ndarray,
    saved_games: np.ndarray,
    saved_expiry: np.ndarray,
    starts: np.ndarray,
    slots: np.ndarray,
) -> None:
    """Without their foods. Of two positions for one slot, the first stays."""
    for n in range(len(which) - 1, -1, -1):
        saved_games[slots[n]] = games[which[n]]
        row, place = expiry[which[n]], saved_expiry[starts[slots[n]] :]
        for cell in range(cell_count(games[which[n]])):
            place[cell] = max(row[cell], 0)


@kernel
def _restore(
    saved_games: np.ndarray,
    saved_expiry: np.ndarray,
    starts: np.ndarray,
    slots: np.ndarray,
    games: np.ndarray,
    expiry: np.ndarray,
    trail: np.ndarray,
    foods: np.ndarray,
    which: np.ndarray,
) -> None:
    for n in range(len(which)):
        i = which[n]
        game, place = games[i], saved_expiry[starts[slots[n]] :]
        random, later = game.random, game.later  # these belong to the board, not to the position
        games[i] = saved_games[slots[n]]
        game.random, game.later, game.moves, game.lying = random, later, 0, 0
        for cell in range(cell_count(game)):
            expiry[i, cell] = place[cell]
            if game.clock < place[cell] < HAZARD:
                trail[i, ring_place(trail[i], place[cell])] = cell
        draw_foods(game, expiry[i], foods[i])
