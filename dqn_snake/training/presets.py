"""The presets. Each says all that it changes from plain DQN, or from the preset that it names."""

import inspect
from typing import Any

from dqn_snake.inputs import Table, check_name
from dqn_snake.settings import flag
from dqn_snake.training.config import Config, as_typed
from env_snake import SnakeEnv
from q_network import QNetwork

DEFAULT = Config(
    preset="default",
    steps=24_000_000,
    mix="mazes",
    begin_small=0.2,
    observation="scout",
    reward="keep-eating",
    envs=2048,
    late_starts=0.8,
    network="towers",
    hidden=(64, 32),
    averaging=0.08,
    gamma=0.993,
    n_steps=60,
    cut=False,
    advantage_learning=0.9,
    gap_limit=4.0,
    stored_gap=True,
    target_sync=16,
    margin=6.0,
    optimiser="muon",
    lr=2e-3,
    lr_final=0.0,
    weight_decay=0.35,
    value_decay=0.1,
    muon_decay=1.4,
    muon_value=False,
    batch_size=512,
    buffer_size=38_000,
    replay="exploratory",
    greedy_weight=0.1,
    epsilon_start=0.0,
    epsilon_end=0.0,
    temperature=0.6,
    temperature_spread=30.0,
    evaluations=6,
    eval_power=2.0,
    eval_games=64,
)

QUICK = DEFAULT.changed(
    preset="quick",
    steps=3_000_000,
    mix="tiny",
    begin_small=0.0,
    observation="peek",
    reward="milder",
    envs=1024,
    averaging=0.0,
    gamma=0.995,
    muon_rate=10.0,
    muon_decay=2.8,
    muon_value=True,
    eval_power=1.0,
    eval_games=32,
)

LONG = DEFAULT.changed(
    preset="long",
    steps=200_000_000,
    mix="everything",
    begin_small=0.05,
    observation="far-scout",
    hidden=(128, 64),
    averaging=0.002,
    gamma=0.9975,
    n_steps=130,
    target_sync=8,
    muon_rate=2.5,
    muon_decay=0.2,
    muon_value=True,
    batch_size=1024,
    buffer_size=60_000,
    evaluations=2,
    eval_power=1.0,
    eval_games=64,
)


QUICKEST = LONG.changed(
    preset="quickest", steps=240_000_000, mix="large-even", reward="milder", muon_decay=0.12
)

MAP = DEFAULT.changed(
    preset="map",
    steps=16_000_000,
    board=(12, 12),  # a map brings its own
    begin_small=0.25,
    observation="lookahead",
    reward="no-stalling",
    envs=1024,
    late_starts=0.6,
    averaging=0.005,
    gamma=0.997,
    n_steps=100,
    muon_decay=0.35,
    muon_value=True,
    temperature=0.5,
    temperature_spread=25.0,
    evaluations=4,
    eval_power=1.0,
)

LARGE_MAP = MAP.changed(  # no board would get to the end of a game there, so it mostly stays small
    preset="large-map",
    steps=8_000_000,
    begin_small=0.8,
    evaluations=1,
    eval_games=4,
    eval_moves=250_000,
)
LARGE_ABOVE = 18 * 18  # cells


def _defaults(of: type) -> dict[str, Any]:
    return {name: each.default for name, each in inspect.signature(of).parameters.items()}


