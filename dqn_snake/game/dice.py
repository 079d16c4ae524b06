"""Each board has a random generator of its own, so that no game depends on another."""

import numpy as np

from dqn_snake.game.geometry import Game
from dqn_snake.jit import helper, kernel


@helper
def random_bits(game: Game) -> int:
    """63 random bits, by the SplitMix64 generator."""
    game.random += np.uint64(0x9E3779B97F4A7C15)
    bits = game.random
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return int(np.int64(bits >> np.uint64(1)))


@helper
def randint(game: Game, low: int, high: int) -> int:
    """A uniform number from `low` to `high` inclusive."""
    return low + random_bits(game) % (high - low + 1)


@helper
def turn_to_rule(game: Game, draw: int) -> None:
    """Jump to the numbers of a rule's draw in this move. The caller puts `game.random` back.

    So however often a rule asks, and whatever other boards make it ask, the game stays the same.
    """
    game.random ^= np.uint64((game.clock + game.length) * 2**20 + draw + 1)
    game.random = np.uint64(random_bits(game))


@kernel
def rule_numbers(games: np.ndarray, draw: int) -> np.ndarray:
    numbers = np.empty(len(games))
    for i in range(len(games)):
        state = games[i].random
        turn_to_rule(games[i], draw)
        numbers[i], games[i].random = (random_bits(games[i]) >> 10) / 2**53, state
    return numbers
