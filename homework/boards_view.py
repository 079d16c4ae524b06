"""What your state and your reward can read in part 3. There is nothing to write here."""

import numpy as np

from dqn_snake.game.engine import Boards


class BoardsView:
    """The plain facts about many boards. The project's own states need more, and fail on it."""

    def __init__(self, boards: Boards) -> None:
        self.head, self.food, self.food_offset = boards.head, boards.food, boards.food_offset
        self.heading, self.length = boards.heading, boards.length
        self.width, self.height = boards.width, boards.height
        self.safe_headings, self.safe_turns = boards.safe_headings, boards.safe_turns
        self._boards = boards

    def __len__(self) -> int:
        return len(self._boards)

    def life(self) -> np.ndarray:
        """(boards, y, x): 0 if free, -1 on a rock, and else the moves until the snake leaves."""
        return self._boards.life()

    def snake(self, index: int) -> np.ndarray:
        """(length, 2): the x and y of one board's snake, head first."""
        return self._boards.snake(index)
