"""Games as one web page, which needs no server and no network. Its sources are in web/."""

import base64
import html
import json
import math
import re
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from dqn_checkpoint import Model
from dqn_snake.game import picture
from dqn_snake.game.moves import DIED
from dqn_snake.game.records import Record
from dqn_snake.game.rules import START_LENGTH
from dqn_snake.inputs import format_board, percent
from dqn_snake.storage.files import check_output, write_bytes
from dqn_snake.viewer.controls import SPEEDS, starting_speed
from dqn_snake.viewer.course import Course
from dqn_snake.viewer.playback import LiveGame, Replay
from dqn_snake.viewer.wording import action_names, cause

WEB = Path(__file__).with_name("web")
MODULES = ("game", "board", "curve", "scrub", "view", "player")  # each after its imports
TOP_SPEED = 20_000  # moves a second


@dataclass
class Page:
    """As the last line of a notebook's cell, it shows itself there."""

    title: str
    speed: float | None = None  # moves a second, if not automatic
    curve: dict[str, Any] | None = field(default=None, repr=False)  # as curve.js takes it
    games: list[dict[str, Any]] = field(default_factory=list, repr=False)

    def add(self, game: Replay, label: str, about: str, evaluation: int | None = None) -> None:
        """Add a finished game. `evaluation` is its place on the curve."""
        facts = _path(game.record, game.course) | _q_values(game)
        facts["died"] = bool(DIED[game.boards.ending[0]])
        packed = base64.b64encode(zlib.compress(_json(facts).encode())).decode()
        if not isinstance(game, LiveGame):  # whoever set up a live game has said this
            about += f" The board is {format_board(game.record.board)}, with {game.record.rules}."
        label += f": {cause(game.record.ending, short=True)}"
        label += "" if facts["won"] else f", score {game.boards.score[0]:,}"
        self.games.append(
            {"label": label, "about": about, "evaluation": evaluation, "packed": packed}
        )

    def html(self) -> str:
        speed = min(self.speed or 0, TOP_SPEED)
        data = {
            "games": self.games,
            "curve": self.curve,
            "colours": _colours(),
            "speed": speed,
            "speeds": sorted({*SPEEDS, 5000, TOP_SPEED, speed} - {0, math.inf}),
            "startingSpeed": min(starting_speed(), TOP_SPEED),
        }
        return Template(_source("page.html")).substitute(
            title=html.escape(self.title),
            style=_source("style.css"),
            script=_script(),
            data=_json(data).replace("<", "\\u003c"),  # so that no name can end its element
        )

    def save(self, path: str | Path) -> None:
        check_output(Path(path), "html")
        write_bytes(Path(path), self.html().encode(errors="replace"))

    def _repr_html_(self) -> str:
        """In a frame, so that the notebook and the page keep their styles and keys apart."""
        style = "display: block; width: 100%; height: 620px; border: 0"
        page = html.escape(self.html())
        return f'<iframe class="dqn-snake" title="Snake" style="{style}" srcdoc="{page}"></iframe>'


def _path(record: Record, course: Course) -> dict[str, Any]:
    """All that the rules decided, so that the page needs none of them."""
    meals, width = record.meals(), record.board[0]
    trail = np.vstack([record.snake[:0:-1], course.heads]) @ (1, width)
    lengths = range(len(record.snake), len(record.snake) + len(meals) + 1)
    return {
        "board": record.board,
        "walls": record.walls,
        "hazards": record.hazards,
        "wrap": record.wrap,
        "openCells": record.open_cells,
        "fullScore": record.open_cells - START_LENGTH,
        "strides": np.diff(trail, prepend=0).tolist(),  # these pack far better than the cells
        "headings": list(course.faced),
        "meals": meals,
        "foods": record.food_spans(),
        "firstLength": len(record.snake),
        "firstScore": len(record.snake) - START_LENGTH,
        "filled": [percent(length / record.open_cells) for length in lengths],
        "laneName": course.name,
        "arrows": course.arrows().tolist(),
        "onLane": course.on_lane.astype(int).tolist(),
        "laneShare": percent(course.lane_share),
        "won": record.ending == "win",
        "cause": cause(record.ending),
    }


def _q_values(game: Replay) -> dict[str, Any]:
    """To the two decimals that are shown. The choice is the argmax before rounding."""
    if not (isinstance(game, LiveGame) and isinstance(game.player, Model)):
        return {}
    values, actions = np.array(game.choices.values, np.float64), game.envs.action_dim
    return {
        "hundredths": np.rint(100 * values).astype(np.int64).ravel().tolist(),
        "choices": game.choices.actions,
        "span": [min(0.0, values.min()), max(1e-6, values.max())],
        "actionNames": [action_names(actions, heading) for heading in range(4)],
    }


def _colours() -> dict[str, Any]:
    css = ["#" + colour.tobytes().hex() for colour in picture.PALETTE]
    parts = {"food": picture.FOOD, "head": picture.HEAD, "crash": picture.CRASH}
    parts |= {"wall": picture.WALLS, "lane": picture.LANE, "offLane": picture.OFF_LANE}
    parts["hazard"] = picture.HAZARD
    return {name: css[n] for name, n in parts.items()} | {"shades": css[picture.FIRST_SHADE :]}


def _script() -> str:
    """A page that is one file cannot import, so the modules are set one after another."""
    modules = "\n".join(_source(f"{name}.js") for name in MODULES)
    return re.sub(r"(?m)^(import .*\n|export )", "", modules)


def _source(name: str) -> str:
    return (WEB / name).read_text("utf-8")


def _json(data: Any) -> str:
    return json.dumps(data, separators=(",", ":"))
