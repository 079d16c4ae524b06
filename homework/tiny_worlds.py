"""Environments so small that their true Q-values can be worked out by hand.

To ask a question of your own, add a world to WORLDS.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from dqn_agent import DQNAgent
from replay_buffer import ReplayBuffer

GAMMA = 0.5
END = None
MOVES, RENEW_EVERY = 200, 10  # with an update after each move


class Door(NamedTuple):
    """One action in one room."""

    reward: float
    leads_to: int | None  # the number of a room, or the END of the game
    true_q: float  # only for the table: no agent sees it


World = list[tuple[Door, Door]]  # the left and the right door of each room; games start in room 0

WORLDS: dict[str, World] = {
    "one move": [(Door(1, END, true_q=1), Door(1, END, true_q=1))],
    "two doors": [(Door(1, END, true_q=1), Door(2, END, true_q=2))],
    "corridor": [
        (Door(0, 1, true_q=0.5), Door(0, 1, true_q=0.5)),
        (Door(1, END, true_q=1), Door(1, END, true_q=1)),
    ],
    "treadmill": [(Door(1, 0, true_q=2), Door(1, 0, true_q=2))],
}


def learn_world(world: World, kind: type[DQNAgent] = DQNAgent, **options: Any) -> np.ndarray:
    """Train an agent of this kind, and return its Q-values as (rooms, doors).

    The network is only a table, with one weight for each door, and starts at 0. So what it gets
    wrong is the fault of the learning, and not of the network.
    """
    table = nn.Linear(len(world), 2, bias=False)
    nn.init.zeros_(table.weight)
    options |= {"gamma": GAMMA, "lr": 0.1, "batch_size": 16, "epsilon_end": 1.0, "seed": 0}
    agent = kind(len(world), 2, "cpu", network=table, **options)
    buffer, states, room = ReplayBuffer(MOVES, seed=0), np.eye(len(world), dtype=np.float32), 0
    for move in range(1, MOVES + 1):
        action = agent.select_action(states[room])
        door = world[room][action]
        next_room = room if door.leads_to is None else door.leads_to  # a game ends where it is
        buffer.push(states[room], action, door.reward, states[next_room], door.leads_to is END)
        room = door.leads_to or 0
        agent.update(buffer, None)
        if move % RENEW_EVERY == 0:
            agent.update_target()
    with torch.no_grad():
        return table(torch.from_numpy(states)).numpy()
