"""A board as a picture, in NumPy: for the window, GIFs, TensorBoard and Gymnasium alike."""

import numpy as np

from dqn_snake.game.engine import Boards
from dqn_snake.game.geometry import DX, DY
from dqn_snake.game.moves import DIED
from dqn_snake.inputs import Size

GROUND, FRAME, FOOD, HEAD, CRASH, TEXT, WALLS, LANE, OFF_LANE, HAZARD, FIRST_SHADE = range(11)
SHADES = 25
NECK_COLOUR, BODY_COLOUR, TAIL_COLOUR = (70, 215, 205), (0, 139, 139), (0, 72, 84)
PALETTE = np.array(
    [
        (0, 0, 0),
        (92, 102, 114),
        (255, 0, 0),
        (235, 255, 250),
        (255, 90, 200),
        (225, 230, 235),
        (112, 120, 132),
        (195, 180, 255),
        (255, 140, 40),
        (250, 235, 40),
        *np.linspace(NECK_COLOUR, BODY_COLOUR, SHADES // 2, endpoint=False),
        *np.linspace(BODY_COLOUR, TAIL_COLOUR, SHADES - SHADES // 2),
    ],
    np.uint8,
)


def cell_layout(board: Size, room: Size) -> tuple[int, int, int]:
    """In pixels: the pitch of the cells, the gap between two, and where the first one begins."""
    pitch = max(2, min((room[0] - 3) // board[0], (room[1] - 3) // board[1]))
    while True:
        gap = max(1, round(pitch / 4))
        if pitch == 2 or all(n * pitch + gap + 2 <= px for n, px in zip(board, room, strict=True)):
            return pitch, gap, gap + 1
        pitch -= 1


def board_picture(boards: Boards, room: Size, index: int = 0) -> np.ndarray:
    """(height, width, 3): one board, as large as fits into `room` pixels."""
    return PALETTE.take(indexed_picture(boards, room, index), axis=0)


def indexed_picture(boards: Boards, room: Size, index: int = 0) -> np.ndarray:
    """(height, width): the same, as indices into PALETTE."""
    width, height = boards.size(index)
    pitch, gap, origin = cell_layout((width, height), room)
    size = pitch - gap

    picture = _grid(boards, index, (width, height)).repeat([gap, size] * height + [gap], axis=0)
    picture = picture.repeat([gap, size] * width + [gap], axis=1)
    picture = np.pad(picture, 1, constant_values=FRAME)
    if boards.wrap[index]:
        _open_frame(picture, pitch, gap)
    if size >= 6:
        left, top = origin + pitch * boards.head[index]
        _draw_eyes(picture[top : top + size, left : left + size], int(boards.heading[index]))
    elif size < 3:  # a single pixel would be lost among the others
        for point in (*boards.foods(index), boards.head[index]):
            left, top = origin + pitch * point
            picture[top - 2 : top + size + 2, left - 2 : left + size + 2] = picture[top, left]
    return picture


def _grid(boards: Boards, index: int, board: Size) -> np.ndarray:
    """Cells take the odd rows and columns. The even ones are the gaps between them."""
    grid = np.full((2 * board[1] + 1, 2 * board[0] + 1), GROUND, np.uint8)
    if len(walls := boards.wall_cells(index)):
        _lay_walls(grid, walls)
    _lay_snake(grid, boards.snake(index))
    x, y = 2 * boards.foods(index).T + 1
    grid[y, x] = FOOD
    x, y = 2 * boards.hazard_cells(index).T + 1
    grid[y, x] = HAZARD
    x, y = 2 * boards.head[index] + 1
    grid[y, x] = CRASH if DIED[boards.ending[index]] else HEAD
    return grid


def _lay_walls(grid: np.ndarray, walls: np.ndarray) -> None:
    """A gap is filled where it has a wall or the board's edge on both sides."""
    solid = np.zeros(grid.shape, bool)
    solid[2 * walls[:, 1] + 1, 2 * walls[:, 0] + 1] = True
    for lines in (solid, solid.T):
        cells = np.pad(lines[1::2], ((1, 1), (0, 0)), constant_values=True)
        lines[::2] = cells[:-1] & cells[1:]
    grid[solid] = WALLS


def _lay_snake(grid: np.ndarray, snake: np.ndarray) -> None:
    """Two cells that follow each other fill the gap between them, or one at each edge."""
    places = 2 * snake + 1
    shades = FIRST_SHADE + np.arange(len(snake)) * SHADES // len(snake)
    grid[places[:, 1], places[:, 0]] = shades
    steps = np.diff(snake, axis=0)
    steps = np.where(abs(steps) > 1, -np.sign(steps), steps)
    for x, y in ((places[:-1] + steps).T, (places[1:] - steps).T):
        grid[y, x] = shades[1:]


def _open_frame(picture: np.ndarray, pitch: int, gap: int) -> None:
    """Edges that wrap are dashed: the frame is open in front of each cell."""
    for edges in (picture, picture.T):
        before_cell = (np.arange(edges.shape[1]) - 1) % pitch >= gap
        for frame, inside in ((0, 1), (-1, -2)):
            edges[frame, before_cell] = edges[inside, before_cell]


def _draw_eyes(head: np.ndarray, heading: int) -> None:
    size, eye = len(head), max(2, len(head) // 5)
    dx, dy = DX[heading], DY[heading]
    for side in (-1, 1):
        left = round((size - eye) / 2 + size * (0.18 * dx - 0.22 * side * dy))
        top = round((size - eye) / 2 + size * (0.18 * dy + 0.22 * side * dx))
        head[top : top + eye, left : left + eye] = GROUND
