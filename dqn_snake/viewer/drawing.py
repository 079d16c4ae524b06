"""Drawing tools for the window: colours, text, and marks on a board's cells."""

from functools import cache, lru_cache

import numpy as np

from dqn_snake.game.engine import Boards
from dqn_snake.game.geometry import DX, DY, Point
from dqn_snake.game.picture import CRASH, LANE, OFF_LANE, PALETTE, cell_layout
from dqn_snake.inputs import Size
from dqn_snake.viewer.window import blit_centred, board_surface, pygame

Colour = tuple[int, ...]
PANEL, TRACK, TEXT, DIM = (22, 26, 31), (44, 51, 60), (228, 232, 236), (140, 150, 160)
# Each of these means one thing.
ACCENT, CHOSEN, INPUT = (40, 180, 175), (255, 200, 60), (150, 190, 255)
WON, LOST = (120, 235, 110), tuple(PALETTE[CRASH].tolist())
ARROW, AGAINST = (*PALETTE[LANE].tolist(), 115), tuple(PALETTE[OFF_LANE].tolist())
SMALLEST_ARROW = 10  # pixels a cell; below that, arrows would only be a haze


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
    return pasted(blocks, places)


def pasted(blocks: list[pygame.Surface], places: list[pygame.Rect]) -> pygame.Surface:
    page = pygame.Surface(places[0].unionall(places).size, pygame.SRCALPHA)
    page.blits(list(zip(blocks, places, strict=True)))
    return page


class BoardView:
    """Draws a board in the middle of `room`, and knows where each of its cells came to lie."""

    def __init__(self, screen: pygame.Surface, boards: Boards, room: pygame.Rect) -> None:
        self.screen, self.boards, self.room = screen, boards, room
        self.size = boards.size(0)
        picture = board_surface(boards, room.size)
        self.place = blit_centred(screen, picture, room)
        shrunk = self.place.width / picture.get_width()
        self.pitch, self.gap, self.origin = (n * shrunk for n in cell_layout(self.size, room.size))

    def cell(self, point: np.ndarray | tuple[int, int]) -> pygame.Rect:
        left, top = np.add(self.place.topleft, self.origin + self.pitch * np.array(point))
        side = max(1, round(self.pitch - self.gap))
        return pygame.Rect(round(left), round(top), side, side)

    def cell_under(self, pixel: tuple[int, int]) -> Point:
        """It may lie off the board."""
        x, y = (np.subtract(pixel, self.cell((0, 0)).center) / self.pitch).round().tolist()
        return int(x), int(y)

    def mark_move(self, heading: int) -> None:
        """Frame the cell that this heading leads to."""
        point = self.boards.head[0] + (DX[heading], DY[heading])
        box = self.cell(point % self.size if self.boards.wrap[0] else point).inflate(2, 2)
        pygame.draw.rect(self.screen, CHOSEN, box, max(1, min(3, int(self.pitch / 7))))

    def draw_lanes(self, arrows: np.ndarray, against: list[tuple[np.ndarray, int]]) -> None:
        """Faint arrows, and a mark on each move against them, given as a cell and a heading."""
        head = self.cell(self.boards.head[0]).clip(self.screen.get_rect())
        face = self.screen.subsurface(head).copy()
        self.screen.set_clip(self.place)
        for point, heading in against:
            step = np.array([DX[heading], DY[heading]])
            end = (point + step) % self.size  # through an edge, the mark has two halves
            for first, second in ((point, point + step), (end - step, end)):
                inset = -2 * round(self.pitch / 5)
                mark = self.cell(first).union(self.cell(second)).inflate(inset, inset)
                self.screen.fill(AGAINST, mark)
        if self.pitch >= SMALLEST_ARROW:
            pictures = [_arrow(self.pitch, heading) for heading in range(4)]
            corner = np.subtract(self.cell((0, 0)).center, pictures[0].get_rect().center)
            places = (corner + self.pitch * arrows[:, :2]).round().tolist()
            for heading, place in zip(arrows[:, 2], places, strict=True):
                self.screen.blit(pictures[heading], place)
        self.screen.set_clip(None)
        self.screen.blit(face, head)

    def box(self, width: int, height: int, inset: int = 0) -> pygame.Rect:
        """Draw a dark box near the bottom, or the top if that hides less of head and food."""
        room = self.room.inflate(0, -2 * inset)
        bottom, top = pygame.Rect(0, 0, width, height), pygame.Rect(0, 0, width, height)
        bottom.midbottom, top.midtop = room.midbottom, room.midtop
        head, food = self.cell(self.boards.head[0]), self.cell(self.boards.food[0])
        box = min(bottom, top, key=lambda place: (place.colliderect(head), place.colliderect(food)))
        pygame.draw.rect(self.screen, PANEL, box, border_radius=6)
        return box


def _arrow(pitch: float, heading: int) -> pygame.Surface:
    """It leads from a cell in the middle of the picture to the next one."""
    picture = pygame.Surface((2 * round(pitch), 2 * round(pitch)), pygame.SRCALPHA)
    along, barb = np.array([DX[heading], DY[heading]]), max(2, round(0.12 * pitch))
    tip, width = round(pitch) + round(0.76 * pitch) * along, max(1, int(pitch / 28))
    ends = -round(0.52 * pitch) * along, barb * (along[::-1] - along), -barb * (along[::-1] + along)
    for end in ends:
        pygame.draw.line(picture, ARROW, tip.tolist(), (tip + end).tolist(), width)
    return picture
