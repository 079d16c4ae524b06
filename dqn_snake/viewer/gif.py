"""A whole game as a time-lapse GIF. It needs no screen."""

import io
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dqn_snake.game.picture import GROUND, PALETTE, TEXT, indexed_picture
from dqn_snake.game.records import Record
from dqn_snake.viewer.playback import Replay

MAX_BYTES = 4_500_000
MAX_FRAMES = 300
ROOM = (520, 520)
CAPTION_HEIGHT = 24
FRAME_MS, LAST_FRAME_MS = 60, 2500


def time_lapse(record: Record) -> bytes:
    frames = MAX_FRAMES
    while len(gif := _encode(record, frames)) > MAX_BYTES:
        frames = int(0.9 * frames * MAX_BYTES / len(gif))
    return gif


def _encode(record: Record, frames: int) -> bytes:
    """It begins and ends move by move, so that the eye can follow, and races in between."""
    total = len(record.headings)
    frames = min(frames, total)
    time = np.linspace(0, 1, frames + 1)
    moves = np.arange(frames + 1) + (total - frames) * time**4 * (5 - 4 * time)
    game, font = Replay(record), ImageFont.load_default(15)
    first, *rest = (_frame(game, round(move), font) for move in moves)
    file = io.BytesIO()
    durations = [FRAME_MS] * len(rest) + [LAST_FRAME_MS]
    first.save(
        file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0, optimize=False
    )
    return file.getvalue()


def _frame(game: Replay, move: int, font: Any) -> Image.Image:
    game.seek(move)
    boards = game.boards
    picture = indexed_picture(boards, ROOM)
    margin = max(0, 260 - picture.shape[1]) // 2  # a thin board still needs room for the caption
    picture = np.pad(picture, ((0, CAPTION_HEIGHT), (margin, margin)), constant_values=GROUND)
    frame = Image.fromarray(picture)
    frame.putpalette(PALETTE.tobytes())
    caption = f"score {boards.score[0]:,}    move {move:,}"
    if game.at_end:
        caption += f"    {game.record.ending}"
    corner = 4, frame.height - CAPTION_HEIGHT + 3
    ImageDraw.Draw(frame).text(corner, caption, TEXT, font)
    return frame
