"""Late starts: begin some training games from positions that the agent reached itself.

From a real start, a beginner spends nearly all its moves on a short snake, and hardly ever
practises the crowded boards on which games are won and lost.
"""

from typing import Any

import numpy as np

from dqn_snake.game.engine import Boards

LEVELS = 64  # positions are filed by how full the board is
PER_LEVEL = 32


class LateStarts:
    def __init__(self, boards: Boards, share: float, seed: int) -> None:
        self.share = share
        self.saved = boards.take(np.zeros(LEVELS * PER_LEVEL, np.int64))
        self.used = np.zeros(LEVELS * PER_LEVEL, bool)
        self.rng = np.random.default_rng(seed)

    def remember(self, boards: Boards, which: np.ndarray) -> None:
        """Save these boards' positions, each in place of a random one of the same level."""
        level = (boards.filled[which] * LEVELS).astype(np.int64)
        slots = level * PER_LEVEL + self.rng.integers(PER_LEVEL, size=len(which))
        slots, first = np.unique(slots, return_index=True)
        self.saved.put(slots, boards.take(which[first]))
        self.used[slots] = True

    def replace(self, boards: Boards, which: np.ndarray) -> None:
        """Swap a share of these new games for saved ones from the fuller half, with fresh food."""
        which = which[self.rng.random(len(which)) < self.share]
        slots = np.flatnonzero(self.used)
        if len(which) and len(slots):
            fuller = self.rng.integers(len(slots) // 2, len(slots), size=len(which))
            late = self.saved.take(slots[fuller])
            late.games["random"] = boards.games["random"][which]
            late.games["moves"] = 0
            boards.put(which, late)
            boards.move_food(which)

    def state_dict(self) -> dict[str, Any]:
        rng = self.rng.bit_generator.state
        return {"saved": self.saved.state_dict(), "used": self.used, "rng": rng}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.saved.load_state_dict(state["saved"])
        self.used, self.rng.bit_generator.state = state["used"], state["rng"]
