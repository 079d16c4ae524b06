"""Drawing tools for the window: colours, text, and marks on a board's cells."""

from functools import cache, lru_cache

import numpy as np

from dqn_snake.game.engine import DX, DY, Boards
from dqn_snake.game.picture import CRASH, PALETTE, cell_layout
from dqn_snake.inputs import Size
from dqn_snake.viewer.window import blit_centred, board_surface, pygame

Colour = tuple[int, ...]
PANEL, TRACK, TEXT, DIM = (22, 26, 31), (44, 51, 60), (228, 232, 236), (140, 150, 160)
# Each of these means one thing.
ACCENT, CHOSEN, INPUT = (40, 180, 175), (255, 200, 60), (150, 190, 255)
WON, LOST = (120, 235, 110), tuple(PALETTE[CRASH].tolist())


@cache
def _font(size: int) -> pygame.font.Font:
    return pygame.font.Font(None, size)


@lru_cache(maxsize=1024)
def words(text: str, colour: Colour, size: int = 21) -> pygame.Surface:
    return _font(size).render(text, True, colour)


def write(
    surface: pygame.Surface,
    text: str,
    place: tuple[int, int],
    colour: Colour,
    anchor: str = "topleft",
    size: int = 21,
) -> None:
    picture = words(text, colour, size)
    surface.blit(picture, picture.get_rect(**{anchor: place}))


def side_by_side(blocks: list[pygame.Surface], width: int, gap: Size) -> pygame.Surface:
    """The blocks in lines, as words are set on a page. Only one that is too wide sticks out."""
    places: list[pygame.Rect] = []
    for block in blocks:
        left, top = (places[-1].right + gap[0], places[-1].top) if places else (0, 0)
        if places and left + block.get_width() > width:
            left, top = 0, max(place.bottom for place in places) + gap[1]
        places.append(block.get_rect(topleft=(left, top)))
    page = pygame.Surface(places[0].unionall(places).size, pygame.SRCALPHA)
    page.blits(list(zip(blocks, places, strict=True)))
    return page


class BoardView:
    """Draws a board in the middle of `room`, and knows where each of its cells came to lie."""

    def __init__(self, screen: pygame.Surface, boards: Boards, room: pygame.Rect) -> None:
        self.screen, self.boards, self.room = screen, boards, room
        size = int(boards.width[0]), int(boards.height[0])
        picture = board_surface(boards, room.size)
        self.place = blit_centred(screen, picture, room)
        shrunk = self.place.width / picture.get_width()
        self.pitch, self.gap, self.origin = (n * shrunk for n in cell_layout(size, room.size))

    def cell(self, point: np.ndarray | tuple[int, int]) -> pygame.Rect:
        left, top = np.add(self.place.topleft, self.origin + self.pitch * np.array(point))
        side = max(1, round(self.pitch - self.gap))
        return pygame.Rect(round(left), round(top), side, side)

    def mark_move(self, heading: int) -> None:
        """Frame the cell that this heading leads to."""
        box = self.cell(self.boards.head[0] + (DX[heading], DY[heading])).inflate(2, 2)
        pygame.draw.rect(self.screen, CHOSEN, box, max(1, min(3, int(self.pitch / 7))))

    def box(self, width: int, height: int, inset: int = 0) -> pygame.Rect:
        """Draw a dark box near the bottom, or the top if that hides less of head and food."""
        room = self.room.inflate(0, -2 * inset)
        bottom, top = pygame.Rect(0, 0, width, height), pygame.Rect(0, 0, width, height)
        bottom.midbottom, top.midtop = room.midbottom, room.midtop
        head, food = self.cell(self.boards.head[0]), self.cell(self.boards.food[0])
        box = min(bottom, top, key=lambda place: (place.colliderect(head), place.colliderect(food)))
        pygame.draw.rect(self.screen, PANEL, box, border_radius=6)
        return box
