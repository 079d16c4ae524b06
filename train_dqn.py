"""Train a DQN to play Snake. Run the same command again to continue an unfinished run."""

import dqn_snake.startup  # noqa: F401

# isort: split
from pathlib import Path
from typing import Any

from dqn_agent import ALGORITHMS, DQNAgent
from dqn_snake.cli import run_script
from dqn_snake.learning.exploration import Exploration
from dqn_snake.learning.optimisers import OPTIMISERS
from dqn_snake.learning.recurrent import Sequences
from dqn_snake.learning.replay import REPLAYS
from dqn_snake.learning.returns import RETURNS
from dqn_snake.training import terminal
from dqn_snake.training.arguments import TrainArguments, read_arguments
from dqn_snake.training.folder import Result, load_run
from dqn_snake.training.isolation import Stopped, own_torch
from dqn_snake.training.opening import open_run
from dqn_snake.training.planning import RunSetup, make_setup
from dqn_snake.training.run import GameAndLearner, Run
from dqn_snake.tutorial_envs import SnakeEnvBatch, make_envs

__all__ = ["load_run", "train"]


def build(setup: RunSetup) -> GameAndLearner:
    """The game, the agent and its memory. dqn_snake/training/presets.py has the settings."""
    config = setup.config
    envs = make_envs(
        [size for size, _ in setup.first],
        config.observation,
        config.reward,
        snake_env=config.snake_env,
        rules=[rules for _, rules in setup.first],
        later=setup.later,
        seed=config.seed,
        max_moves=config.max_moves,
        late_starts=config.late_starts,
    )
    algorithm = ALGORITHMS[config.algorithm]
    agent = algorithm(
        setup.architecture.state_dim,
        setup.architecture.action_dim,
        setup.device,
        network=setup.architecture.build(),
        envs=config.envs,
        seed=setup.exploration_seed,
        **setup.settings_for(algorithm, DQNAgent, Exploration, OPTIMISERS[config.optimiser]),
    )
    replay, kind = REPLAYS[config.replay], RETURNS[config.returns]
    buffer = replay(setup.capacity, seed=setup.sampling_seed, **setup.settings_for(replay))
    returns = kind(gamma=config.gamma, **setup.settings_for(kind))
    agent.keep_values |= returns.needs_values
    if agent.actor.recurrent:
        return GameAndLearner(envs, agent, buffer, Sequences(returns, config.sequence_length))
    return GameAndLearner(envs, agent, buffer, returns)


def learn_as_the_tutorial(run: Run) -> None:
    """Deep Q-learning with experience replay, on one `SnakeEnv`: `--preset tutorial`."""
    games, agent, buffer, _ = run.parts
    assert isinstance(games, SnakeEnvBatch)
    (env,) = games.envs

    while not run.over:
        state, warming_up = games.states[0], run.warming_up
        action = agent.select_action(state, force_random=warming_up)
        next_state, reward, done, info = env.step(action)
        buffer.push(state, action, reward, next_state, done and not info.get("truncated"))
        loss = None if warming_up else agent.update(buffer, run.writer, run.clock.moves + 1)

        # This calls env.reset() once the game is over.
        outcome = games.restart_ended(games.outcome_of([(next_state, reward, done, info)]))
        run.count(outcome, updates=loss is not None)
        if run.is_time_for_target:
            agent.update_target()
        run.evaluate_if_due()
        run.save_if_due()


def learn(run: Run) -> None:
    """The same for many boards at once, and with any addition to DQN: every other run."""
    config, clock = run.config, run.clock
    envs, agent, buffer, returns = run.parts

    while not run.over:
        # Choose a move on every board, and make it.
        warming_up = run.warming_up
        moves = agent.select_actions(envs.states, envs.safe_moves, force_random=warming_up)
        if run.setup.later and clock.progress >= config.begin_small:
            envs.move_on()  # to the larger boards, or to the level
        outcome = envs.step(moves.action)
        agent.actor.forget(outcome.ended)

        # Store the transitions.
        moves = moves._replace(
            reward=outcome.rewards,
            next_state=outcome.next_states,
            done=outcome.dones,
            ended=outcome.ended,
        )
        if transitions := returns.add(moves):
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
        if run.is_time_for_target:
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
    """Train with the command line's settings: `train("tutorial", steps=20_000, gamma=0.9)`.

    It always trains, and only `resume=` continues a run. Ctrl-C or a notebook's stop button saves
    the run and raises KeyboardInterrupt.
    """
    settings |= {"device": device, "watch": watch, "copy": copy, "quiet": quiet}
    return carry_out(read_arguments(preset, name=name, resume=resume, init=init, **settings))


def carry_out(arguments: TrainArguments) -> Result:
    with own_torch(arguments.config.seed):
        setup = make_setup(arguments.config, arguments.device)
        if not arguments.resume:
            setup.check_given(arguments.given)
        with open_run(arguments, setup, build(setup)) as run:
            if setup.is_tutorial:
                learn_as_the_tutorial(run)
            else:
                learn(run)
            result = Result(arguments.folder.path)
    return result


def train_from_command_line() -> int:
    flags = terminal.parse_arguments()
    try:
        result = carry_out(read_arguments(**flags, is_command=True))
        terminal.suggest_next(result, flags.get("walls"))
    except Stopped as stop:
        terminal.suggest_going_on(stop.folder)
        return 128 + stop.signal
    return 0


def main() -> None:
    run_script(train_from_command_line)


if __name__ == "__main__":
    main()
