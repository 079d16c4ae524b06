"""The base of every addition."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # an addition is mixed into a DQNAgent, so it has all of that class's members
    from dqn_agent import DQNAgent as Addition
else:

    class Addition:
        """Overrides a method or two of DQNAgent. Its class attributes are the agent's options."""


__all__ = ["Addition"]
