"""Running a network on a batch of games, for training, evaluation and the window alike."""

import numpy as np
import torch
from torch import nn

from q_network import RecurrentQNetwork


class Actor:
    """A network, and what it remembers of each game. Only recurrent networks remember anything."""

    def __init__(self, network: nn.Module, games: int = 1) -> None:
        self.network = network
        self.device = next(network.parameters()).device
        self.recurrent = isinstance(network, RecurrentQNetwork)
        width = network.memory_dim if isinstance(network, RecurrentQNetwork) else 0
        self.memory = np.zeros((games, width), np.float32)

    def q_values(self, states: np.ndarray) -> np.ndarray:
        """(games, ...) -> (games, actions). Call it once per move: it advances the memory."""
        with torch.inference_mode():
            inputs = torch.from_numpy(states).to(self.device)
            if not self.recurrent:
                return self.network(inputs).cpu().numpy()
            q, memory = self.network(inputs[:, None], torch.from_numpy(self.memory).to(self.device))
            self.memory = memory.cpu().numpy()
            return q[:, 0].cpu().numpy()

    def forget(self, ended: np.ndarray | bool = True) -> None:
        """Clear the memory of the games that ended, or of all."""
        if self.recurrent:
            self.memory = np.where(np.reshape(ended, (-1, 1)), np.float32(0), self.memory)
