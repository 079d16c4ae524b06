"""All that goes on around the training loop: signals, checkpoints, and keeping the best model."""

import signal
import time
from collections.abc import Callable
from typing import Any

from dqn_checkpoint import Model, is_finite, save_model
from dqn_snake.game.engine import Boards
from dqn_snake.inputs import TUTORIAL_BOARD, InputError
from dqn_snake.training.checkpoint import load_checkpoint, save_checkpoint
from dqn_snake.training.config import Config
from dqn_snake.training.folder import RunFolder
from dqn_snake.training.monitor import Monitor
from dqn_snake.training.planning import build_parts
from dqn_snake.training.validation import validate
from env_snake import Outcome
from q_network import Architecture

SAVE_EVERY = 45  # seconds
MIN_UPDATES = 100  # between two validations; fewer would show nothing new


class Run:
    """One training run. Inside `with run:`, Ctrl-C and SIGTERM only ask the loop to stop."""

    def __init__(
        self, config: Config, architecture: Architecture, device: str, folder: RunFolder
    ) -> None:
        self.config, self.folder = config, folder
        self.parts = build_parts(config, architecture, device)
        self.clock, self.monitor = self.parts.clock, Monitor(config, self.parts)
        board = config.board[0] if config.board else TUTORIAL_BOARD
        about = config.observation, config.reward, board, config.preset
        self.model = Model(self.parts.agent.q_net, architecture, *about)
        self.watch: Callable[[Boards], None] = lambda boards: None
        self.validations: list[dict[str, Any]] = []
        self.next_validation = 1  # due at this many parts in `config.evaluations` of the run
        self.seconds = 0.0  # of training, up to `saved_at`
        self.saved_at = time.monotonic()
        self.stop_signal = 0

    def start_from(self, model: Model) -> None:
        """Take over a model's weights. They are validated first, so the best is never worse."""
        self.model.network.load_state_dict(model.network.state_dict())
        self.parts.agent.update_target()
        self.next_validation = 0

    def __enter__(self) -> "Run":
        stops = (signal.SIGINT, signal.SIGTERM)
        self.handlers = {stop: signal.signal(stop, self._ask_to_stop) for stop in stops}
        self.monitor.open(self.folder.path)
        if not self.folder.checkpoint.exists():
            self.save()
        return self

    def __exit__(self, *error: object) -> None:
        try:
            self.monitor.close()
        finally:
            for stop, handler in self.handlers.items():
                signal.signal(stop, handler)

    def goes_on(self) -> bool:
        """Between two steps: validate and save when due, and say whether to take another."""
        if self.clock.progress * self.config.evaluations >= self.next_validation:
            self._validate()
        if self.next_validation > self.config.evaluations:
            result = {"validations": self.validations, "seconds": self._count_seconds()}
            self.folder.finish(self.clock.counts | result)
            return False
        if not self._attend():
            self.save()
            return False
        return True

    def count(self, outcome: Outcome, updated: bool) -> None:
        """Note one step of all boards."""
        self.monitor.count_games(outcome)
        log_due = self.monitor.due_writer()
        episodes = int(outcome.ended.sum())
        self.clock.tick(moves=self.config.envs, updates=int(updated), episodes=episodes)
        if log_due:
            self.monitor.log_games()

    def save(self) -> None:
        self._check_weights()
        self.monitor.writer.flush()
        if not self.validations:
            save_model(self.model, self.folder.best)
        state = {name: part.state_dict() for name, part in self._stateful().items()}
        own = {"validations": self.validations, "next_validation": self.next_validation}
        save_checkpoint(state | own | {"seconds": self._count_seconds()}, self.folder.checkpoint)

    def load(self) -> None:
        state = load_checkpoint(self.folder.checkpoint)
        try:
            for name, part in self._stateful().items():
                part.load_state_dict(state[name])
        except (KeyError, ValueError, RuntimeError):
            raise InputError(
                f"{self.folder.checkpoint} does not fit the network or observation as they are "
                "now; undo that edit, or start a new run"
            ) from None
        self.validations, self.next_validation = state["validations"], state["next_validation"]
        self.seconds = state["seconds"]

    def _stateful(self) -> dict[str, Any]:
        return vars(self.parts) | {"monitor": self.monitor}

    def _attend(self) -> bool:
        """What cannot wait, even during a validation. False once a signal has come."""
        if time.monotonic() - self.saved_at >= SAVE_EVERY:
            self.save()
        self.watch(self.parts.envs.boards)
        return not self.stop_signal

    def _validate(self) -> None:
        updates = self.clock.counts["updates"]
        fresh = updates - (self.validations[-1]["updates"] if self.validations else 0)
        if fresh >= MIN_UPDATES or self.clock.progress in (0, 1):
            self._check_weights()
            validation = validate(self.model, self.config, self._attend)
            if validation is None:
                return  # stopped: it is still due when the run goes on
            figures, last_board = validation
            is_best = all(figures["merit"] >= earlier["merit"] for earlier in self.validations)
            if is_best:
                save_model(self.model, self.folder.best)
            self.validations.append(self.clock.counts | figures | {"best": is_best})
            self.monitor.log_validation(figures, last_board, is_best)
        self.next_validation = int(self.clock.progress * self.config.evaluations) + 1

    def _check_weights(self) -> None:
        if not is_finite(self.model.network):
            raise FloatingPointError("the weights are no longer finite")

    def _count_seconds(self) -> float:
        before, self.saved_at = self.saved_at, time.monotonic()
        self.seconds += self.saved_at - before
        return self.seconds

    def _ask_to_stop(self, number: int, frame: object) -> None:
        self.stop_signal = number
