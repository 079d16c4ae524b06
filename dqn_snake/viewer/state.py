"""A picture of the state that the network got: its numbers under their names."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from dqn_snake.game.labels import Inputs
from dqn_snake.viewer.drawing import (
    DIM,
    INPUT,
    PANEL,
    TEXT,
    TRACK,
    pasted,
    side_by_side,
    words,
    write,
)
from dqn_snake.viewer.window import pygame

FONT, ROW, GAP = 18, 19, 2  # pixels
NUMBER_WIDTH, DIGIT_WIDTH, GRID_SIDE = 38, 16, 90
PER_ROW, MOST_NUMBERS = 8, 80  # of a state that has no names; a longer one is shown as a grid
BETWEEN = 14, 8  # pixels between two blocks, across and down
Group = tuple[Inputs, np.ndarray]


def state_picture(state: np.ndarray, names: Sequence[Inputs], width: int) -> pygame.Surface:
    if state.dtype == np.uint8:
        state = state / 255  # as the network takes it
    if state.ndim > 1:
        return side_by_side(_planes(state, names, width), width, (12, 8))
    sizes = [inputs.size for inputs in names]
    if sum(sizes) != len(state):
        return side_by_side(_unnamed(state, width), width, (12, 8))
    groups = list(zip(names, np.split(state, np.cumsum(sizes)[:-1]), strict=True))
    return _packed(list(_blocks(groups, width)), width)


def starred(names: Sequence[Inputs], last: int) -> list[Inputs]:
    """The same names, with a star on the groups that lie within the last so many numbers."""
    from_end = np.cumsum([inputs.size for inputs in names[::-1]])[::-1].tolist()
    return [
        inputs._replace(name=inputs.name + "*" * (0 < numbers <= last))
        for inputs, numbers in zip(names, from_end, strict=True)
    ]


def _packed(blocks: list[pygame.Surface], width: int) -> pygame.Surface:
    """Each block, from the tallest on, takes the highest place that has room for it."""
    places: list[pygame.Rect] = []
    blocks = sorted(blocks, key=lambda block: -(block.get_height() // ROW))
    for block in blocks:
        lefts = {0, *(place.right + BETWEEN[0] for place in places)}
        tops = {0, *(place.bottom + BETWEEN[1] for place in places)}
        taken = [place.inflate(BETWEEN).inflate(BETWEEN) for place in places]
        for top, left in product(sorted(tops), sorted(lefts)):
            place = block.get_rect(topleft=(left, top))
            if (left == 0 or place.right <= width) and place.collidelist(taken) < 0:
                places.append(place)
                break
    return pasted(blocks, places)


def _blocks(groups: list[Group], width: int) -> Iterator[pygame.Surface]:
    """Groups that have the same labels share one table."""
    for labels in dict.fromkeys(inputs.labels for inputs, _ in groups):
        same, numbers = zip(*(each for each in groups if each[0].labels == labels), strict=True)
        names = [inputs.name for inputs in same]
        if not labels:
            for inputs, cells in zip(same, numbers, strict=True):
                yield _titled(inputs.name, _grid(cells.reshape(inputs.shape), GRID_SIDE))
        elif len(same) == 1:
            yield _titled(names[0], _table([""], labels, np.array(numbers)))
        elif (table := _table(names, labels, np.array(numbers))).get_width() <= width:
            yield table
        else:
            yield _table(labels, names, np.array(numbers).T)


def _planes(state: np.ndarray, names: Sequence[Inputs], width: int) -> list[pygame.Surface]:
    planes = state.reshape(-1, *state.shape[-2:])
    titles = [inputs.name for inputs in names]
    if len(titles) != len(planes):
        titles = [f"plane {number}" for number in range(len(planes))]
    side = width // math.ceil(math.sqrt(len(planes))) - 12
    return [_titled(title, _grid(plane, side)) for title, plane in zip(titles, planes, strict=True)]


def _unnamed(state: np.ndarray, width: int) -> list[pygame.Surface]:
    if len(state) > MOST_NUMBERS:
        columns = math.ceil(math.sqrt(len(state)))
        square = np.pad(state, (0, -len(state) % columns)).reshape(-1, columns)
        return [_titled(f"in rows of {columns}", _grid(square, width))]
    rows = [range(len(state))[first : first + PER_ROW] for first in range(0, len(state), PER_ROW)]
    return [_table([""], [f"[{n}]" for n in row], state[None, row]) for row in rows]


def _table(rows: Sequence[str], columns: Sequence[str], numbers: np.ndarray) -> pygame.Surface:
    indent = max(_width(row) + 6 if row else 0 for row in rows)
    one_hot = all(len(column) <= 2 for column in columns)  # such labels leave no room for decimals
    widths = [
        max(DIGIT_WIDTH if one_hot else NUMBER_WIDTH, _width(c) + 6 * (not one_hot))
        for c in columns
    ]
    lefts = (indent + np.cumsum([0, *widths]) + GAP * np.arange(len(widths) + 1)).tolist()
    table = pygame.Surface((lefts[-1] - GAP, ROW * (len(rows) + 1)), pygame.SRCALPHA)
    for column, left, width in zip(columns, lefts, widths, strict=False):
        write(table, column, (left + width // 2, ROW // 2), DIM, "center", FONT)
    values, shades = numbers.tolist(), _shades(numbers).tolist()
    for index, row in enumerate(rows):
        top = (index + 1) * ROW
        write(table, row, (0, top + ROW // 2), TEXT, "midleft", FONT)
        for value, shade, left, width in zip(
            values[index], shades[index], lefts, widths, strict=False
        ):
            cell = pygame.Rect(left, top, width, ROW - GAP)
            table.fill(shade, cell)
            _number(table, value, cell)
    return table


def _number(table: pygame.Surface, value: float, cell: pygame.Rect) -> None:
    text = f"{value:.0f}" if value.is_integer() or abs(value) >= 10 else f"{value:.2f}"
    colour = PANEL if abs(value) > 0.55 else TEXT if value else DIM
    write(table, text, (cell.centerx, cell.centery + 1), colour, "center", FONT)


def _grid(numbers: np.ndarray, side: int) -> pygame.Surface:
    """One square a number, with lines between them where there is room."""
    pitch = max(1, side // max(numbers.shape))
    pixels = _shades(numbers.T).repeat(pitch, axis=0).repeat(pitch, axis=1)
    if pitch >= 6:
        pixels[pitch - 1 :: pitch] = pixels[:, pitch - 1 :: pitch] = PANEL
    return pygame.surfarray.make_surface(pixels)


def _shades(numbers: np.ndarray) -> np.ndarray:
    """Dark for 0, and brightest from a size of 1 on."""
    size = np.minimum(abs(numbers), 1)[..., None]
    return (TRACK + size * np.subtract(INPUT, TRACK)).astype(np.uint8)


def _titled(title: str, body: pygame.Surface) -> pygame.Surface:
    return side_by_side([words(title, TEXT, FONT), body], width=0, gap=(0, 2))


def _width(text: str) -> int:
    return words(text, DIM, FONT).get_width()
