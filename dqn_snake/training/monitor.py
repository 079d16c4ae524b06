"""Keeping track of a run: its clock, the progress bar and TensorBoard."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from dqn_agent import DQNAgent
from dqn_snake.game.engine import Boards
from dqn_snake.game.moves import ENDINGS
from dqn_snake.game.picture import board_picture
from dqn_snake.progress import progress_bar
from dqn_snake.storage.writer import SummaryWriter
from dqn_snake.training.config import UNITS, Config, as_typed
from env_snake import Outcome

LOG_POINTS = 500  # per curve, however long the run
# TensorBoard sorts the tags, and opens on the first. So two of them stand there once more.
IN_FRONT = {"greedy/score": "0_score/greedy", "score/mean_100": "0_score/while_exploring"}
GREEDY = {  # the tag of each figure of an evaluation
    "mean_score": "greedy/score",
    "mean_steps_to_win": "greedy/moves_to_win",
    "merit": "greedy/merit",
    "lane_share": "greedy/lane_share",
    "predicted_q": "greedy/predicted_q",
    "earned_return": "greedy/earned_return",
}
LAYOUT = {
    "1. Is it playing better?": {
        "Greedy score": ["Multiline", ["greedy/score"]],
        "Greedy win rate": ["Multiline", ["greedy/win_rate"]],
        "Score while exploring": ["Multiline", ["score/mean_100"]],
    },
    "2. Is the learning healthy?": {
        "Predicted and earned": ["Multiline", ["greedy/predicted_q", "greedy/earned_return"]],
        "Q-values": ["Multiline", ["q_value/.*"]],
        "Loss": ["Multiline", ["loss"]],
        "Epsilon": ["Multiline", ["epsilon"]],
    },
    "3. How do training games end?": {
        name: ["Multiline", [f"endings/{name}"]] for name in ENDINGS.values()
    },
}


class Clock:
    """Counts moves, updates and episodes: the units in which every schedule is given."""

    def __init__(self, config: Config) -> None:
        self.limits = {"moves": config.steps, "episodes": config.episodes}
        self.load_state_dict(dict.fromkeys(UNITS, 0))

    def tick(self, **added: int) -> None:
        self.before = self.counts
        self._set({unit: count + added[unit] for unit, count in self.before.items()})

    def is_due(self, every: int, unit: str) -> bool:
        """Did the last tick pass a multiple of `every`?"""
        return self.counts[unit] // every > self.before[unit] // every

    def state_dict(self) -> dict[str, Any]:
        return self.counts

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.before = state
        self._set(state)

    def _set(self, counts: dict[str, int]) -> None:
        self.counts, self.moves = counts, counts["moves"]
        shares = (counts[unit] / end for unit, end in self.limits.items() if end)
        self.progress = min(1.0, max(shares))  # from 0 at the start of the run to 1 at its end


class Monitor:
    def __init__(self, config: Config, agent: DQNAgent, clock: Clock, quiet: bool) -> None:
        self.config, self.agent, self.clock, self.quiet = config, agent, clock, quiet
        self.returns = np.zeros(config.envs)  # of the games that are going on
        self.recent: deque[tuple[float, int, int]] = deque(maxlen=100)  # return, score, ending
        self.points = 0

    @contextmanager
    def opened(self, folder: Path) -> Iterator[None]:
        moves = self.clock.moves
        if any(folder.glob("events.*")):  # TensorBoard orders these by the second they began in
            time.sleep(1 - time.time() % 1)
        # Whatever was logged after the checkpoint is about to be logged again.
        self.writer = SummaryWriter(str(folder), purge_step=moves + 1 if moves else 0, flush_secs=5)
        if not moves:
            values = self.config.as_dict().items()
            rows = "".join(f"| {name} | {' '.join(as_typed(value))} |\n" for name, value in values)
            self.writer.add_text("settings", "| setting | value |\n|---|---|\n" + rows, 0)
            self.writer.add_custom_scalars(LAYOUT)
        silence: dict[str, Any] = {"disable": True} if self.quiet else {}
        self.bar = progress_bar(
            total=1.0,
            initial=self.clock.progress,
            bar_format="{percentage:3.0f}%|{bar}| {remaining} left{postfix}",
            smoothing=0.02,
            **silence,
        )
        self.timed_from = time.monotonic(), moves
        earlier, threading.excepthook = threading.excepthook, _quiet_on_full_disk
        try:
            with self.writer, self.bar:
                yield
        finally:
            threading.excepthook = earlier

    def show(self, status: str) -> None:
        self.bar.set_postfix_str(status)

    def due_writer(self) -> SummaryWriter | None:
        """The writer if it is time for a point on the curves. One per update would be too many."""
        return self.writer if int(self.clock.progress * LOG_POINTS) > self.points else None

    def count_games(self, outcome: Outcome) -> int:
        """Note the games that ended, and return how many did."""
        self.returns += outcome.rewards
        ended = np.flatnonzero(outcome.ended)
        if len(ended):
            facts = self.returns[ended], outcome.scores[ended], outcome.endings[ended]
            self.recent.extend(zip(*(fact.tolist() for fact in facts), strict=True))
            self.returns[ended] = 0
        return len(ended)

    def log_games(self) -> None:
        self.points = int(self.clock.progress * LOG_POINTS)
        (then, moves_then), now, moves = self.timed_from, time.monotonic(), self.clock.moves
        speed = (moves - moves_then) / max(now - then, 1e-3)
        self.timed_from = now, moves
        scalars = {"speed/moves_per_second": speed}
        status = f"{speed:,.0f} moves/s"
        if self.recent:
            returns, scores, endings = zip(*self.recent, strict=True)
            scalars["reward/total"], scalars["reward/mean_100"] = returns[-1], fmean(returns)
            scalars["score/mean_100"] = fmean(scores)
            for ending, name in ENDINGS.items():
                scalars[f"endings/{name}"] = endings.count(ending) / len(endings)
            status += f", score while exploring {fmean(scores):.1f}"
            if self.config.episodes:
                episode, epsilon = self.clock.counts["episodes"], self.agent.epsilon
                status = f"episode {episode}, reward {returns[-1]:.1f}, epsilon {epsilon:.2f}"
        self._log(scalars)
        self.bar.set_postfix_str(status, refresh=False)
        self.bar.update(self.clock.progress - getattr(self.bar, "n", 0))

    def log_validation(self, figures: dict[str, Any], last_board: Boards) -> None:
        scalars = {tag: figures[name] for name, tag in GREEDY.items() if figures[name] is not None}
        self._log(scalars | {"greedy/win_rate": figures["wins"] / figures["games"]})
        picture = board_picture(last_board, (400, 400))
        self.writer.add_image("greedy/last_frame", picture, self.clock.moves, dataformats="HWC")
        self.timed_from = time.monotonic(), self.clock.moves
        self.show("training")

    def _log(self, scalars: dict[str, float]) -> None:
        again = {IN_FRONT[tag]: value for tag, value in scalars.items() if tag in IN_FRONT}
        for tag, value in (scalars | again).items():
            self.writer.add_scalar(tag, value, self.clock.moves)

    def state_dict(self) -> dict[str, Any]:
        return {"returns": self.returns, "recent": list(self.recent), "points": self.points}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.returns, self.points = state["returns"], state["points"]
        self.recent.extend(state["recent"])


def _quiet_on_full_disk(failure: threading.ExceptHookArgs) -> None:
    """TensorBoard's thread hands its error to our next write, which reports it in one line."""
    if not isinstance(failure.exc_value, OSError):
        threading.__excepthook__(failure)
