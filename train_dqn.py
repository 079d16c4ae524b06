"""Train a DQN to play Snake. Run the same command again to continue an unfinished run."""

import dqn_snake.startup  # noqa: F401

# isort: split
from pathlib import Path
from typing import Any

from dqn_agent import DQNAgent
from dqn_snake.cli import run_script
from dqn_snake.learning.exploratory import ExploratoryBuffer
from dqn_snake.learning.prioritized import PrioritizedBuffer
from dqn_snake.learning.returns import NStepReturns
from dqn_snake.learning.sequences import Sequences
from dqn_snake.training import identity, report
from dqn_snake.training.clock import Clock
from dqn_snake.training.command_line import parse_arguments
from dqn_snake.training.config import Config
from dqn_snake.training.isolation import Stopped, own_torch
from dqn_snake.training.opening import open_run
from dqn_snake.training.planning import Plan, make_plan
from dqn_snake.training.request import make_request
from dqn_snake.training.result import Result, load_run
from dqn_snake.training.run import Parts, Run
from dqn_snake.tutorial_envs import make_envs
from replay_buffer import ReplayBuffer

__all__ = ["load_run", "train"]


def build(plan: Plan) -> Parts:
    """The game, the agent and its memory. dqn_snake/training/presets.py has the settings."""
    config, clock = plan.config, Clock(plan.config)
    envs = make_envs(
        plan.boards,
        config.observation,
        config.reward,
        seed=config.seed,
        max_moves=config.max_moves,
        late_starts=config.late_starts,
        snake_env=config.snake_env,
    )
    agent = DQNAgent(
        plan.architecture.state_dim,
        plan.architecture.action_dim,
        plan.device,
        config.gamma,
        config.lr,
        config.batch_size,
        config.epsilon_start,
        config.epsilon_end,
        config.epsilon_decay,
        network=plan.architecture.build(),
        loss=config.loss,
        envs=config.envs,
        seed=plan.exploration_seed,
        **config.additions(),
    )
    buffer = ReplayBuffer(plan.capacity, seed=plan.sampling_seed)
    if config.replay == "exploratory":
        buffer = ExploratoryBuffer(plan.capacity, config.greedy_weight, seed=plan.sampling_seed)
    if config.replay == "prioritized":
        buffer = PrioritizedBuffer(
            plan.capacity, seed=plan.sampling_seed, progress=lambda: clock.progress
        )
    returns: NStepReturns | Sequences = NStepReturns(config.n_steps, config.gamma, config.cut)
    if agent.actor.recurrent:
        returns = Sequences(config.sequence_length, config.n_steps, config.gamma, config.cut)
    return Parts(envs, agent, buffer, returns, clock)


def learn(run: Run) -> None:
    """Deep Q-learning with experience replay. Every preset is this one loop."""
    config = run.config
    envs, agent, buffer, returns, clock = run.parts

    while not run.over:
        # Choose a move on every board, and make it.
        warming_up = clock.counts[config.warmup_unit] < config.warmup
        states = envs.states
        choice = agent.select_actions(states, envs.safe_moves, force_random=warming_up)
        outcome = envs.step(choice.actions)
        agent.actor.forget(outcome.ended)

        # Store the transitions. With --n-steps 1 they pass through `returns` as they are.
        transitions = {
            "state": states,
            "action": choice.actions,
            "reward": outcome.rewards,
            "next_state": outcome.next_states,
            "done": outcome.dones,
            "ended": outcome.ended,
        }
        buffer.extend(returns.add(transitions | choice.notes))

        # Learn from batches of stored transitions.
        updates = 0
        if not warming_up:
            agent.set_lr(config.lr * (1 - (1 - config.lr_final) * clock.progress))
            for _ in range(config.updates):
                writer = None if updates else run.writer
                updates += agent.update(buffer, writer, clock.moves + len(envs)) is not None
        run.count(outcome, updates)
        if clock.is_due(config.target_sync, config.target_sync_unit):
            agent.update_target()

        # Play greedy games and keep the best model; write a checkpoint.
        run.evaluate_if_due()
        run.save_if_due()


def train(
    preset: str | None = None,
    *,
    name: str | None = None,
    resume: str | None = None,
    init: str | Path | None = None,
    device: str = "auto",
    watch: bool = False,
    copy: bool = True,
    quiet: bool = False,
    **settings: Any,
) -> Result:
    """Do what the command line does: `train("tutorial", name="mine", steps=20_000, gamma=0.9)`.

    Ctrl-C or a notebook's stop button saves the run and raises KeyboardInterrupt.
    """
    request = make_request(preset, settings, name, resume, init, copy, watch, quiet)
    with own_torch(request.config.seed):
        plan = make_plan(request.config, device)
        parts = build(plan)
        with open_run(request, plan, parts, identity.describe(plan, parts, build, learn)) as run:
            learn(run)
    return Result(request.folder.path)


def identify(config: Config) -> dict[str, Any]:
    """What a run with these settings would learn from, to tell whether that has been edited."""
    with own_torch(config.seed):
        plan = make_plan(config, "cpu")
        return identity.describe(plan, build(plan), build, learn)


def train_from_command_line() -> int:
    arguments = parse_arguments()
    try:
        report.suggest_next(train(**arguments))
    except Stopped as stop:
        report.suggest_going_on(stop.folder)
        return 128 + stop.signal
    return 0


def main() -> None:
    run_script(train_from_command_line)


if __name__ == "__main__":
    main()
