"""What the window and the page both call things."""

from dqn_snake.game.engine import REVERSE

CAUSES = {
    "win": "Won: the board is full",
    "wall": "Lost: hit a wall",
    "rule": "Ended by an added rule",
    "body": "Lost: hit its own body",
    "stall": "Lost: too long without food",
}
SHORT_CAUSES = {
    "win": "won",
    "wall": "hit a wall",
    "body": "hit itself",
    "stall": "stalled",
    "rule": "ended by a rule",
}
HEADING_NAMES, TURN_NAMES = ("up", "down", "left", "right"), ("turn left", "straight", "turn right")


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
