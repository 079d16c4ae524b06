"""The window of `train_dqn.py --watch`: one of the training boards, and how far the run is."""

import time

import numpy as np

from dqn_snake.game.engine import Boards
from dqn_snake.game.rules import START_LENGTH
from dqn_snake.inputs import format_board, percent
from dqn_snake.viewer.drawing import ACCENT, DIM, PANEL, TEXT, TRACK, write
from dqn_snake.viewer.window import BoardWindow, blit_centred, board_surface, pygame

GLANCES_PER_SECOND = 12
SIDE, CAPTION_HEIGHT, MARGIN = 600, 64, 12


class TrainingWindow(BoardWindow):
    def __init__(self) -> None:
        remedy = "train without --watch, and see the model with play.py --html"
        super().__init__((SIDE, SIDE + CAPTION_HEIGHT), remedy)
        self.next_glance = 0.0

    def glance(self, boards: Boards, progress: float) -> None:
        """Draw a board and the run's progress, from 0 to 1, if it is time to. This never waits."""
        began = time.monotonic()
        if began >= self.next_glance and (screen := self.blank_screen()):
            _draw(screen, boards, board_to_watch(boards), progress)
            pygame.display.flip()
            took = time.monotonic() - began  # on a slow display, look less often
            self.next_glance = began + max(1 / GLANCES_PER_SECOND, 20 * took)


def board_to_watch(boards: Boards) -> int:
    """The largest and squarest of the last quarter of the boards, which explore least."""
    short, long = np.sort([boards.width, boards.height], axis=0)
    merit = short**2 / long
    merit[: 3 * len(boards) // 4] = 0
    return int(np.flatnonzero(merit == merit.max())[-1])


def _draw(screen: pygame.Surface, boards: Boards, index: int, progress: float) -> None:
    width, height = screen.get_size()
    top = height - CAPTION_HEIGHT
    room = pygame.Rect(0, 0, width, top).inflate(-2 * MARGIN, -2 * MARGIN)
    if min(room.size) > 8:
        blit_centred(screen, board_surface(boards, room.size, index), room)

    screen.fill(PANEL, (0, top, width, CAPTION_HEIGHT))
    size = boards.size(index)
    score = f"Score {boards.score[index]:,} of {boards.open_cells[index] - START_LENGTH:,}"
    write(screen, f"{score} on {format_board(size)}", (MARGIN, top + 9), TEXT)
    write(screen, f"{percent(progress, 0)} trained", (width - MARGIN, top + 9), TEXT, "topright")
    about = f"Training board {index + 1:,} of {len(boards):,}, with some exploring moves"
    write(screen, about, (MARGIN, top + 29), DIM, size=19)
    bar = pygame.Rect(MARGIN, top + 50, width - 2 * MARGIN, 5)
    screen.fill(TRACK, bar)
    screen.fill(ACCENT, (bar.topleft, (round(progress * bar.width), bar.height)))
