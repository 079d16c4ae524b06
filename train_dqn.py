"""Train a DQN to play Snake. Run the same command again to continue an unfinished run."""

from dqn_snake.cli import run_script
from dqn_snake.training.command_line import launch
from dqn_snake.training.run import Run


def train(run: Run) -> None:
    """Deep Q-learning with experience replay. Every preset is this one loop."""
    config, clock, parts = run.config, run.clock, run.parts
    envs, agent, buffer, accumulator = parts.envs, parts.agent, parts.buffer, parts.accumulator

    while run.goes_on():
        warming_up = clock.counts[config.warmup_unit] < config.warmup

        # Act, step, store.
        choice = agent.select_actions(envs.states, envs.safe_moves, force_random=warming_up)
        outcome = envs.step(choice.actions)
        agent.actor.forget(outcome.ended)
        buffer.extend(accumulator.add(choice, outcome))

        # Learn.
        loss = None
        if not warming_up:
            agent.set_lr(config.lr * (1 - (1 - config.lr_final) * clock.progress))
            loss = agent.update(buffer, run.monitor.due_writer(), clock.moves + len(envs))
        run.count(outcome, updated=loss is not None)

        # Sync.
        if clock.is_due(config.target_sync, config.target_sync_unit):
            agent.update_target()


def main() -> None:
    run_script(lambda: launch(train))


if __name__ == "__main__":
    main()
