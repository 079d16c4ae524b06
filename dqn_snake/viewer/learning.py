"""How a run learned: the game that it kept from each evaluation, and its learning curve."""

import math
from pathlib import Path
from typing import Any

from dqn_snake.game.engine import START_LENGTH
from dqn_snake.game.records import Record, read_records
from dqn_snake.inputs import InputError, Size, format_board, parse_board
from dqn_snake.storage.files import GAMES, RESULT, read_json
from dqn_snake.viewer.page import Page
from dqn_snake.viewer.playback import Replay


def has_kept_games(folder: Path) -> bool:
    return (folder / GAMES).is_file() and (folder / GAMES).stat().st_size > 0


def add_learning(page: Page, folder: Path) -> int:
    """Give the page a run's games and curve. Return the best model's place on the curve."""
    records = _kept_games(folder / GAMES)
    page.title = f"How '{folder.resolve().name}' learned"
    if (folder / RESULT).exists():
        page.curve, best = _evaluations_curve(folder / RESULT, list(records))
    else:  # until a run has finished, its evaluations lie in its checkpoint
        page.curve, best = _games_curve(records), len(records) - 1
    for index, (trained, record) in enumerate(records.items()):
        about = f"A greedy game on {format_board(record.board)} after {trained:,} moves of training"
        page.add(Replay(record).play_out(), f"After {_rounded(trained)}", about, index)
    return best


def _kept_games(path: Path) -> dict[int, Record]:
    """By their moves of training, in order."""
    records = read_records(path)
    if not all(isinstance(record.line.get("trained"), int) for record in records):
        raise InputError(f"{path} is not a run's own: a game lacks 'trained'; move it away")
    return dict(sorted({record.line["trained"]: record for record in records}.items()))


def _evaluations_curve(path: Path, trained: list[int]) -> tuple[dict[str, Any], int]:
    try:
        by_moves = {each["moves"]: each for each in read_json(path)["validations"]}
        points = [by_moves[moves] for moves in trained]
        board = parse_board(points[0]["board"])
        lines = {
            "board filled, on average": [_filled(p["mean_score"], board) for p in points],
            "games won": [p["wins"] / p["games"] for p in points],
            "moves on one-way lanes": [p.get("lane_share") for p in points],
        }
        caption = f"In {points[0]['games']:,} greedy games on {format_board(board)}"
        best = max((index for index, p in enumerate(points) if p["best"]), default=0)
    except (LookupError, TypeError):
        raise InputError(f"{path} is damaged, or is not of the run that wrote {GAMES}") from None
    return _curve(trained, lines, caption), best


def _games_curve(records: dict[int, Record]) -> dict[str, Any]:
    shares = [_filled(len(record.meals()), record.board) for record in records.values()]
    lines = {"board filled": shares}
    return _curve(list(records), lines, "In this one game; the run is unfinished")


def _curve(trained: list[int], lines: dict[str, list[Any]], caption: str) -> dict[str, Any]:
    named = [{"name": name, "shares": shares} for name, shares in lines.items()]
    return {"trained": trained, "lines": named, "caption": caption}


def _filled(score: float, board: Size) -> float:
    return (START_LENGTH + score) / math.prod(board)


def _rounded(moves: int) -> str:
    return f"{moves / 1e6:.3g}M" if moves >= 999_500 else f"{moves / 1e3:.3g}k"
