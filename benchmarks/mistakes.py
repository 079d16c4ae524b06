"""Plant mistakes in `--preset lab`, and count how often the diagnosis names them.

python benchmarks/mistakes.py [NAME ...]
"""

import contextlib
import sys
import tempfile
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import numpy as np

from dqn_agent import ALGORITHMS, DQNAgent
from snake_observations import OBSERVATIONS, Observation, ten
from snake_rewards import REWARDS, plain
from train_dqn import train

SEEDS = (0, 1, 2)


class NeverDone(DQNAgent):
    def learning_target(self, batch: Any) -> Any:
        return batch.reward + 1.05 * self.next_value(batch)


class Unsynced(DQNAgent):
    def update_target(self) -> None:
        pass


class Broadcast(DQNAgent):
    def losses(self, batch: Any, q: Any, q_taken: Any, target: Any) -> Any:
        return (q_taken[:, None] - target).square().mean(dim=1)


class ArgmaxTarget(DQNAgent):
    def next_value(self, batch: Any) -> Any:
        return self.q_values(self.target_q_net, batch, "next_state").argmax(dim=-1).float()


class BestActionLoss(DQNAgent):
    def losses(self, batch: Any, q: Any, q_taken: Any, target: Any) -> Any:
        return super().losses(batch, q, q.amax(dim=-1), target)


def edges(ten: np.ndarray, boards: Any) -> np.ndarray:
    x, y = boards.head.T
    danger = [x == 0, x == boards.width - 1, y == 0, y == boards.height - 1]
    return np.column_stack([*danger, ten[:, 3:]]).astype(np.float32)


def food_place(ten: np.ndarray, boards: Any) -> np.ndarray:
    place = boards.food / 8
    return np.column_stack([ten[:, :3], place, ten[:, 6:]]).astype(np.float32)


def reversed_hint(boards: Any, move: Any) -> np.ndarray:
    away = move.distance_after - move.distance_before
    return plain(boards, move) + 0.5 * np.where(move.ate | move.died, 0, away)


def state(change: Any) -> Observation:
    return Observation(lambda boards: change(ten(boards), boards))


ALGORITHMS |= {"never-done": NeverDone, "unsynced": Unsynced, "broadcast": Broadcast}
ALGORITHMS |= {"argmax-target": ArgmaxTarget, "best-action-loss": BestActionLoss}
REWARDS["harsh"] = lambda boards, move: move.ate - 1000.0 * move.died
OBSERVATIONS |= {"edges": state(edges), "food-place": state(food_place)}
REWARDS["reversed-hint"] = reversed_hint
REWARDS["for-dying"] = lambda boards, move: move.ate + 4.0 * move.won + 4.0 * move.died
OBSERVATIONS["no-heading"] = state(lambda ten, boards: ten[:, :6])
REWARDS["for-living"] = lambda boards, move: plain(boards, move) + 0.5
REWARDS["no-food"] = lambda boards, move: -4.0 * move.died
REWARDS["costly-moves"] = lambda boards, move: plain(boards, move) - 2.0 * ~move.died
OBSERVATIONS["no-danger"] = state(lambda ten, boards: ten[:, 3:])
OBSERVATIONS["no-food"] = state(lambda ten, boards: ten[:, [0, 1, 2, 6, 7, 8, 9]])
OBSERVATIONS["in-pixels"] = state(lambda ten, boards: np.hstack([ten, 20 * boards.head]))
OBSERVATIONS["rounded"] = state(lambda ten, boards: np.hstack([ten, boards.food // 8]))

# Each mistake, with the checks that would name it rightly.
MISTAKES: dict[str, tuple[dict[str, Any], str]] = {
    "a reward for living": ({"reward": "for-living"}, "circles"),
    "no reward for food": ({"reward": "no-food"}, "food_does_not_pay"),
    "moves that cost more than death": ({"reward": "costly-moves"}, "dying_pays"),
    "no danger in the state": ({"observation": "no-danger"}, "blind_to_danger"),
    "no food in the state": ({"observation": "no-food"}, "blind_to_food"),
    "an input in pixels": ({"observation": "in-pixels"}, "large_input"),
    "an input divided with //": ({"observation": "rounded"}, "constant_input"),
    "a target that grows": ({"algorithm": "never-done"}, "runs_away"),
    "a learning rate of 1": ({"lr": 1.0}, "ignores_the_state runs_away"),
    "a short run": ({"steps": 8000}, "stopped_too_soon"),
    "no exploration": ({"epsilon_start": 0, "epsilon_end": 0}, "never_explored"),
    "only exploration": ({"epsilon_end": 1.0}, "never_stopped_exploring"),
    "a reversed hint": ({"reward": "reversed-hint"}, "points_away"),
    "a reward for dying": ({"reward": "for-dying"}, "dying_pays"),
    "no heading in the state": ({"observation": "no-heading"}, "blind_to_danger"),
    "a learning rate of 1e-6": ({"lr": 1e-6}, "does_not_fit"),
    "a target network that is never renewed": ({"algorithm": "unsynced"}, "values_do_not_travel"),
    "a loss that broadcasts": ({"algorithm": "broadcast"}, "does_not_fit"),
    "a death that dwarfs the food": ({"reward": "harsh"}, "food_does_not_pay"),
    "a danger that ignores the body": ({"observation": "edges"}, "blind_to_danger"),
    "the food's place, not its direction": ({"observation": "food-place"}, "blind_to_food"),
    "gamma 0": ({"gamma": 0.0}, "cannot_look_ahead"),
    "argmax in the target": ({"algorithm": "argmax-target"}, "values_do_not_travel runs_away"),
    "a loss on the best action": ({"algorithm": "best-action-loss"}, "does_not_fit"),
}
HEALTHY = ("lab", "rainbow")


def findings(preset: str, seed: int, **settings: Any) -> list[str]:
    return list(train(preset, seed=seed, quiet=True, copy=False, **settings).why)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in sys.argv[1:] or [*MISTAKES, *HEALTHY]:
            settings, right = MISTAKES.get(name, ({}, ""))
            found = [findings("lab" if right else name, seed, **settings) for seed in SEEDS]
            named = sum(
                bool(set(each) & set(right.split())) if right else not each for each in found
            )
            print(f"{name}: {named} of {len(SEEDS)} right; {found}", flush=True)
