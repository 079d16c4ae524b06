"""Which additions an agent gets, from its options and its network.

`DQNAgent(..., double=True)` becomes an instance of `class _(Double, DQNAgent)`. With no option and
a plain network it stays a plain `DQNAgent`.
"""

from typing import Any

from torch import nn

from dqn_snake.learning.advantage import AdvantageLearning
from dqn_snake.learning.averaging import Averaging
from dqn_snake.learning.base import Addition
from dqn_snake.learning.double import Double
from dqn_snake.learning.exploration import LinearEpsilon, ManyBoards, Softmax
from dqn_snake.learning.margin import Margin
from dqn_snake.learning.noisy import Noisy, NoisyLinear
from dqn_snake.learning.optimiser import Clipping, WeightDecay
from dqn_snake.learning.prioritized import Prioritized
from dqn_snake.learning.quantile import Quantile
from dqn_snake.learning.recurrent import Recurrent
from dqn_snake.learning.soft_target import SoftTarget
from dqn_snake.learning.towers import TowerShortcuts


def wanted(options: dict[str, Any], network: nn.Module) -> dict[type, Any]:
    """Whether each addition is on. Where two override one method, the earlier wraps the later."""
    return {
        Prioritized: options.get("prioritized"),
        Margin: options.get("margin"),
        AdvantageLearning: options.get("advantage_learning"),
        Quantile: hasattr(network, "quantiles"),
        Double: options.get("double"),
        Noisy: any(isinstance(layer, NoisyLinear) for layer in network.modules()),
        TowerShortcuts: hasattr(network, "best_q"),
        Recurrent: hasattr(network, "memory_dim"),
        Softmax: options.get("temperature"),
        ManyBoards: options.get("epsilon_spread") or options.get("safe_exploration"),
        LinearEpsilon: options.get("linear_epsilon"),
        Averaging: options.get("averaging"),
        SoftTarget: options.get("tau", 1) < 1,
        Clipping: options.get("max_grad_norm"),
        WeightDecay: options.get("weight_decay") or options.get("value_decay"),
    }


def mix_in(agent: Any, network: nn.Module) -> None:
    """Give the agent the class that its options and this network call for."""
    table = wanted(agent.additions, network)
    for name, value in agent.additions.items():
        if not any(name in getattr(addition, "__annotations__", ()) for addition in table):
            raise TypeError(f"DQNAgent has no option '{name}'")
        setattr(agent, name, value)
    plain = type(agent).__bases__[-1] if isinstance(agent, Addition) else type(agent)
    chosen = [addition for addition, is_on in table.items() if is_on]
    agent.__class__ = type(plain.__name__, (*chosen, plain), {}) if chosen else plain
