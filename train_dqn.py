"""Train a DQN to play Snake. Run the same command again to continue an unfinished run."""

import dqn_snake.startup  # noqa: F401

# isort: split
from pathlib import Path
from typing import Any

from dqn_agent import ALGORITHMS, DQNAgent
from dqn_snake.cli import run_script
from dqn_snake.isolation import Stopped, own_torch
from dqn_snake.learning.exploration import Exploration
from dqn_snake.learning.optimisers import OPTIMISERS
from dqn_snake.learning.recurrent import Sequences
from dqn_snake.learning.replay import REPLAYS
from dqn_snake.learning.returns import RETURNS
from dqn_snake.training import terminal
from dqn_snake.training.config import Config
from dqn_snake.training.folder import Result, load_run
from dqn_snake.training.opening import describe_code, make_request, open_run
from dqn_snake.training.planning import Plan, make_plan
from dqn_snake.training.run import Parts, Run
from dqn_snake.tutorial_envs import make_envs

__all__ = ["load_run", "train"]


def build(plan: Plan) -> Parts:
    """The game, the agent and its memory. dqn_snake/training/presets.py has the settings."""
    config = plan.config
    envs = make_envs(
        [size for size, _ in plan.first],
        config.observation,
        config.reward,
        snake_env=config.snake_env,
        rules=[rules for _, rules in plan.first],
        later=plan.later,
        seed=config.seed,
        max_moves=config.max_moves,
        late_starts=config.late_starts,
    )
    algorithm = ALGORITHMS[config.algorithm]
    agent = algorithm(
        plan.architecture.state_dim,
        plan.architecture.action_dim,
        plan.device,
        network=plan.architecture.build(),
        envs=config.envs,
        seed=plan.exploration_seed,
        **plan.settings_for(algorithm, DQNAgent, Exploration, OPTIMISERS[config.optimiser]),
    )
    replay, kind = REPLAYS[config.replay], RETURNS[config.returns]
    buffer = replay(plan.capacity, seed=plan.sampling_seed, **plan.settings_for(replay))
    returns = kind(gamma=config.gamma, **plan.settings_for(kind))
    agent.keep_values |= returns.needs_values
    if agent.actor.recurrent:
        return Parts(envs, agent, buffer, Sequences(returns, config.sequence_length))
    return Parts(envs, agent, buffer, returns)


def learn(run: Run) -> None:
    """Deep Q-learning with experience replay. Every preset is this one loop."""
    config, plan, clock = run.config, run.plan, run.clock
    envs, agent, buffer, returns = run.parts
    pushes = plan.pushes

    while not run.over:
        # Choose a move on every board, and make it.
        warming_up = clock.counts[config.warmup_unit] < config.warmup
        moves = agent.select_actions(envs.states, envs.safe_moves, force_random=warming_up)
        if plan.later and clock.progress >= config.begin_small:
            envs.move_on()  # to the larger boards, or to the level
        outcome = envs.step(moves.action)
        agent.actor.forget(outcome.ended)
        moves = moves._replace(
            reward=outcome.rewards,
            next_state=outcome.next_states,
            done=outcome.dones,
            ended=outcome.ended,
        )

        # Store the transitions: one by one as the tutorial does, or all at once.
        if pushes:
            for state, action, reward, next_state, done in zip(*moves[:5], strict=True):
                buffer.push(state, action, reward, next_state, done)
        elif transitions := returns.add(moves):
            buffer.extend(transitions)

        # Learn from batches of stored transitions.
        updates = 0
        if not warming_up:
            buffer.progress = clock.progress
            if config.lr_final < 1:
                agent.lr = config.lr * (1 - (1 - config.lr_final) * clock.progress)
            for _ in range(config.updates):
                writer = None if updates else run.writer
                updates += agent.update(buffer, writer, clock.moves + len(envs)) is not None
        run.count(outcome, updates)
        if clock.is_due(config.target_sync, config.target_sync_unit):
            agent.update_target()
            if agent.averaging:
                agent.update_average()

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
        if not resume:
            plan.check_given(settings)
        parts = build(plan)
        with open_run(request, plan, parts, describe_code(plan, parts, build, learn)) as run:
            learn(run)
            result = Result(request.folder.path)
    return result


def identify(config: Config) -> dict[str, str]:
    """What a run with these settings would learn from, to tell whether that has been edited."""
    with own_torch(config.seed):
        plan = make_plan(config, "cpu")
        return describe_code(plan, build(plan), build, learn)


def train_from_command_line() -> int:
    arguments = terminal.parse_arguments()
    try:
        terminal.suggest_next(train(**arguments))
    except Stopped as stop:
        terminal.suggest_going_on(stop.folder)
        return 128 + stop.signal
    return 0


def main() -> None:
    run_script(train_from_command_line)


if __name__ == "__main__":
    main()
