"""A board as a picture, in NumPy: for the window, GIFs, TensorBoard and Gymnasium alike."""

import numpy as np

from dqn_snake.game.engine import BODY, DX, DY, WALL, Boards
from dqn_snake.inputs import Size

GROUND, FRAME, FOOD, HEAD, CRASH, TEXT, WALLS, LANE, OFF_LANE, FIRST_SHADE = range(10)
SHADES = 25
NECK_COLOUR, BODY_COLOUR, TAIL_COLOUR = (70, 215, 205), (0, 139, 139), (0, 72, 84)
PALETTE = np.array(
    [
        (0, 0, 0),
        (70, 78, 88),
        (255, 0, 0),
        (235, 255, 250),
        (255, 90, 200),
        (225, 230, 235),
        (112, 120, 132),
        (195, 180, 255),
        (255, 140, 40),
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
    width, height = int(boards.width[index]), int(boards.height[index])
    pitch, gap, origin = cell_layout((width, height), room)
    size = pitch - gap

    # Cells take the odd rows and columns. The even ones are gaps, filled only along the snake.
    grid = np.full((2 * height + 1, 2 * width + 1), GROUND, np.uint8)
    x, y = 2 * boards.snake(index).T + 1
    shades = FIRST_SHADE + np.arange(len(x)) * SHADES // len(x)
    grid[y, x] = shades
    grid[(y[1:] + y[:-1]) // 2, (x[1:] + x[:-1]) // 2] = shades[1:]
    food_x, food_y = boards.food[index]
    grid[2 * food_y + 1, 2 * food_x + 1] = FOOD
    grid[y[0], x[0]] = CRASH if boards.ending[index] in (WALL, BODY) else HEAD

    picture = grid.repeat([gap, size] * height + [gap], axis=0)
    picture = picture.repeat([gap, size] * width + [gap], axis=1)
    picture = np.pad(picture, 1, constant_values=FRAME)
    if size >= 6:
        left, top = origin + pitch * boards.head[index]
        _draw_eyes(picture[top : top + size, left : left + size], int(boards.heading[index]))
    elif size < 3:  # a single pixel would be lost among the others
        for point in (boards.food[index], boards.head[index]):
            left, top = origin + pitch * point
            picture[top - 2 : top + size + 2, left - 2 : left + size + 2] = picture[top, left]
    return picture


def _draw_eyes(head: np.ndarray, heading: int) -> None:
    size, eye = len(head), max(2, len(head) // 5)
    dx, dy = DX[heading], DY[heading]
    for side in (-1, 1):
        left = round((size - eye) / 2 + size * (0.18 * dx - 0.22 * side * dy))
        top = round((size - eye) / 2 + size * (0.18 * dy + 0.22 * side * dx))
        head[top : top + eye, left : left + eye] = GROUND
