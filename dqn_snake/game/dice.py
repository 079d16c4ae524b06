"""Each board has a random generator of its own, so that no game depends on another."""

import numpy as np

from dqn_snake.game.geometry import Game
from dqn_snake.jit import kernel


@kernel
def random_bits(game: Game) -> int:
    """63 random bits, by the SplitMix64 generator."""
    game.random += np.uint64(0x9E3779B97F4A7C15)
    bits = game.random
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return int(np.int64(bits >> np.uint64(1)))


@kernel
def randint(game: Game, low: int, high: int) -> int:
    """A uniform number from `low` to `high` inclusive."""
    return low + random_bits(game) % (high - low + 1)
