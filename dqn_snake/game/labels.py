"""What each number of the built-in observations is called in the window."""

from typing import NamedTuple


class Inputs(NamedTuple):
    """A group of a state's numbers, as the window names them: one label each, or a grid."""

    name: str
    labels: tuple[str, ...] = ()
    shape: tuple[int, ...] = ()  # (rows, columns), if there are no labels; with neither, a plane


SIDES = ("right", "ahead", "left")
TURNS = ("left", "straight", "right")
WALLS = ("ahead", "right", "behind", "left")
LINES = ("ahead", "aside")  # the way in which an L-shaped line to the food sets out
OFFSETS = ("-3", "-2", "-1", "0", "1", "2", "3")
WINDOW = Inputs("blocked", shape=(5, 5))

TEN = (
    Inputs("danger", SIDES),
    Inputs("food in sight", SIDES),
    Inputs("heading", ("up", "down", "left", "right")),
)
TEN_AND_TURN = (*TEN, Inputs("last turn", TURNS))

AROUND = (
    WINDOW,
    Inputs("body stays", shape=(5, 5)),
    Inputs("food ahead", OFFSETS),
    Inputs("food to the right", OFFSETS),
    Inputs("tail ahead", OFFSETS),
    Inputs("tail to the right", OFFSETS),
    Inputs("snake", ("hunger",)),
    Inputs("wall parity", WALLS),
)
FOR_THE_VALUE = (  # the panel explains the star
    Inputs("far food*", ("ahead", "right")),
    Inputs("far tail*", ("ahead", "right")),
    Inputs("wall distance*", WALLS),
    Inputs("board*", ("filled", "nearly full", "small")),
)
NEARBY = (*AROUND, *FOR_THE_VALUE)
SIGHT = (
    *AROUND,
    Inputs("odd wall near", WALLS),
    Inputs("odd", ("a side", "both")),
    Inputs("L: blocked", LINES),
    Inputs("L: stays", LINES),
    *FOR_THE_VALUE,
    Inputs("ray*", WALLS),
    Inputs("stays*", WALLS),
    Inputs("food*", ("opens", "moves", "tight")),
)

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

PIXELS = (Inputs("last frame"), Inputs("this frame"))
IMAGE = (Inputs("blocked"), Inputs("life"), Inputs("food"), Inputs("tail"))
