"""The window of play.py: the board, the keys beneath it, and the panel beside it."""

import math

import numpy as np

from dqn_checkpoint import Model
from dqn_snake.game.rules import START_LENGTH
from dqn_snake.inputs import Size, format_board, percent
from dqn_snake.viewer.controls import Controls
from dqn_snake.viewer.drawing import (
    ACCENT,
    CHOSEN,
    DIM,
    LOST,
    PANEL,
    TEXT,
    TRACK,
    WON,
    BoardView,
    Colour,
    side_by_side,
    words,
    write,
)
from dqn_snake.viewer.playback import HumanGame, LiveGame, Replay
from dqn_snake.viewer.state import starred, state_picture
from dqn_snake.viewer.window import blit_centred, pygame
from dqn_snake.viewer.wording import action_names, cause

PANEL_WIDTHS = range(370, 700, 20)  # a large state gets a wider panel
PANEL_HEIGHT, KEYS_HEIGHT, MARGIN, LINE = 660, 58, 12, 20
INPUTS_TOP = 230  # below the figures and the Q-values
SMALLEST_ROOM = 580  # for the board and the keys


class Layout:
    """Draws the window, and keeps where the board came to lie."""

    def __init__(self, game: Replay) -> None:
        self.panel_width = _panel_width(game)
        self.board: BoardView | None = None

    def window_size(self, board: Size) -> Size:
        """Room for the tutorial's 20 pixels a cell, more on small boards and less on large ones."""
        cell = max(3, min(808 // board[0], 608 // board[1], 120))
        width, height = (side * cell + cell // 4 + 2 + 2 * MARGIN for side in board)
        return max(width, SMALLEST_ROOM) + self.panel_width, max(height + KEYS_HEIGHT, PANEL_HEIGHT)

    def draw(self, screen: pygame.Surface, controls: Controls, title: str) -> None:
        width, height = screen.get_size()
        screen.fill("black")
        left = max(width - self.panel_width, 2 * width // 5)
        room = pygame.Rect(0, 0, left, height - KEYS_HEIGHT).inflate(-2 * MARGIN, -2 * MARGIN)
        self.board = BoardView(screen, controls.game.boards, room) if min(room.size) > 8 else None
        if self.board:
            _draw_board(self.board, controls)
            _draw_keys(screen, controls, pygame.Rect(MARGIN, room.bottom + 8, room.w, KEYS_HEIGHT))
        panel = pygame.Surface((self.panel_width, max(height, PANEL_HEIGHT)))
        _draw_panel(panel, controls, title)
        blit_centred(screen, panel, pygame.Rect(left, 0, width - left, height))


def _panel_width(game: Replay) -> int:
    """The least at which the inputs need not be shrunk. Pictures fit any."""
    if not (isinstance(game, LiveGame) and game.seen and game.seen.state.ndim == 1):
        return PANEL_WIDTHS[0]
    room, state = PANEL_HEIGHT - INPUTS_TOP - MARGIN // 2, game.seen.state
    return min(PANEL_WIDTHS, key=lambda w: max(room, _inputs_picture(game, state, w).get_height()))


def banner_lines(controls: Controls) -> tuple[str, ...]:
    """What is written over the board. It stays clear for someone who steps through a game."""
    game = controls.game
    if game.at_end:
        score = f"Score {game.boards.score[0]:,} after {game.moves_made:,} moves"
        return cause(game.record.ending), score, "R plays it again, N starts the next game"
    if not (controls.human and controls.paused):
        return ()
    if game.moves_made == 0:
        return ("Press an arrow key to start",)
    return "Paused", "Space or an arrow key goes on"


def _draw_board(view: BoardView, controls: Controls) -> None:
    game = controls.game
    if controls.show_lanes:
        against = game.course.moves_off_lane(game.move, view.boards.length[0])
        view.draw_lanes(game.course.arrows(), against)
    if isinstance(game, HumanGame) and controls.show_hint and not game.at_end:
        view.mark_move(game.chosen_heading())
    if lines := banner_lines(controls):
        colour = DIM if not game.at_end else WON if game.record.ending == "win" else LOST
        _banner(view, lines, colour)


def _banner(view: BoardView, lines: tuple[str, ...], colour: Colour) -> None:
    box = view.box(340, 26 + 22 * len(lines), inset=view.room.height // 8)
    pygame.draw.rect(view.screen, colour, box, width=2, border_radius=6)
    write(view.screen, lines[0], (box.centerx, box.top + 24), TEXT, "center", size=30)
    for number, line in enumerate(lines[1:]):
        write(view.screen, line, (box.centerx, box.top + 50 + 22 * number), TEXT, "center")


def _draw_keys(screen: pygame.Surface, controls: Controls, room: pygame.Rect) -> None:
    pairs = [[words(key, TEXT, 19), words(does, DIM, 19)] for key, does in controls.key_help()]
    keys = [side_by_side(pair, room.width, (5, 0)) for pair in pairs]
    blit_centred(screen, side_by_side(keys, room.width, (16, 5)), room)


def _draw_panel(panel: pygame.Surface, controls: Controls, title: str) -> None:
    game = controls.game
    panel.fill(PANEL)
    title = title if len(title) <= 42 else "..." + title[-39:]
    write(panel, title, (MARGIN, MARGIN), ACCENT, size=23)
    top = _figures(panel, controls, MARGIN + 26)
    if not isinstance(game, LiveGame):
        return
    if isinstance(game.player, Model) and (controls.show_hint or not controls.human):
        top = _q_values(panel, game, _heading(panel, "Q-values of the next move", top))
    if controls.show_inputs and game.seen:
        about = f"Inputs: '{game.player.observation}', {game.seen.state.size:,} numbers"
        top = _heading(panel, about, top)
        room = pygame.Rect(MARGIN, top, panel.get_width() - 2 * MARGIN, panel.get_height() - top)
        picture = _inputs_picture(game, game.seen.state, panel.get_width())
        blit_centred(panel, picture, picture.get_rect(topleft=room.topleft).clip(room))


def _heading(panel: pygame.Surface, text: str, top: int) -> int:
    """Begin a part of the panel. Like the parts themselves, it returns where it ends."""
    pygame.draw.line(panel, TRACK, (MARGIN, top + 4), (panel.get_width() - MARGIN, top + 4))
    write(panel, text, (MARGIN, top + 12), TEXT)
    return top + 14 + LINE


def _figures(panel: pygame.Surface, controls: Controls, top: int) -> int:
    game, boards = controls.game, controls.game.boards
    figures = {
        "score": f"{boards.score[0]:,} of {game.record.open_cells - START_LENGTH:,}",
        "game": f"{controls.number + 1} on {format_board(game.record.board)}",
        "filled": percent(boards.filled[0]),
        "moves": f"{game.moves_made:,}",
        "speed": _speed_text(controls),
    }
    if controls.show_lanes and game.record.headings:
        name, share = game.course.name, percent(game.course.lane_share)
        figures[name] = f"{share} kept" if name == "lanes" else f"{share} usual"
    for index, (name, value) in enumerate(figures.items()):
        x, y = MARGIN + index % 2 * 200, top + index // 2 * LINE
        write(panel, name, (x, y), DIM)
        write(panel, value, (x + 54, y), TEXT)
    return top + 3 * LINE


def _speed_text(controls: Controls) -> str:
    if controls.paused:
        return "paused" + ", food moved" * bool(controls.game.origin)
    if controls.speed == math.inf:
        return f"{controls.measured_speed:,.0f} / s, unlimited"
    automatic = not (controls.chosen_speed or controls.human)
    return f"{controls.speed:,.0f} / s{', automatic' * automatic}"


def _q_values(panel: pygame.Surface, game: LiveGame, top: int) -> int:
    """Bars from a zero line, so that a negative value points left. The argmax is marked."""
    actions, right = game.envs.action_dim, panel.get_width() - MARGIN
    left = 138 if actions == 4 else 96  # of the bars, after the longest name
    span = right - 114 - left
    values = np.zeros(actions) if game.values is None else game.values
    low, high = min(0.0, values.min()), max(1e-6, values.max())
    zero, *ends = (left + span * (np.array([0, *values]) - low) / (high - low)).round().tolist()
    for action, name in enumerate(action_names(actions, game.boards.heading[0])):
        chosen = action == game.action
        bar = min(zero, ends[action]), top, abs(ends[action] - zero), 14
        pygame.draw.rect(panel, CHOSEN if chosen else DIM, bar)
        pygame.draw.line(panel, TEXT, (zero, top - 2), (zero, top + 15))
        write(panel, name, (MARGIN, top), CHOSEN if chosen else DIM)
        value = "-" if game.at_end else f"{values[action]:.2f}"
        write(panel, value, (right - 60, top), CHOSEN if chosen else TEXT, "topright")
        write(panel, "chosen" * chosen, (right, top), CHOSEN, "topright")
        top += LINE
    return top


def _inputs_picture(game: LiveGame, state: np.ndarray, panel_width: int) -> pygame.Surface:
    player, notes = game.player, []
    two_towers = isinstance(player, Model) and player.architecture.kind == "towers"
    names = starred(game.input_names(), game.envs.observation.value_only * two_towers)
    if game.envs.observation.turns and not all(group.labels for group in names):
        notes.append("In a grid the head is in the middle, and faces up.")
    if any(group.name.endswith("*") for group in names):
        notes.append("* Only the value sees it, not the choice of move.")
    picture = state_picture(state, names, panel_width - 2 * MARGIN)
    return side_by_side([picture, *(words(note, DIM, 19) for note in notes)], 0, (0, 5))
