"""The course of a recorded game: where the head went, and how it kept to lanes.

Where walls cut the lanes, each cell's usual way takes their place.
"""

import numpy as np

from dqn_snake.game.geometry import DX, DY
from dqn_snake.game.records import Record
from dqn_snake.game.strategy.traffic import fitting_lanes, usual_ways


class Course:
    """`lanes` are those of a game that this one goes on from. A cell that has some keeps them."""

    def __init__(self, record: Record, lanes: np.ndarray | None = None) -> None:
        self.record, self.walls = record, record.rules.draw_walls(record.board, None).T
        self.name = "ways" if record.rules.cuts_lanes else "lanes"
        self.faced = record.headings_faced()  # at the start, and after each move
        heads = np.vstack([record.snake[:1], record.heads()])
        before, taken = heads[:-1], np.frombuffer(self.faced, np.uint8)[1:]
        fit = usual_ways if self.name == "ways" else fitting_lanes
        self.lanes: np.ndarray = fit(record.board, before, taken)
        if lanes is not None:
            self.lanes = np.where(lanes.any(axis=2, keepdims=True), lanes, self.lanes)
        self.on_lane = self.lanes[*before.T, taken]  # for each move
        self.lane_share = self.on_lane.sum() / max(1, len(taken))
        crashed = len(before) and (heads[-1] == before[-1]).all()
        self.heads = before if crashed else heads  # at the start, and after each move but a crash

    def arrows(self) -> np.ndarray:
        """The x, y and heading of each way that leads from an open cell to an open cell."""
        is_open = np.pad(~self.walls, 1, "wrap" if self.record.wrap else "constant")
        x, y, heading = np.nonzero(self.lanes)
        passable = is_open[x + 1, y + 1] & is_open[x + 1 + DX[heading], y + 1 + DY[heading]]
        return np.column_stack([x, y, heading])[passable]

    def moves_off_lane(self, move: int, length: int) -> list[tuple[np.ndarray, int]]:
        """The cell and heading of each such move that a snake this long covers after `move`."""
        last = min(move, len(self.heads) - 1)
        first = max(0, last - length + 1)
        moves = first + np.flatnonzero(~self.on_lane[first:last])
        return [(self.heads[each], self.faced[each + 1]) for each in moves]
