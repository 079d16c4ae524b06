"""What the keys do, and how fast the game runs."""

import math
import time
from collections.abc import Callable
from contextlib import suppress

from dqn_snake.game.geometry import DOWN, LEFT, RIGHT, UP, Point
from dqn_snake.inputs import InputError
from dqn_snake.viewer.playback import HumanGame, LiveGame, Replay
from env_snake import SnakeEnv

SPEEDS = (1, 2, 4, 8, 15, 30, 60, 120, 250, 500, 1000, 2000, math.inf)  # moves a second
RAMP = 300  # moves in which the automatic speed gains its starting value
FRAME_BUDGET = 0.08  # seconds of play between two looks at the keyboard
LAST_MOVES = 20  # how far before the end the E key lands
REST_AT_END = 4.0  # seconds for which a finished board stays before the next game
STEERING = {"up": UP, "down": DOWN, "left": LEFT, "right": RIGHT}
STEERING |= {"w": UP, "s": DOWN, "a": LEFT, "d": RIGHT}


def starting_speed() -> float:
    """Moves a second, where the tutorial has its reader set them. As there, 0 is unlimited."""
    return SnakeEnv().snake_speed or math.inf


class Controls:
    """The state of the viewer. Keys arrive by their pygame names."""

    game: Replay
    number: int
    paused: bool
    reported: bool
    owed: float  # the part of a move that time has already paid for
    rested: float  # seconds since the game ended

    def __init__(
        self,
        new_game: Callable[[int], Replay],
        games: range,
        speed: float | None,
        recorded: int | None = None,  # how many games there are, if they come from a file
    ) -> None:
        self.recorded = recorded
        self.new_game, self.games, self.chosen_speed = new_game, games, speed
        self.starting_speed = starting_speed()
        self.running, self.touched = True, False
        self.show_hint = self.show_lanes = False
        self.measured_speed, self.reported = 0.0, True
        self._begin(games.start)
        self.show_inputs = not self.human

    @property
    def human(self) -> bool:
        return isinstance(self.game, HumanGame)

    @property
    def speed(self) -> float:
        """Unless one was chosen, it rises as the game goes on, or a win would take hours."""
        if self.chosen_speed or self.human:
            return self.chosen_speed or self.starting_speed / 2
        ceiling = max(self.starting_speed, 3 * math.prod(self.game.record.board))
        return min(self.starting_speed * (1 + self.game.moves_made / RAMP), ceiling)

    def key_help(self) -> list[tuple[str, str]]:
        if isinstance(self.game, HumanGame):
            own = [("Arrows, WASD", "steer")] + [("H", "hint")] * self.game.has_hints
            own += [("Plus, Minus", "speed"), ("Comma, Dot", "step")]
        else:
            own = [("Up, Down", "speed"), ("0", "automatic speed"), ("Left, Right", "step")]
        inputs = [("V", "inputs")] if self.game.player else []
        ends = [("E", "last moves"), ("R", "restart"), ("N", "next game"), ("Esc, Q", "quit")]
        food = [("Click", "move the food, while paused")] if self.game.player else []
        return [*own, ("Space", "pause"), ("L", "arrows"), *inputs, *ends, *food]

    def click(self, point: Point) -> None:
        """Ask what the player would do if the food lay on this cell."""
        game = self.game
        if self.paused and isinstance(game, LiveGame) and game.seen and not game.at_end:
            with suppress(InputError):  # the cell is not free
                self.game, self.reported = game.with_food_at(point), False

    def press(self, key: str) -> None:
        self.touched = True
        if isinstance(self.game, HumanGame) and key in STEERING:
            if not self.game.at_end:
                self.game.seek(len(self.game.record.headings))
                self.game.steer(STEERING[key])
                self.paused = False
            return
        match key.strip("[]"):  # the number pad's keys are named [+], [-] and [0]
            case "escape" | "q":
                self.running = False
            case "space":
                self.paused = not self.paused
            case "up" | "+" | "=":
                self.chosen_speed = next((s for s in SPEEDS if s > self.speed), math.inf)
            case "down" | "-":
                self.chosen_speed = next((s for s in SPEEDS[::-1] if s < self.speed), SPEEDS[0])
            case "0":
                self.chosen_speed = None
            case "right" | ".":
                self.paused = True
                self.game.forward()
            case "left" | ",":
                self.paused = True
                self._step_back()
            case "e":
                self.paused = True
                self.game.seek(len(self.game.record.headings) - LAST_MOVES)
            case "r":
                self._begin(self.number)
            case "n":
                self._begin(0 if self.number + 1 == self.recorded else self.number + 1)
            case "v":
                self.show_inputs = not self.show_inputs
            case "l":
                self.show_lanes = not self.show_lanes
            case "h" if isinstance(self.game, HumanGame) and self.game.has_hints:
                self.show_hint = not self.show_hint

    def pass_time(self, seconds: float) -> None:
        """Make the moves that are due after this long, but never keep the window waiting."""
        if self.paused:
            return
        if self.game.at_end:
            self._rest(seconds)
            return
        speed, seconds = self.speed, max(seconds, 1e-3)
        # A hitch must not be made up for with a burst, least of all under a person's fingers.
        due = min(self.owed + seconds * speed, 1.99 if self.human else 1 + speed / 4)
        made, deadline = 0, time.monotonic() + FRAME_BUDGET
        while made + 1 <= due and not self.game.at_end and time.monotonic() < deadline:
            self.game.forward()
            made += 1
        self.owed = min(due - made, 1.0)
        self.measured_speed += 0.1 * (made / seconds - self.measured_speed)

    def report(self) -> None:
        """Print how the game went, once."""
        if not self.reported and (self.game.record.headings or self.game.origin):
            print(f"Game {self.number + 1}: {self.game.summary()}")
            self.reported = True

    def _step_back(self) -> None:
        """The step back from where the food was moved undoes that."""
        if self.game.origin and self.game.move == 0:
            self.game = self.game.origin
        else:
            self.game.seek(self.game.move - 1)

    def _rest(self, seconds: float) -> None:
        """Go on to the next game, or close. Someone who is at the keys decides that themselves."""
        self.report()
        self.rested += seconds
        if self.rested >= REST_AT_END:
            if self.number + 1 in self.games:
                self._begin(self.number + 1)
            elif not self.touched:
                self.running = False

    def _begin(self, number: int) -> None:
        self.report()
        self.number, self.game = number, self.new_game(number)
        self.owed = self.rested = 0.0
        self.paused = self.human  # until the first key
        self.reported = False
