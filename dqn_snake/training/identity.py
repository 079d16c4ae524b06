"""What a run learns from, to tell whether a stored run is still the one that a command asks for."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from dqn_snake import edits
from dqn_snake.inputs import Size
from dqn_snake.storage import probes
from dqn_snake.training.config import Config
from dqn_snake.training.mixes import MIXES
from dqn_snake.training.planning import Plan
from dqn_snake.training.validation import merit, trials
from q_network import NETWORKS, QNetwork

if TYPE_CHECKING:
    from dqn_snake.training.run import Parts

# These show, check or choose. What they chose is among the roots.
NOT_LEARNING = [
    f"dqn_snake.{name}" for name in ("viewer", "inputs", "game.checks", "learning.additions")
]
NOT_LEARNING += ["env_snake.SnakeEnv.snake_speed", "env_snake.SnakeEnv.render"]
NOT_LEARNING += ["dqn_agent.DQNAgent.__init__.defaults"]  # settings, which are compared by value
ONLY_NAMED = ("dqn_snake", "dqn_agent", "env_snake", "replay_buffer")  # by `build`


def describe(
    plan: Plan, parts: "Parts", build: Callable[..., Any], learn: Callable[..., Any]
) -> dict[str, Any]:
    """JSON data: digests of the code in use, and what the game does on some fixed positions."""
    config, (envs, agent, buffer, returns, _) = plan.config, parts
    game = type(envs), envs.observation._replace(inputs=()), envs.reward
    layers = dict.fromkeys(type(layer) for layer in agent.q_net.modules())
    learner = type(agent).__mro__, NETWORKS[config.network], list(layers), agent.loss
    sizes = config.board or MIXES[config.mix].sizes
    roots = learn, game, learner, type(buffer), type(returns), merit, trials(config), sizes
    unused = [] if QNetwork in layers else ["q_network.QNetwork"]  # though the agent names it
    about = config.observation, config.reward, _board(config), config.snake_env
    return {
        "used": edits.describe(*roots, skip=NOT_LEARNING + unused),
        "built": edits.describe(build, skip=ONLY_NAMED),
        "behaviour": probes.behaviour(*about),
    }


def released(config: Config) -> dict[str, Any]:
    """As much as is known of a run of format 1."""
    return {
        "behaviour": probes.released_behaviour(config.observation, config.reward, _board(config))
    }


def differences(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    parts = [part for part in ("used", "built") if part in old]
    names = [name for part in parts for name in edits.changes(old[part], new[part])]
    if not names and old.get("behaviour") and not probes.same(old["behaviour"], new["behaviour"]):
        return ["the states or the rewards"]
    return names


def _board(config: Config) -> Size:
    return config.board[0] if config.board else probes.RELEASED_BOARD
