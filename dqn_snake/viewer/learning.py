"""How a run learned: its evaluations as a curve, and the games that it kept from them."""

import json
import math
from pathlib import Path
from typing import Any

from dqn_checkpoint import Model
from dqn_snake.game.records import Record, read_records
from dqn_snake.game.rules import START_LENGTH
from dqn_snake.inputs import InputError, format_board, parse_board, percent
from dqn_snake.storage.files import CHECKPOINT, EVALUATIONS, GAMES, RESULT, read_json
from dqn_snake.storage.formats import read_tensors
from dqn_snake.viewer.page import Page
from dqn_snake.viewer.playback import Replay
from dqn_snake.viewer.wording import rounded

Figures = dict[str, Any]  # of one evaluation, as training stored them
EARLIER_LANE_GAMES, EARLIER_LANE_BOARD = 16, (10, 10)  # of runs that did not store these


def add_learning(page: Page, folder: Path, model: Model) -> int | None:
    """Give the page a run's games and curve. Return the best model's place on the curve."""
    records = _kept_games(folder / GAMES)
    try:
        stored = _evaluations(folder)
        places = {figures["moves"]: place for place, figures in enumerate(stored)}
        best = max((place for place, each in enumerate(stored) if each["best"]), default=None)
        if max(records, default=0) > max(places, default=0):
            best = None  # the run was killed, and best.pth may be from an evaluation that is lost
        points, some_cut = [], any(each.get("cut") for each in stored)
        for n, figures in enumerate(stored):
            readings = _readings(figures, model, some_cut)
            points.append(_point(figures["moves"], readings, n == best, records))
    except InputError:
        raise
    except (LookupError, TypeError, ValueError):
        raise InputError(
            f"the evaluations in {folder} are damaged; give its best.pth for a page without them"
        ) from None
    if points:
        page.curve = {"evaluations": points, "ticks": _ticks(max(places))}
    if points or records:
        page.title = f"How '{folder.resolve().name}' learned"
    for trained, record in records.items():
        place = places.get(trained)
        label = f"After {rounded(trained)}" + " (best)" * (best is not None and place == best)
        about = f"A greedy game after {trained:,} moves of training."
        page.add(Replay(record).play_out(), label, about, place)
    return best


def _evaluations(folder: Path) -> list[Figures]:
    """Runs of earlier releases have them only in their result or, until then, their checkpoint."""
    if (folder / EVALUATIONS).exists():
        return [json.loads(line) for line in (folder / EVALUATIONS).read_bytes().splitlines()]
    if (folder / RESULT).exists():
        return read_json(folder / RESULT)["validations"]
    if (folder / CHECKPOINT).exists():
        remedy = "give the run's best.pth for a page without its curve"
        return read_tensors(folder / CHECKPOINT, remedy)["state"]["validations"]
    return []


def _kept_games(path: Path) -> dict[int, Record]:
    """By their moves of training, in order. An evaluation whose game was cut off keeps none."""
    records = read_records(path) if path.is_file() and path.stat().st_size else []
    if not all(isinstance(record.line.get("trained"), int) for record in records):
        raise InputError(f"{path} is not a run's own: a game lacks 'trained'; move it away")
    return dict(sorted({record.line["trained"]: record for record in records}.items()))


def _point(moves: int, readings: list[Figures], best: bool, records: dict[int, Record]) -> Figures:
    """One evaluation, as curve.js takes it."""
    notes = ["the best model"] * best + ["no game kept"] * (moves not in records)
    heading = ", ".join([f"After {rounded(moves)} moves", *notes])
    return {"trained": moves, "best": best, "heading": heading, "readings": readings}


def _readings(figures: Figures, model: Model, with_cut: bool) -> list[Figures]:
    """One evaluation's place on each line of the curve."""
    games, rules = figures["games"], figures.get("rules")
    cells = math.prod(parse_board(figures["board"]))  # earlier releases had no walls
    cells = START_LENGTH + figures["full_score"] if "full_score" in figures else cells
    filled = round((START_LENGTH + figures["mean_score"]) / cells, 12)  # so that all wins give 1
    where = _where(games, figures["board"]) + f" ({rules})" * bool(rules)
    readings = [
        ("filled", "board filled, on average", filled, where),
        ("wins", "games won", figures["wins"] / games, where),
    ]
    if with_cut:
        readings.append(("cut", "games cut off before their end", figures["cut"] / games, where))
    if (share := figures.get("lane_share")) is not None:
        readings.append(("lanes", "moves on lanes", share, _where_on_lanes(figures, model)))
    return [
        {"line": line, "name": name, "share": share, "text": percent(share), "where": where}
        for line, name, share, where in readings
    ]


def _where_on_lanes(figures: Figures, model: Model) -> str:
    if "lane_board" in figures:
        return _where(figures["lane_games"], figures["lane_board"])
    board = model.board if model.settings.get("board") else EARLIER_LANE_BOARD
    return _where(min(EARLIER_LANE_GAMES, figures["games"]), format_board(board))


def _where(games: int, board: str) -> str:
    return f"In {games:,} greedy game{'s' * (games != 1)} on {board}"


def _ticks(last: int) -> list[tuple[int, str]]:
    """At most six round numbers from 0 to `last`, with their labels."""
    unit = 10 ** (len(str(last // 5)) - 1)
    step = next(unit * times for times in (1, 2, 5, 10) if 6 * times * unit > last)
    return [(moves, rounded(moves)) for moves in range(0, last + 1, step)]
