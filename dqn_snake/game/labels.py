"""What the window calls each number of an observation. Those of a `State` are in groups.py."""

import math
from typing import NamedTuple


class Inputs(NamedTuple):
    """A group of a state's numbers, as the window names them: one label each, or a grid."""

    name: str
    labels: tuple[str, ...] = ()
    shape: tuple[int, ...] = ()  # (rows, columns), if there are no labels; with neither, a plane

    @property
    def size(self) -> int:
        return len(self.labels) or math.prod(self.shape)


SIDES = ("right", "ahead", "left")
TURNS = ("left", "straight", "right")
WINDOW = Inputs("blocked", shape=(5, 5))

TEN = (
    Inputs("danger", SIDES),
    Inputs("food in sight", SIDES),
    Inputs("heading", ("up", "down", "left", "right")),
)
TEN_AND_TURN = (*TEN, Inputs("last turn", TURNS))

MOVE = ("fatal", "eats", "toward", "hug", "shortest", "nearness", "detour")
LANE = ("lane", "dead end", "strands", "stranded", "wait", "food cut off", "costly")
OVERVIEW = (
    WINDOW,
    Inputs("food", ("ahead", "right")),
    Inputs("tail", ("ahead", "right")),
    Inputs("board", ("filled", "nearly full", "small", "odd")),
)
FEATURES = (*(Inputs(turn, MOVE + LANE) for turn in TURNS), *OVERVIEW)
OPEN_SPACE = (*(Inputs(turn, (*MOVE, "area", "tail")) for turn in TURNS), *OVERVIEW)
LOOKAHEAD = tuple(Inputs(turn, ("escape", "shortest", "near", "safe", "best")) for turn in TURNS)

PIXELS = (Inputs("last frame"), Inputs("this frame"))
IMAGE = (Inputs("blocked"), Inputs("life"), Inputs("food"), Inputs("tail"))
