"""From the arguments of `train` to the run that is meant: its settings and its folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dqn_checkpoint import Model, find_model, load_model
from dqn_snake.inputs import TUTORIAL_BOARD, InputError
from dqn_snake.settings import flag
from dqn_snake.training.config import Config, all_settings, as_typed
from dqn_snake.training.folder import RunFolder, default_name, file_digest
from dqn_snake.training.presets import PRESETS, choose
from q_network import Architecture
from snake_observations import OBSERVATIONS

SWITCHES = ("copy", "watch", "quiet", "is_command", "device")


@dataclass(frozen=True)
class TrainArguments:
    config: Config
    folder: RunFolder
    resume: bool  # go on with what is in the folder, whatever has changed
    init: Model | None
    init_digest: str | None
    copy: bool = True  # to dqn_snake.pth
    watch: bool = False
    quiet: bool = False
    is_command: bool = False  # then the files hold all the code, and a run may be found done
    device: str = "auto"
    given: tuple[str, ...] = ()  # the settings that were named

    def check_init(self, architecture: Architecture) -> None:
        if not self.init:
            return
        own, observation = self.init.architecture, self.init.observation
        if (own, observation) != (architecture, self.config.observation):
            raise InputError(
                f"{self.init.name} does not fit this run: it has --network {own.kind} --hidden "
                f"{' '.join(as_typed(own.hidden))} --observation {observation} and states of "
                f"shape {own.state_shape}; use those, or leave out --preset"
            )


def read_arguments(
    preset: str | None = None,
    *,
    name: str | None = None,
    resume: str | None = None,
    init: str | Path | None = None,
    **settings: Any,
) -> TrainArguments:
    switches = {each: settings.pop(each) for each in SWITCHES if each in settings}
    if resume is not None:
        others = {"preset": preset, "name": name, "init": init} | settings
        if given := [other for other, value in others.items() if value is not None]:
            raise InputError(
                f"--resume keeps the run's own settings; drop {flag(given[0])}, "
                "or start a new run from its model with --init"
            )
        folder = RunFolder.existing(resume)
        return TrainArguments(folder.config(), folder, True, None, None, **switches)

    model, digest = None, None
    if init is None:
        config = choose(preset, settings)
    else:
        model, digest = load_model(init), file_digest(find_model(init))
        config = choose(preset, {}) if preset else _as_made(model)
        if OBSERVATIONS[model.observation].one_size:
            config = config.changed(board=model.board)
        config = config.changed(**settings)
    folder = RunFolder(default_name(config, bool(model)) if name is None else str(name))
    if model and init:
        config = config.changed(**_going_on(model, config) | settings)
        if _has_begun_from_itself(folder, find_model(init), config):
            config, digest = folder.config(), folder.about()["init"]
    return TrainArguments(config, folder, False, model, digest, given=tuple(settings), **switches)


def _has_begun_from_itself(folder: RunFolder, init: Path, config: Config) -> bool:
    """After `--init mine --name mine` is stopped, `mine` is the new run, and is to go on."""
    if init.resolve() != folder.best.resolve() or not folder.checkpoint.exists():
        return False
    stored = folder.config()
    return folder.about()["init"] and stored == config.changed(epsilon_start=stored.epsilon_start)


def _as_made(model: Model) -> Config:
    """The settings of the run that made a model, as far as it tells them."""
    config = PRESETS[model.preset if model.preset in PRESETS else "default"]
    if model.settings:
        kept = all_settings().keys() - {"eval_moves"}  # a limit that may not suit another board
        return Config(config.preset, **{n: v for n, v in model.settings.items() if n in kept})
    if config.board or model.board != TUTORIAL_BOARD:  # which is what a model of a mix says
        config = config.changed(board=model.board)
    return config.changed(
        observation=model.observation,
        reward=model.reward,
        network=model.architecture.kind,
        hidden=model.architecture.hidden,
        snake_env=model.snake_env,
    )


def _going_on(model: Model, config: Config) -> dict[str, Any]:
    """A trained model neither warms up at random nor explores as a beginner does."""
    epsilon = min(model.settings.get("epsilon", 0.0), config.epsilon_start)
    return {"warmup": 0, "epsilon_start": max(epsilon, config.epsilon_end)}
