"""Counting moves, updates and episodes: the units in which every schedule is given."""

from typing import Any

from dqn_snake.training.config import UNITS, Config


class Clock:
    def __init__(self, config: Config) -> None:
        self.limits = {"moves": config.steps, "episodes": config.episodes}
        self.load_state_dict(dict.fromkeys(UNITS, 0))

    def tick(self, **added: int) -> None:
        self.before = self.counts
        self._set({unit: count + added[unit] for unit, count in self.before.items()})

    def is_due(self, every: int, unit: str) -> bool:
        """Did the last tick pass a multiple of `every`?"""
        return self.counts[unit] // every > self.before[unit] // every

    def state_dict(self) -> dict[str, Any]:
        return self.counts

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.before = state
        self._set(state)

    def _set(self, counts: dict[str, int]) -> None:
        self.counts, self.moves = counts, counts["moves"]
        shares = (counts[unit] / end for unit, end in self.limits.items() if end)
        self.progress = min(1.0, max(shares))  # from 0 at the start of the run to 1 at its end
