"""What a run shows while it trains: the progress bar and TensorBoard."""

import threading
import time
from collections import deque
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from dqn_snake.game.engine import ENDINGS, WIN, Boards
from dqn_snake.game.picture import board_picture
from dqn_snake.training.config import Config, as_typed
from dqn_snake.training.planning import Parts
from env_snake import Outcome

LOG_POINTS = 500  # per curve, however long the run
LAYOUT = {
    "1. Is it playing better?": {
        "Greedy score": ["Multiline", ["greedy/score"]],
        "Greedy win rate": ["Multiline", ["greedy/win_rate"]],
        "Score while exploring": ["Multiline", ["score/mean_100"]],
    },
    "2. Is the learning healthy?": {
        "Q-values": ["Multiline", ["q_value/.*"]],
        "Loss": ["Multiline", ["loss"]],
        "Epsilon": ["Multiline", ["epsilon"]],
    },
    "3. How do training games end?": {
        name: ["Multiline", [f"endings/{name}"]] for name in ENDINGS.values()
    },
}


class Monitor:
    def __init__(self, config: Config, parts: Parts) -> None:
        self.config, self.agent, self.clock = config, parts.agent, parts.clock
        self.returns = np.zeros(config.envs)  # of the games that are going on
        self.recent: deque[tuple[float, int, int]] = deque(maxlen=100)  # return, score, ending
        self.points = 0

    def open(self, folder: Path) -> None:
        moves = self.clock.moves
        threading.excepthook = _quiet_on_full_disk
        if any(folder.glob("events.*")):  # TensorBoard orders these by the second they began in
            time.sleep(1 - time.time() % 1)
        # Whatever was logged after the checkpoint is about to be logged again.
        self.writer = SummaryWriter(str(folder), purge_step=moves + 1 if moves else 0, flush_secs=5)
        if not moves:
            values = asdict(self.config).items()
            rows = "".join(f"| {name} | {' '.join(as_typed(value))} |\n" for name, value in values)
            self.writer.add_text("settings", "| setting | value |\n|---|---|\n" + rows, 0)
            self.writer.add_custom_scalars(LAYOUT)
        self.bar = tqdm(
            total=1.0,
            initial=self.clock.progress,
            bar_format="{percentage:3.0f}%|{bar}| {remaining} left{postfix}",
            smoothing=0.02,
            dynamic_ncols=True,
            leave=False,
            disable=None,  # no bar when the output is not a terminal
        )
        self.timed_from = time.monotonic(), moves

    def close(self) -> None:
        self.bar.close()
        self.writer.close()

    def due_writer(self) -> SummaryWriter | None:
        """The writer if it is time for a point on the curves. One per update would be too many."""
        return self.writer if int(self.clock.progress * LOG_POINTS) > self.points else None

    def count_games(self, outcome: Outcome) -> None:
        self.returns += outcome.rewards
        for i in np.flatnonzero(outcome.ended):
            game = float(self.returns[i]), int(outcome.scores[i]), int(outcome.endings[i])
            self.recent.append(game)
            self.returns[i] = 0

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
            status += f", score {fmean(scores):.1f}, wins {endings.count(WIN) / len(endings):.0%}"
            if self.config.episodes:
                status = (
                    f"episode {self.clock.counts['episodes']}, reward {returns[-1]:.1f}, "
                    f"epsilon {self.agent.epsilon:.2f}, {status}"
                )
        for tag, value in scalars.items():
            self.writer.add_scalar(tag, value, moves)
        self.bar.set_postfix_str(status, refresh=False)
        self.bar.update(self.clock.progress - getattr(self.bar, "n", 0))

    def log_validation(self, figures: dict[str, Any], last_board: Boards, is_best: bool) -> None:
        moves = self.clock.moves
        self.writer.add_scalar("greedy/score", figures["mean_score"], moves)
        self.writer.add_scalar("greedy/win_rate", figures["wins"] / figures["games"], moves)
        if figures["wins"]:
            self.writer.add_scalar("greedy/moves_to_win", figures["mean_steps_to_win"], moves)
        picture = board_picture(last_board, (400, 400))
        self.writer.add_image("greedy/last_frame", picture, moves, dataformats="HWC")
        tqdm.write(f"{moves:>12,} moves: {describe(figures)}{'  *best' * is_best}")
        self.timed_from = time.monotonic(), moves

    def state_dict(self) -> dict[str, Any]:
        return {"returns": self.returns, "recent": list(self.recent), "points": self.points}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.returns, self.points = state["returns"], state["points"]
        self.recent.extend(state["recent"])


def describe(figures: dict[str, Any]) -> str:
    """One validation in words."""
    text = "greedy score {mean_score:.1f} on {board}, {wins} of {games} won".format(**figures)
    if figures["wins"]:
        text += f" in {figures['mean_steps_to_win']:,.0f} moves"
    return text + (f", {figures['cut']} cut off by --eval-moves" if figures["cut"] else "")


def _quiet_on_full_disk(failure: threading.ExceptHookArgs) -> None:
    """TensorBoard's thread hands its error to our next write, which reports it in one line."""
    if not isinstance(failure.exc_value, OSError):
        threading.__excepthook__(failure)
