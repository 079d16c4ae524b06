"""What a run learns from, to tell whether a stored run is still the one that a command asks for."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from dqn_snake import edits
from dqn_snake.training.mixes import MIXES
from dqn_snake.training.planning import Plan
from dqn_snake.training.validation import merit, trials
from q_network import NETWORKS, QNetwork

if TYPE_CHECKING:
    from dqn_snake.training.run import Parts

# These show, check or choose. What they chose is among the roots.
NOT_LEARNING = [f"dqn_snake.{name}" for name in ("inputs", "game.checks", "learning.additions")]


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
    unused = [] if QNetwork in layers else ["QNetwork"]  # though the agent names it
    built = edits.describe(build, skip=["dqn_snake", "dqn_agent", "env_snake", "replay_buffer"])
    return built | edits.describe(*roots, skip=NOT_LEARNING + unused)
