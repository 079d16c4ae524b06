"""What the window and the page both call things."""

from dqn_snake.game.engine import REVERSE

CAUSES = {
    "win": "Won: the board is full",
    "wall": "Lost: hit the wall",
    "body": "Lost: hit its own body",
    "stall": "Lost: too long without food",
}
HEADING_NAMES, TURN_NAMES = ("up", "down", "left", "right"), ("turn left", "straight", "turn right")


def action_names(actions: int, heading: int) -> list[str]:
    """Turns, or else headings, of which the one that faces backwards has a star."""
    if actions == len(TURN_NAMES):
        return list(TURN_NAMES)
    return [name + " *" * int(n == REVERSE[heading]) for n, name in enumerate(HEADING_NAMES)]


def action_note(actions: int) -> str:
    return "" if actions == len(TURN_NAMES) else "* a reversal, which means straight on"
