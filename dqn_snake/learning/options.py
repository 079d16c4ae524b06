"""The settings of `DQNAgent`: what each means, which values it takes and what it needs."""

import math
from types import SimpleNamespace
from typing import Annotated, Any

from dqn_snake.inputs import InputError, number
from dqn_snake.learning.exploration import FALLING, Exploration
from dqn_snake.learning.optimisers import OPTIMISERS
from dqn_snake.settings import Count, Needs, OneOf, Share, ZeroOrMore, settings_of, unmet

OPTIMISER = OneOf("optimiser", OPTIMISERS)
GAPS = Needs("--advantage-learning", lambda run: run.advantage_learning)
ONE_VALUE = Needs("a network without quantiles", lambda run: not hasattr(run.q_net, "quantiles"))

Gamma = Annotated[Share, "The discount for each move that a reward lies ahead."]
Rate = Annotated[float, number(1e-12, math.inf), "The first learning rate."]
BatchSize = Annotated[Count, "The transitions, or sequences, in one update."]
EpsilonStart = Annotated[Share, "The first chance of a random move."]
EpsilonEnd = Annotated[Share, "The chance that it falls to."]
EpsilonDecay = Annotated[Count, FALLING, "The moves over which it falls."]
Optimiser = Annotated[str, OPTIMISER, "What turns a gradient into a step."]
Double = Annotated[bool, "Use Double DQN."]
GapShare = Annotated[float, number(0, 0.99), "Lower a target by this share of its action's gap."]
GapLimit = Annotated[ZeroOrMore, GAPS, "A larger gap counts as this; 0 is no limit."]
StoredGap = Annotated[bool, GAPS, "Take the gap from when the move was chosen."]
Margin = Annotated[ZeroOrMore, "Hold fatal moves this far below the best safe move."]
GradNorm = Annotated[ZeroOrMore, "Shorten a longer gradient to this; 0 is off."]
Tau = Annotated[float, number(1e-9, 1), "The target network moves this share of the way."]
Averaging = Annotated[
    Share, "Save an average of the weights that moves by this share at each --target-sync."
]


def refuse_unused(agent: Any, kind: type, **options: Any) -> None:
    """For an agent that is built by hand, with an option that is unknown or would do nothing."""
    known = settings_of(kind) | settings_of(Exploration) | settings_of(agent.make_optimiser)
    defaults = {name: setting.default for name, setting in known.items()}
    facts = SimpleNamespace(**defaults | vars(agent) | options, q_net=agent.q_net)
    for name, value in options.items():
        if name not in known:
            raise TypeError(f"DQNAgent has no option '{name}'")
        if value != defaults[name] and (needs := unmet(known[name], facts)):
            raise InputError(f"{name} would do nothing; it needs {needs}")
