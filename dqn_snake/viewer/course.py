"""The course of a recorded game: where the head went, and how it kept to lanes."""

import numpy as np

from dqn_snake.game.records import Record
from dqn_snake.game.strategy.traffic import Lanes, fitting_lanes


class Course:
    """Without `lanes`, it takes the system that fits this game."""

    def __init__(self, record: Record, lanes: Lanes | None = None) -> None:
        self.faced = record.headings_faced()  # at the start, and after each move
        heads = np.vstack([record.snake[:1], record.heads()])
        before, taken = heads[:-1], np.frombuffer(self.faced, np.uint8)[1:]
        self.lanes = lanes or fitting_lanes(before, taken)
        self.on_lane = self.lanes.followed(before, taken)  # for each move
        crashed = len(before) and (heads[-1] == before[-1]).all()
        self.heads = before if crashed else heads  # at the start, and after each move but a crash

    @property
    def lane_share(self) -> float | None:
        return float(self.on_lane.mean()) if len(self.on_lane) else None

    def moves_off_lane(self, move: int, length: int) -> list[tuple[np.ndarray, int]]:
        """The cell and heading of each such move that a snake this long covers after `move`."""
        last = min(move, len(self.heads) - 1)
        first = max(0, last - length + 1)
        moves = first + np.flatnonzero(~self.on_lane[first:last])
        return [(self.heads[each], self.faced[each + 1]) for each in moves]