# The tutorial's classes are the source of their own settings, so that an edit to them counts.
# Any preset takes DQNAgent's default for a setting that it does not name.
_ENV = _defaults(SnakeEnv)
TUTORIAL = Config(
    preset="tutorial",
    episodes=1000,
    snake_env=True,
    board=_ENV["board"] or tuple(_ENV[side] // _ENV["cell_size"] for side in ("width", "height")),
    observation=_ENV["observation"],
    reward=_ENV["reward"],
    max_moves=2000,
    hidden=(_defaults(QNetwork)["hidden_dim"],) * 3,
    target_sync=20,
    target_sync_unit="episodes",
    buffer_size=10_000,
    warmup=200,
    warmup_unit="episodes",
)

LANES = Config(
    preset="lanes",
    steps=8_000_000,
    mix="wide",
    observation="features",
    reward="lanes",
    envs=256,
    network="dueling",
    hidden=(128, 128, 128),
    gamma=0.95,
    n_steps=3,
    double=True,
    advantage_learning=0.3,
    target_sync=50,
    lr=2e-3,
    lr_final=0.03,
    batch_size=512,
    warmup=5000,
    epsilon_start=0.1,
    epsilon_end=0.1,
    epsilon_spread=100.0,
    safe_exploration=0.9,
)

LAB = Config(
    preset="lab",
    steps=40_000,
    board=((8, 8),),
    observation="ten",
    reward="plain",
    envs=32,
    hidden=(64, 64, 64),
    gamma=0.95,
    target_sync=20,
    lr=3e-3,
    lr_final=0.03,
    batch_size=128,
    buffer_size=40_000,
    epsilon_start=1.0,
    epsilon_end=0.02,
    epsilon_decay=15_000,
    epsilon_schedule="linear",
    evaluations=8,
)

RAINBOW = LAB.changed(
    preset="rainbow",
    network="rainbow",
    double=True,
    n_steps=3,
    replay="prioritized",
    loss="huber",
    target_sync=1,
    tau=0.05,
    lr=6e-3,
)

LSTM = Config(
    preset="lstm",
    steps=1_000_000,
    board=((12, 12),),
    observation="ten-and-turn",
    reward="plain",
    envs=128,
    network="lstm",
    hidden=(64, 64),
    gamma=0.95,
    n_steps=3,
    double=True,
    target_sync=100,
    lr=2e-3,
    lr_final=0.03,
    batch_size=32,
    warmup=5000,
    epsilon_start=0.02,
    epsilon_end=0.02,
    epsilon_spread=20.0,
    safe_exploration=0.9,
    eval_games=256,
)

RNN = LSTM.changed(preset="rnn", network="rnn")

PIXELS = Config(
    preset="pixels",
    steps=5_000_000,
    board=((6, 6),),
    observation="pixels",
    reward="clipped",
    envs=128,
    network="conv",
    hidden=(128,),
    gamma=0.95,
    target_sync=50,
    lr=3e-3,
    lr_final=0.03,
    batch_size=128,
    warmup=5000,
    epsilon_start=1.0,
    epsilon_end=0.02,
    epsilon_decay=100_000,
    eval_games=256,
)

IMAGE = Config(
    preset="image",
    steps=8_000_000,
    board=((6, 6),),
    observation="image",
    reward="events",
    envs=1024,
    late_starts=0.8,
    network="towers",
    hidden=(128, 64),
    averaging=0.005,
    gamma=0.995,
    n_steps=60,
    cut=False,
    advantage_learning=0.9,
    gap_limit=2.0,
    stored_gap=True,
    target_sync=16,
    margin=2.0,
    lr=2e-3,
    lr_final=0.0,
    weight_decay=0.15,
    value_decay=0.05,
    batch_size=512,
    buffer_size=38_000,
    replay="exploratory",
    greedy_weight=0.1,
    epsilon_start=0.0,
    epsilon_end=0.0,
    temperature=0.3,
    temperature_spread=30.0,
    evaluations=8,
    eval_games=256,
)

FILLING = DEFAULT, QUICK, LONG, QUICKEST, MAP, LARGE_MAP
OTHERS = TUTORIAL, LANES, LAB, RAINBOW, RNN, LSTM, PIXELS, IMAGE
PRESETS = Table({config.preset: config for config in FILLING + OTHERS})
PRESETS.retired = {"levels": LONG}


def differences(config: Config) -> dict[str, Any]:
    """The settings that `changed` needs to make this out of its preset."""
    base = PRESETS[config.preset].given
    if any(config.values[unit] != base.get(unit, 0) for unit in ("steps", "episodes")):
        base = base | {"steps": 0, "episodes": 0}
    usual = {name: base.get(name, each.default) for name, each in config.settings.items()}
    changes = {name: value for name, value in config.values.items() if value != usual[name]}
    if changes.get("board") == ():  # only a mix can be typed in place of the preset's board
        changes["mix"] = config.mix
        del changes["board"]
    return changes


def choose(preset: str | None, settings: dict[str, Any]) -> Config:
    """The named preset with these settings. Without a name, the one that suits the walls."""
    config = PRESETS[check_name("preset", preset or "default", PRESETS)].changed(**settings)
    if preset is None and (suited := _suited(config)) is not DEFAULT:
        return suited.changed(**settings)
    if "walls" in settings and not config.walls and config.mix == "mazes" and "mix" not in settings:
        return config if config.board else config.changed(mix="any-sides")  # --walls none
    return config


def _suited(config: Config) -> Config:
    """The preset for these walls."""
    if not (config.rules.cuts_lanes and (size := config.rules.board)):
        return DEFAULT
    return LARGE_MAP if size[0] * size[1] > LARGE_ABOVE else MAP


def own_parts(preset: str, settings: dict[str, Any]) -> list[str]:
    """The parts that a run does not share with its preset. A label names them."""
    usual = PRESETS[preset].values if preset in PRESETS else settings
    kinds = (
        "algorithm",
        "network",
        "loss",
        "optimiser",
        "returns",
        "replay",
        "observation",
        "reward",
    )
    return [kind for kind in kinds if settings.get(kind) != usual.get(kind)]


def flags(config: Config) -> list[str]:
    """The arguments of train_dqn.py that give these settings."""
    words = [] if config.preset == _suited(config).preset else ["--preset", config.preset]
    for name, value in differences(config).items():
        if name == "board" and config.rules.board:
            continue  # the map gives it
        if isinstance(value, bool):
            words.append(flag(name if value else f"no_{name}"))
        elif str(value).startswith("-"):  # by itself, -1e-05 would be read as a flag
            words.append(f"{flag(name)}={value}")
        else:
            words += [flag(name), *as_typed(value)]
    return words
