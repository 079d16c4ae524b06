"""What the window and the page both call things."""

from dqn_snake.game.geometry import REVERSE

ENDINGS = {  # at length, and for a list
    "win": ("Won: the board is full", "won"),
    "wall": ("Lost: hit a wall", "hit a wall"),
    "body": ("Lost: hit its own body", "hit itself"),
    "stall": ("Lost: too long without food", "stalled"),
    "rule": ("Ended by an added rule", "ended by a rule"),
}
HEADING_NAMES, TURN_NAMES = ("up", "down", "left", "right"), ("turn left", "straight", "turn right")


def cause(ending: str | None, short: bool = False) -> str:
    return ENDINGS[str(ending)][short]


def action_names(actions: int, heading: int) -> list[str]:
    """Turns, or else headings. Asking for the reverse goes straight on, and its name says so."""
    if actions == len(TURN_NAMES):
        return list(TURN_NAMES)
    names = list(HEADING_NAMES)
    names[REVERSE[heading]] += f" (goes {names[heading]})"
    return names


def rounded(count: int) -> str:
    """128, 20k or 1.5M: three digits at most."""
    if count < 1000:
        return str(count)
    for suffix, factor in (("k", 1e3), ("M", 1e6)):
        if count < 999.5 * factor:
            return f"{count / factor:.3g}{suffix}"
    return f"{count / 1e9:.3g}B"
