"""The loop that trains the parts of write_dqn.py on Snake. There is nothing to write here."""

import copy
from typing import Any

import numpy as np
import torch

from env_snake import SnakeEnv
from given import Batch, Step, Transition
from q_network import QNetwork

BOARD, REWARD = (8, 8), "plain"
MOVES, EXPLORING_MOVES = 8000, 6000  # epsilon falls while it explores
GAMMA, N_STEPS, BATCH_SIZE, LEARNING_RATE = 0.9, 3, 128, 5e-3
UPDATE_EVERY, RENEW_EVERY = 16, 400  # moves


def train_on_snake(yours: Any, seed: int = 0) -> QNetwork:
    """`yours` holds your functions, as the module write_dqn does."""
    rng, env = np.random.default_rng(seed), SnakeEnv(board=BOARD, reward=REWARD, seed=seed)
    q_net = QNetwork(hidden_dim=64)
    target_net = copy.deepcopy(q_net)
    optimizer = torch.optim.Adam(q_net.parameters(), LEARNING_RATE)
    buffer = yours.Buffer(MOVES)
    latest: list[Step] = []  # the moves that have not been stored yet

    def look() -> np.ndarray:
        return np.asarray(yours.make_state(*position(env)), np.float32)

    state = look()
    for move in range(1, MOVES + 1):
        # Choose a move.
        with torch.no_grad():
            q_values = q_net(torch.from_numpy(state)).numpy()
        action = yours.choose_action(q_values, max(0.02, 1 - move / EXPLORING_MOVES), rng)

        # Store earlier moves. What follows a random move says nothing about how good they were,
        # so their sums stop here.
        while latest and (len(latest) == N_STEPS or action != q_values.argmax()):
            buffer.push(yours.n_step_transition(latest.copy(), GAMMA))
            latest.pop(0)

        # Make the move.
        _, reward, is_over, info = env.step(action)
        latest.append(Step(state, action, reward, look(), info["ending"]))
        if is_over:
            env.reset()
        state = look() if is_over else latest[-1].next_state

        # Learn from a batch of stored transitions.
        if move % UPDATE_EVERY == 0 and len(buffer) >= BATCH_SIZE:
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - move / MOVES)
            batch = stack(buffer.sample(BATCH_SIZE, rng))
            targets = yours.double_target(batch, q_net, target_net, GAMMA)
            yours.update_network(batch, targets, q_net, optimizer)
        if move % RENEW_EVERY == 0:
            target_net.load_state_dict(q_net.state_dict())
    return q_net


def position(env: SnakeEnv) -> tuple[Any, ...]:
    """The arguments of `make_state`."""
    *snake, food = [(cell["x"], cell["y"]) for cell in (*env.snake, env.food)]
    return snake, food, env.direction, env.map_width, env.map_height


def stack(transitions: list[Transition]) -> Batch:
    columns = zip(*transitions, strict=True)
    batch = Batch(*(torch.from_numpy(np.array(column, np.float32)) for column in columns))
    return batch._replace(action=batch.action.long())
