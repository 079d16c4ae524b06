"""Which run is meant: from a preset, settings, a name, a run to resume or a model to start from."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from dqn_checkpoint import Model, find_model, load_model
from dqn_snake.inputs import TUTORIAL_BOARD, InputError, check_name
from dqn_snake.training.config import SETTINGS, Config, as_typed, flag
from dqn_snake.training.folder import RunFolder, default_name, file_digest
from dqn_snake.training.presets import PRESETS
from q_network import Architecture
from snake_observations import OBSERVATIONS


@dataclass(frozen=True)
class Request:
    config: Config
    folder: RunFolder
    resume: bool  # go on with what is in the folder, whatever has changed
    init: Model | None
    init_digest: str | None
    copy: bool  # to dqn_snake.pth
    watch: bool
    quiet: bool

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


def make_request(
    preset: str | None,
    settings: dict[str, Any],
    name: str | None,
    resume: str | None,
    init: str | Path | None,
    *switches: bool,  # copy, watch and quiet
) -> Request:
    if resume is not None:
        others = {"preset": preset, "name": name, "init": init} | settings
        if given := [other for other, value in others.items() if value is not None]:
            raise InputError(
                f"--resume keeps the run's own settings; drop {flag(given[0])}, "
                "or start a new run from its model with --init"
            )
        folder = RunFolder.existing(resume)
        return Request(folder.config(), folder, True, None, None, *switches)

    config = PRESETS[check_name("preset", preset or "default", PRESETS)]
    model, digest = None, None
    if init is not None:
        model, digest = load_model(init), file_digest(find_model(init))
        config = config if preset else _as_made(model)
        if OBSERVATIONS[model.observation].one_size:
            config = config.changed(board=model.board)
    config = config.changed(**settings)
    folder = RunFolder(default_name(config, bool(model)) if name is None else str(name))
    if model:
        config = config.changed(**_going_on(model, config) | settings)
    return Request(config, folder, False, model, digest, *switches)


def _as_made(model: Model) -> Config:
    """The settings of the run that made a model, as far as it tells them."""
    config = PRESETS.get(model.preset, PRESETS["default"])
    if model.settings:
        settings = {name: value for name, value in model.settings.items() if name in SETTINGS}
        return Config(preset=config.preset, **settings)
    if config.board or model.board != TUTORIAL_BOARD:  # which is what a model of a mix says
        config = config.changed(board=model.board)
    return replace(
        config,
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
