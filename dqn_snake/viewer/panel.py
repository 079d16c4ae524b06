"""The window of play.py: the board, what is laid over it, and the side panel."""

import math

import numpy as np

from dqn_checkpoint import Model
from dqn_snake.game.engine import START_LENGTH
from dqn_snake.inputs import Size, format_board
from dqn_snake.viewer.controls import Controls
from dqn_snake.viewer.drawing import ACCENT, DIM, MARK, PANEL, TEXT, BoardView, write
from dqn_snake.viewer.overlay import draw_inputs
from dqn_snake.viewer.playback import LiveGame
from dqn_snake.viewer.window import blit_centred, pygame

PANEL_WIDTH, PANEL_HEIGHT, MARGIN, LINE = 260, 500, 12, 20
HEADING_NAMES, TURN_NAMES = ("up", "down", "left", "right"), ("turn left", "straight", "turn right")
CAUSES = {
    "win": "Won: the board is full",
    "wall": "Lost: hit the wall",
    "body": "Lost: hit its own body",
    "stall": "Lost: too long without food",
}


def window_size(board: Size) -> Size:
    """Room for the tutorial's 20 pixels a cell, more on small boards and less on large ones."""
    cell = max(3, min(808 // board[0], 608 // board[1], 96))
    width, height = (side * cell + cell // 4 + 2 + 2 * MARGIN for side in board)
    return max(width, 360) + PANEL_WIDTH, max(height, PANEL_HEIGHT)


def draw(screen: pygame.Surface, controls: Controls, title: str) -> None:
    width, height = screen.get_size()
    game = controls.game
    screen.fill("black")
    room = pygame.Rect(MARGIN, MARGIN, width - PANEL_WIDTH - 2 * MARGIN, height - 2 * MARGIN)
    if min(room.size) > 8:
        view = BoardView(screen, game.boards, room)
        if isinstance(game, LiveGame):
            if controls.show_inputs:
                draw_inputs(view, game)
            if controls.human and controls.show_hint and game.values is not None:
                view.outline(view.beside_head(game.action_headings()[game.values.argmax()]), MARK)
        if game.at_end:
            _banner(view, CAUSES[str(game.record.ending)])
        elif controls.human and controls.paused and game.move == 0:
            _banner(view, "Press an arrow key to start")
    panel = pygame.Surface((PANEL_WIDTH, max(height, PANEL_HEIGHT)))
    _draw_panel(panel, controls, title)
    blit_centred(screen, panel, pygame.Rect(width - PANEL_WIDTH, 0, PANEL_WIDTH, height))


def _draw_panel(panel: pygame.Surface, controls: Controls, title: str) -> None:
    game, boards = controls.game, controls.game.boards
    width, height = game.record.board
    panel.fill(PANEL)
    write(panel, title if len(title) <= 32 else "..." + title[-27:], (MARGIN, MARGIN), ACCENT)
    rows = [
        ("game", f"{controls.number + 1} on {format_board((width, height))}"),
        ("score", f"{boards.score[0]:,} of {width * height - START_LENGTH:,}"),
        ("filled", f"{boards.filled[0]:.1%}"),
        ("moves", f"{game.move:,}"),
        ("speed", _speed_text(controls)),
    ]
    top = _table(panel, rows, MARGIN + 30, 70) + 14
    if isinstance(game, LiveGame) and isinstance(game.player, Model):
        if game.values is not None and (controls.show_hint or not controls.human):
            _q_bars(panel, game.values, top)
        top += 5 * LINE + 30
    _table(panel, controls.key_help(), top, 112)


def _speed_text(controls: Controls) -> str:
    if controls.paused:
        return "paused"
    if controls.speed == math.inf:
        return f"unlimited ({controls.measured_speed:,.0f} /s)"
    automatic = not (controls.chosen_speed or controls.human)
    return f"{controls.speed:,.0f} /s{', automatic' * automatic}"


def _table(panel: pygame.Surface, rows: list[tuple[str, str]], top: int, indent: int) -> int:
    for name, value in rows:
        write(panel, name, (MARGIN, top), DIM)
        write(panel, value, (MARGIN + indent, top), TEXT)
        top += LINE
    return top


def _q_bars(panel: pygame.Surface, values: np.ndarray, top: int) -> None:
    """Bars from a zero line, so that a negative value points left. The argmax is marked."""
    write(panel, "Q-values of the next move", (MARGIN, top), ACCENT)
    left, span = 96, 100
    low, high = min(0.0, values.min()), max(1e-6, values.max())
    zero, *ends = left + span * (np.array([0, *values]) - low) / (high - low)
    names = TURN_NAMES if len(values) == len(TURN_NAMES) else HEADING_NAMES
    for action, (name, value, end) in enumerate(zip(names, values, ends, strict=True)):
        y, chosen = top + 24 + action * (LINE + 2), action == values.argmax()
        bar = round(min(zero, end)), y, max(1, round(abs(end - zero))), 14
        pygame.draw.rect(panel, MARK if chosen else ACCENT, bar)
        pygame.draw.line(panel, TEXT, (round(zero), y - 2), (round(zero), y + 15))
        write(panel, name, (MARGIN, y), MARK if chosen else DIM)
        write(
            panel, f"{value:.2f}", (PANEL_WIDTH - MARGIN, y), MARK if chosen else TEXT, "topright"
        )


def _banner(view: BoardView, text: str) -> None:
    box = view.box(320, 44, inset=view.room.height // 6)
    pygame.draw.rect(view.screen, MARK, box, width=2, border_radius=6)
    write(view.screen, text, box.center, TEXT, "center", size=30)
