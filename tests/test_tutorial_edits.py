"""The edits that a reader of the tutorial makes first, each in a copy of the project."""

import json
import subprocess
import sys

import pytest
from helpers import ROOT, copy_project, same_weights

from dqn_evaluation import play_games
from env_snake import SnakeEnv
from train_dqn import train

SHORT = {"steps": 260, "warmup": 70, "warmup_unit": "moves", "board": "8x8", "evaluations": 1}
SHORT |= {"eval_games": 2, "eval_moves": 50}
# It trains twice, once with a stop, then evaluates and plays, all with the copy's code.
PROGRAM = """
import contextlib, json, sys
sys.path[:0] = sys.argv[1:3]
import env_snake, train_dqn
from dqn_evaluation import play_games
from helpers import interrupted_at, same_weights, succeed

settings = json.loads(sys.argv[3])
with interrupted_at(150), contextlib.suppress(KeyboardInterrupt):
    train_dqn.train("tutorial", name="parts", **settings)
train_dqn.train(resume="parts")
result = train_dqn.train("tutorial", name="edited", **settings)
assert same_weights("runs/parts", "runs/edited")

(game,) = play_games(result.model, (8, 8), 1, record=True)
env, choose = env_snake.SnakeEnv(board=(8, 8)), result.model.player()
state = env.reset(snake=game.record.snake, food=game.record.foods[0])
for heading in game.record.headings:
    state, reward, *_ = env.step(choose(state))
    assert env.direction == heading
    if env.score:
        break
played = succeed("play", "--model edited --seed 0 --gif game.gif")
assert f"after {game.moves:,} moves" in played, played
print(json.dumps([len(state), result.config.hidden[0], result.config.gamma, result.config.lr]))
"""
STEP = "        return self._get_state(), reward, self.done, info"
RESET = "        self.batch.reset(seed, snake=snake, food=food)"
STATE = "return self.batch.states[0].copy()"
HUNGER = [  # a state that depends on something that the reader keeps on the environment
    (RESET, "        self.hunger = 0\n" + RESET),
    (STEP, "        self.hunger += 1\n" + STEP),
    (STATE, "return np.append(self.batch.states[0], [self.hunger / 9, self.food['x'] / 8])"),
]


@pytest.mark.parametrize(
    ("file", "edits", "facts"),
    [
        ("env_snake.py", [(STEP, "        reward -= 5\n" + STEP)], [10, 128, 0.99, 1e-3]),
        ("env_snake.py", HUNGER, [12, 128, 0.99, 1e-3]),
        ("q_network.py", [("hidden_dim: int = 128", "hidden_dim: int = 24")], [10, 24, 0.99, 1e-3]),
        (
            "dqn_agent.py",
            [
                ("Gamma = 0.99", "Gamma = 0.5"),
                ("Rate = 1e-3", "Rate = 5e-3"),
            ],
            [10, 128, 0.5, 5e-3],
        ),
    ],
    ids=["reward", "state", "hidden_dim", "gamma and lr"],
)
def test_an_edit_changes_what_is_learned(file, edits, facts, tmp_path):
    train("tutorial", name="edited", **SHORT)
    path = copy_project(tmp_path / "project") / file
    for old, new in edits:
        assert path.read_text("utf-8").count(old) == 1
        path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    command = [sys.executable, "-c", PROGRAM, path.parent, ROOT / "tests", json.dumps(SHORT)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1]) == facts
    assert "Starting anew" in done.stdout and "Continuing 'parts' from 150" in done.stdout
    if facts[:2] == [10, 128]:
        assert not same_weights("runs/edited", "runs/edited-old1")


def test_a_rule_in_step_also_ends_the_games_of_an_evaluation(monkeypatch):
    step = SnakeEnv.step

    def poisoned(self, action):
        state, reward, _, info = step(self, action)
        if self.snake[0]["x"] >= 2 and not self.done:
            self.done, reward = True, -10.0
        return state, reward, self.done, info

    monkeypatch.setattr(SnakeEnv, "step", poisoned)
    games = play_games(train("tutorial", **SHORT).model, (12, 12), 8)
    assert {(game.ending, game.moves) for game in games} == {("rule", 1)}
