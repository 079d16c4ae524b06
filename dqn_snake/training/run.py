"""What goes on between the steps of training: counting, keeping the best model, saving."""

import json
import signal
import time
from typing import Any, NamedTuple

import torch

from dqn_agent import DQNAgent
from dqn_checkpoint import Model, is_finite, save_model
from dqn_snake.inputs import TUTORIAL_BOARD, InputError
from dqn_snake.learning.recurrent import Sequences
from dqn_snake.learning.returns import NStepReturns
from dqn_snake.storage.files import write_bytes
from dqn_snake.training.checkpoint import load_checkpoint, save_checkpoint
from dqn_snake.training.folder import RunFolder
from dqn_snake.training.monitor import Clock, Monitor
from dqn_snake.training.planning import RunSetup
from dqn_snake.training.terminal import Report
from dqn_snake.training.validation import MIN_UPDATES, validate
from env_snake import Outcome, VectorSnakeEnv
from replay_buffer import ReplayBuffer

SAVE_EVERY = 45  # seconds


class GameAndLearner(NamedTuple):
    envs: VectorSnakeEnv
    agent: DQNAgent
    buffer: ReplayBuffer
    returns: NStepReturns | Sequences


class Run:
    """What the training loop asks for between its steps."""

    def __init__(
        self, folder: RunFolder, setup: RunSetup, parts: GameAndLearner, quiet: bool = False
    ) -> None:
        self.config, self.folder, self.setup, self.parts = setup.config, folder, setup, parts
        self.clock, self.report = Clock(self.config), Report(quiet)
        self.monitor = Monitor(self.config, parts.agent, self.clock, quiet)
        self.window: Any = None  # of --watch
        self.validations: list[dict[str, Any]] = []
        self.games: list[str] = []  # a record of one game from each of them
        self.next_validation = 1  # its number, of `config.evaluations`
        self.seconds = 0.0  # of training, up to `saved_at`
        self.saved_at = time.monotonic()
        self.stop_signal = 0

    @property
    def complete(self) -> bool:
        return self.next_validation > self.config.evaluations

    @property
    def over(self) -> bool:
        return self.complete or bool(self.stop_signal)

    @property
    def warming_up(self) -> bool:
        return self.clock.counts[self.config.warmup_unit] < self.config.warmup

    @property
    def is_time_for_target(self) -> bool:
        return self.clock.is_due(self.config.target_sync, self.config.target_sync_unit)

    @property
    def writer(self) -> Any:
        """TensorBoard's, if it is time for a point on the curves. Else None."""
        return self.monitor.due_writer()

    @property
    def model(self) -> Model:
        config, agent = self.config, self.parts.agent
        return Model(
            agent.playing_net,
            self.setup.architecture,
            config.observation,
            config.reward,
            config.board[0] if config.board else TUTORIAL_BOARD,
            config.preset,
            snake_env=config.snake_env,
            settings=config.as_dict() | {"epsilon": agent.epsilon},
        )

    def count(self, outcome: Outcome, updates: int) -> None:
        """Note one step of all boards."""
        log_due, episodes = self.writer, self.monitor.count_games(outcome)
        self.clock.tick(moves=self.config.envs, updates=int(updates), episodes=episodes)
        if log_due:
            self.monitor.log_games()
        self._glance()

    def evaluate_if_due(self) -> None:
        """Play greedy games, and save the model if it is the best so far."""
        reached = self.clock.progress ** (1 / self.config.eval_power) * self.config.evaluations
        if reached < self.next_validation:
            return
        updates = self.clock.counts["updates"]
        fresh = updates - (self.validations[-1]["updates"] if self.validations else 0)
        if fresh >= MIN_UPDATES or self.clock.progress in (0, 1):
            self._check_weights()
            self.monitor.show("evaluating: greedy games")
            validation = validate(self.model, self.config, self._goes_on)
            if validation is None:
                return  # stopped: it is still due when the run goes on
            figures = self.clock.counts | validation.figures
            figures["best"] = all(figures["merit"] >= old["merit"] for old in self.validations)
            if figures["best"]:
                save_model(self.model, self.folder.best)
            self.validations.append(figures)
            lines = "".join(json.dumps(each) + "\n" for each in self.validations)
            write_bytes(self.folder.evaluations, lines.encode())
            if validation.game:
                self.games.append(validation.game.to_line(trained=self.clock.moves))
                write_bytes(self.folder.games, "".join(self.games).encode())
            self.monitor.log_validation(figures, validation.last_board)
            self.report.evaluation(figures)
        self.next_validation = int(reached) + 1

    def save_if_due(self) -> None:
        if time.monotonic() - self.saved_at >= SAVE_EVERY:
            self.save()

    def save(self) -> None:
        self._check_weights()
        self.monitor.writer.flush()
        if not self.validations:
            save_model(self.model, self.folder.best)
        state = {name: part.state_dict() for name, part in self._stateful().items()}
        state |= {name: getattr(self, name) for name in ("validations", "games", "next_validation")}
        state |= {"torch_rng": torch.get_rng_state(), "seconds": self.count_seconds()}
        self.folder.note_imports()
        save_checkpoint(state, self.folder.checkpoint)

    def load(self) -> None:
        try:
            state = load_checkpoint(self.folder.checkpoint, self.config, self.parts.envs)
            for name, part in self._stateful().items():
                part.load_state_dict(state[name])
        except InputError:
            raise
        except (KeyError, ValueError, RuntimeError):
            raise InputError(
                f"{self.folder.checkpoint} does not fit the network or observation as they are "
                "now; undo that edit, or start a new run"
            ) from None
        for name in ("validations", "games", "next_validation", "seconds"):
            setattr(self, name, state[name])
        torch.set_rng_state(state["torch_rng"])

    def start_from(self, model: Model) -> None:
        """Take over a model's weights. They are evaluated first, so the best is never worse."""
        self.parts.agent.q_net = model.network.requires_grad_()
        self.next_validation = 0

    def ask_to_stop(self, number: int, frame: object) -> None:
        if number == self.stop_signal == signal.SIGINT:  # the loop may never come to its check
            raise KeyboardInterrupt
        self.stop_signal = number

    def count_seconds(self) -> float:
        before, self.saved_at = self.saved_at, time.monotonic()
        self.seconds += self.saved_at - before
        return self.seconds

    def _stateful(self) -> dict[str, Any]:
        """By the names that they have in a checkpoint, which must stay."""
        names = "envs", "agent", "buffer", "accumulator", "clock", "monitor"
        return dict(zip(names, (*self.parts, self.clock, self.monitor), strict=True))

    def _goes_on(self) -> bool:
        """What cannot wait for the end of an evaluation. False once a signal has come."""
        self.save_if_due()
        self._glance()
        return not self.stop_signal

    def _glance(self) -> None:
        if self.window:
            self.window.glance(self.parts.envs.boards, self.clock.progress)

    def _check_weights(self) -> None:
        if not is_finite(self.parts.agent.q_net):
            raise FloatingPointError("the weights are no longer finite")
