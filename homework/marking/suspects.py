"""Agents with planted bugs, and the evidence that they leave."""

from typing import Annotated, Any

import numpy as np
from torch import Tensor

from dqn_agent import ALGORITHMS, DQNAgent
from dqn_snake.progress import progress_bar
from dqn_snake.sweep.output import aligned
from marking.diagnosis import CASES, planted
from replay_buffer import Transitions
from sweep_dqn import compare
from tiny_worlds import World, learn_world
from train_dqn import train

CURVES = ["greedy/score", "score/mean_100", "q_value/max", "loss"]
SETTINGS: dict[str, Any] = {"copy": False, "quiet": True}


class Suspect(DQNAgent):
    """The project's agent, with one bug."""

    def __init__(
        self,
        *arguments: Any,
        student: Annotated[str, "The name that draws the bugs."] = "",
        case: Annotated[str, "Which of that student's agents this is."] = "A",
        **options: Any,
    ) -> None:
        super().__init__(*arguments, **options)
        self._bug = planted(student)[case]

    def select_actions(self, states: np.ndarray, *arguments: Any, **options: Any) -> Transitions:
        moves = super().select_actions(states, *arguments, **options)
        if self._bug == "no-exploration":
            return moves._replace(action=self.actor.q_values(states).argmax(axis=1))
        return moves

    def learning_target(self, batch: Transitions) -> Tensor:
        if self._bug == "no-discount":
            batch = batch._replace(steps=0 * batch.done)
        if self._bug == "no-done":
            batch = batch._replace(done=0 * batch.done)
        if self._bug == "same-state":
            batch = batch._replace(next_state=batch.state)
        return super().learning_target(batch)

    def losses(self, batch: Transitions, q: Tensor, q_taken: Tensor, target: Tensor) -> Tensor:
        if self._bug == "broadcast":
            return (q_taken[:, None] - target).square()
        return super().losses(batch, q, q_taken, target)

    def update_target(self) -> None:
        if self._bug != "stale-target":
            super().update_target()


def table(student: str, worlds: dict[str, World]) -> str:
    """The Q-values that each agent learns in each tiny world, beside the true ones."""
    lines = [["world", "room", "door", "true Q", "healthy", *CASES]]
    for name, world in worlds.items():
        learned = [learn_world(world)]
        learned += [learn_world(world, Suspect, student=student, case=case) for case in CASES]
        for room, doors in enumerate(world):
            for action, side in enumerate(("left", "right")):
                values = doors[action].true_q, *(q[room, action] for q in learned)
                lines.append([name, str(room), side, *(f"{value:z.1f}" for value in values)])
    return aligned(lines)


def curves(student: str) -> Any:
    """One run of `--preset lab` for each agent."""
    ALGORITHMS["suspect"] = Suspect
    agents: dict[str, dict[str, Any]] = {"healthy": {}}
    agents |= {case: {"algorithm": "suspect", "student": student, "case": case} for case in CASES}
    runs = {
        label: train("lab", name=f"homework-bugs-{label}", **SETTINGS, **settings)
        for label, settings in progress_bar(iterable=agents.items(), desc="Training on Snake")
    }
    return compare(runs, CURVES, log="loss")
