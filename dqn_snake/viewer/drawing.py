"""Drawing tools for the window: colours, text, and marks on a board's cells."""

from functools import cache

import numpy as np

from dqn_snake.game.engine import DX, DY, Boards
from dqn_snake.game.picture import cell_layout
from dqn_snake.viewer.window import blit_centred, board_surface, pygame

Colour = tuple[int, ...]
PANEL, TRACK, TEXT, DIM = (22, 26, 31), (44, 51, 60), (228, 232, 236), (140, 150, 160)
ACCENT, MARK, DANGER, GOOD = (40, 180, 175), (255, 200, 60), (255, 90, 200), (120, 235, 110)


@cache
def _font(size: int) -> pygame.font.Font:
    return pygame.font.Font(None, size)


def write(
    surface: pygame.Surface,
    text: str,
    place: tuple[int, int],
    colour: Colour,
    anchor: str = "topleft",
    size: int = 21,
) -> None:
    words = _font(size).render(text, True, colour)
    surface.blit(words, words.get_rect(**{anchor: place}))


class BoardView:
    """Draws a board in the middle of `room`, and knows where each of its cells came to lie."""

    def __init__(self, screen: pygame.Surface, boards: Boards, room: pygame.Rect) -> None:
        self.screen, self.boards, self.room = screen, boards, room
        self.size = int(boards.width[0]), int(boards.height[0])
        picture = board_surface(boards, room.size)
        self.place = blit_centred(screen, picture, room)
        shrunk = self.place.width / picture.get_width()
        self.pitch, self.gap, self.origin = (n * shrunk for n in cell_layout(self.size, room.size))

    def cell(self, point: np.ndarray | tuple[int, int]) -> pygame.Rect:
        left, top = np.add(self.place.topleft, self.origin + self.pitch * np.array(point))
        side = max(1, round(self.pitch - self.gap))
        return pygame.Rect(round(left), round(top), side, side)

    def beside_head(self, heading: int, cells: int = 1) -> np.ndarray:
        return self.boards.head[0] + cells * np.array([DX[heading], DY[heading]])

    def outline(self, point: np.ndarray, colour: Colour, reach: int = 0) -> None:
        """Frame a cell, or the square of all cells within `reach` of it."""
        box = self.cell(point - reach).union(self.cell(point + reach))
        pygame.draw.rect(
            self.screen, colour, box.inflate(2, 2), max(1, min(3, int(self.pitch / 7)))
        )

    def box(self, width: int, height: int, inset: int = 0) -> pygame.Rect:
        """Draw a dark box near the bottom, or the top if that hides less of head and food."""
        room = self.room.inflate(0, -2 * inset)
        bottom, top = pygame.Rect(0, 0, width, height), pygame.Rect(0, 0, width, height)
        bottom.midbottom, top.midtop = room.midbottom, room.midtop
        head, food = self.cell(self.boards.head[0]), self.cell(self.boards.food[0])
        box = min(bottom, top, key=lambda place: (place.colliderect(head), place.colliderect(food)))
        pygame.draw.rect(self.screen, PANEL, box, border_radius=6)
        return box
