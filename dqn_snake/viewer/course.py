"""The course of a recorded game as arrays: where the head went, and how it kept to lanes."""

import numpy as np

from dqn_snake.game.engine import DX, DY
from dqn_snake.game.records import Record
from dqn_snake.game.traffic import fitting_lanes


class Course:
    def __init__(self, record: Record) -> None:
        self.record = record
        self.faced = record.headings_faced()  # at the start, and after each move
        taken = np.frombuffer(self.faced, np.uint8)[1:]
        steps = np.column_stack([DX[taken], DY[taken]])
        heads = np.vstack([record.snake[:1], steps]).cumsum(axis=0) % record.board
        self.lanes = fitting_lanes(heads[:-1], taken)
        self.on_lane = self.lanes.followed(heads[:-1], taken)  # for each move
        crashed = record.ending in ("wall", "body")  # that move leaves the head where it was
        self.heads = heads[:-1] if crashed else heads  # at the start, and after each step

    @property
    def lane_share(self) -> float:
        return float(self.on_lane.mean()) if len(self.on_lane) else 0.5

    def food_spans(self, meals: list[int]) -> list[list[int]]:
        """For each food: x, y, the move that brought it, and the move that ate it."""
        foods, never = self.record.foods, len(self.faced)
        spans = [[*food, move, never] for food, move in zip(foods, [0, *meals], strict=False)]
        for span, meal in zip(spans, meals, strict=False):
            span[-1] = meal
        return spans
