"""What the network sees, laid over the board. Every mark is read from the state itself."""

from functools import lru_cache

import numpy as np

from dqn_snake.game import features
from dqn_snake.game.engine import DX, DY, TURNED
from dqn_snake.game.lanes import lane_map
from dqn_snake.inputs import Size
from dqn_snake.viewer.drawing import DANGER, DIM, GOOD, MARK, TEXT, BoardView, Colour, write
from dqn_snake.viewer.playback import LiveGame
from dqn_snake.viewer.window import pygame
from snake_observations import DANGER as FIRST_DANGER
from snake_observations import FOOD_RAY, PLANE_NAMES

Legend = list[tuple[str, Colour]]


def draw_inputs(view: BoardView, game: LiveGame) -> None:
    name, observation = game.player.observation, game.envs.observation
    state = observation.function(view.boards)[0]
    if state.ndim == 3:
        if observation.frames > 1:
            moves = range(game.move - observation.frames + 1, game.move + 1)
            frames = [observation.function(game.record.position(max(0, n)))[0] for n in moves]
            state = np.concatenate(frames)
        labels = PLANE_NAMES if name == "image" else [f"plane {n + 1}" for n in range(len(state))]
        _draw_planes(view, state, list(labels))
        return
    legend: Legend = []
    if name == "features":
        legend = _mark_features(view, state)
    elif name in ("ten", "ten-and-turn"):
        legend = _mark_ten(view, state)
    _draw_strip(view, state, legend)


def _mark_ten(view: BoardView, state: np.ndarray) -> Legend:
    for side, heading in enumerate(TURNED[view.boards.heading[0]][::-1]):
        if state[FOOD_RAY + side]:
            ends = view.cell(view.boards.head[0]).center, view.cell(view.boards.food[0]).center
            pygame.draw.line(view.screen, GOOD, *ends, width=2)
        view.outline(view.beside_head(heading), DANGER if state[FIRST_DANGER + side] else DIM)
    return [("danger", DANGER), ("free", DIM), ("food in sight", GOOD)]


def _mark_features(view: BoardView, state: np.ndarray) -> Legend:
    if view.pitch >= 8:  # any smaller and the arrows would be a blur
        lanes = _lane_arrows(view.size, view.place.size, view.pitch, view.origin - view.gap / 2)
        view.screen.blit(lanes, view.place)
    view.outline(view.boards.head[0], TEXT, reach=features.REACH)
    kinds = [
        ("fatal", DANGER, features.FATAL),
        ("costly strand", MARK, features.COSTLY),
        ("shortest lane", GOOD, features.SHORTEST),
    ]
    moves = features.per_move(state[None])[0]
    for move, heading in zip(moves, TURNED[view.boards.heading[0]], strict=True):
        if colours := [colour for _, colour, index in kinds if move[index]]:
            view.outline(view.beside_head(heading), colours[0])
    return [*((label, colour) for label, colour, _ in kinds), ("window", TEXT)]


@lru_cache(maxsize=1)
def _lane_arrows(board: Size, pixels: Size, pitch: float, corner: float) -> pygame.Surface:
    """A small arrowhead on each edge that a lane crosses."""
    arrows = pygame.Surface(pixels, pygame.SRCALPHA)
    size = min(pitch / 6, 7)
    for (y, x, _), heading in np.ndenumerate(lane_map(*board)):
        ahead = np.array([DX[heading], DY[heading]])
        if 0 <= x + ahead[0] < board[0] and 0 <= y + ahead[1] < board[1]:
            edge = corner + pitch * (np.array([x, y]) + 0.5 + ahead / 2)
            points = edge + size * np.array([ahead, ahead[::-1] - ahead, -ahead[::-1] - ahead])
            pygame.draw.polygon(arrows, (255, 255, 255, 105), points.tolist())
    return arrows


def _draw_strip(view: BoardView, state: np.ndarray, legend: Legend) -> None:
    """The numbers themselves as a row of bars, under a key to the marks."""
    box = view.box(min(view.room.width, 440), 58)
    left = box.left + 8
    for label, colour in legend:
        write(view.screen, label, (left, box.top + 6), colour, size=19)
        left += 7 * len(label) + 10
    write(view.screen, f"{state.size} inputs", (box.right - 8, box.top + 6), DIM, "topright", 19)
    step = (box.width - 16) / state.size
    for index, value in enumerate(np.clip(state.ravel(), -1, 1)):
        height = max(1, round(26 * abs(value)))
        bar = box.left + 8 + index * step, box.bottom - 6 - height, max(1, step - 1), height
        pygame.draw.rect(view.screen, TEXT if value >= 0 else DANGER, bar)


def _draw_planes(view: BoardView, planes: np.ndarray, labels: list[str]) -> None:
    side = max(1, min(130, view.room.width // len(planes) - 12))
    box = view.box(len(planes) * (side + 8) + 8, side + 32)
    for index, (plane, label) in enumerate(zip(planes, labels, strict=False)):
        grey = plane if plane.dtype == np.uint8 else 255 * plane.clip(0, 1)
        picture = pygame.surfarray.make_surface(np.dstack([grey.T] * 3).astype(np.uint8))
        room = pygame.Rect(box.left + 8 + index * (side + 8), box.top + 24, side, side)
        place = picture.get_rect().fit(room)
        view.screen.blit(pygame.transform.scale(picture, place.size), place)
        pygame.draw.rect(view.screen, DIM, place.inflate(2, 2), 1)
        write(view.screen, label, (room.left, box.top + 6), TEXT, size=19)
