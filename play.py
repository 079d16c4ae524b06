"""Watch a model play Snake, play yourself, or replay recorded games, in a window or in a file."""

import dqn_snake.startup  # noqa: F401

# isort: split
import argparse
import math
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from dqn_checkpoint import BUNDLED, Model, find_model
from dqn_snake.cli import (
    Parser,
    add_player_flags,
    chosen_game,
    chosen_player,
    command,
    describe_game,
    given_rules,
    run_script,
    typed,
)
from dqn_snake.game.records import read_records
from dqn_snake.game.rules import Rules
from dqn_snake.inputs import InputError, Size, check_board, format_board, number, whole
from dqn_snake.policy import Player, one_thread
from dqn_snake.storage.files import check_output, write_bytes
from dqn_snake.training.experience import unfamiliar
from dqn_snake.viewer.controls import Controls
from dqn_snake.viewer.gif import time_lapse
from dqn_snake.viewer.learning import add_learning
from dqn_snake.viewer.page import Page
from dqn_snake.viewer.panel import Layout
from dqn_snake.viewer.playback import NOBODY, HumanGame, LiveGame, Replay
from dqn_snake.viewer.window import open_window, pygame

FRAMES_PER_SECOND = 60


class Games(NamedTuple):
    """The games that were asked for."""

    title: str
    about: str
    numbers: range
    begin: Callable[[int], Replay]  # the game with this number
    run: tuple[Path, Model] | None = None  # the player's run, if that was named
    recorded: int | None = None  # how many games a replay's file holds


def play() -> None:
    args = make_parser().parse_args()
    if args.gif and (args.games not in (None, 1) or args.speed is not None):
        raise InputError("a GIF is one game at its own speed; give it without --games and --speed")
    for kind in ("gif", "html"):
        if path := getattr(args, kind):
            check_output(path, kind, [args.replay])
    games = recorded_games(args) if args.replay else live_games(args)
    speed = math.inf if args.speed == 0 else args.speed
    if args.gif:
        write_gif(games, args.gif)
    elif args.html:
        write_page(games, speed, args.html)
    else:
        with one_thread():
            play_in_window(games, speed)


def show(model: Model | str | Path | None = None, **flags: Any) -> Page:
    """The page of --html, for a notebook: `show("tutorial", board=(20, 20), games=3)`.

    It takes the flags `agent`, `replay`, `board`, `walls`, `wrap`, `foods`, `rule`, `seed`,
    `games`, `game` and `speed`.
    """
    if isinstance(flags.get("board"), tuple | list):
        flags["board"] = format_board(check_board(flags["board"]))
    if isinstance(model, str | Path):
        flags["model"], model = model, None
    wrap = flags.pop("wrap", None)
    words = [f"--{name}={value}" for name, value in flags.items() if value is not None]
    words += [] if wrap is None else ["--wrap" if Rules(wrap=wrap).wrap else "--no-wrap"]
    args = make_parser().parse_args(words)
    if args.gif or args.html or args.human or (model and (args.agent or args.replay)):
        raise InputError(
            "show takes one player and writes no file; for a file, use its .save(path)"
        )
    games = recorded_games(args) if args.replay else live_games(args, model)
    return make_page(games, math.inf if args.speed == 0 else args.speed)


def make_parser() -> Parser:
    parser = Parser(description=__doc__)
    add_player_flags(parser)
    add = parser.add_argument
    add(
        "--games",
        metavar="N",
        type=typed(whole(1)),
        help="play N games (default: one, or all the games of a replay)",
    )
    add("--game", metavar="N", type=typed(whole(1)), default=1, help="begin with game number N")
    add(
        "--speed",
        metavar="N",
        type=typed(number(0, math.inf)),
        help="make N moves a second, where 0 means unlimited (default: start at SnakeEnv's "
        "snake_speed, and get faster as the game goes on)",
    )
    add(
        "--replay",
        metavar="FILE",
        type=Path,
        help="show the games that evaluate_dqn.py --record wrote to this file",
    )
    add = parser.add_mutually_exclusive_group().add_argument
    add("--human", action="store_true", help="steer the snake yourself, with the arrows or WASD")
    add(
        "--gif",
        metavar="FILE",
        type=Path,
        help="write one game to this file as a time-lapse, and open no window",
    )
    add(
        "--html",
        metavar="FILE",
        type=Path,
        help="write a web page that plays the games, and open no window; if --model names a run, "
        "the page also shows how it learned",
    )
    return parser


def recorded_games(args: argparse.Namespace) -> Games:
    given = args.model, args.agent, args.board, args.seed
    if args.human or given_rules(args) or any(flag is not None for flag in given):
        raise InputError(
            "a replay has its own player, board, rules and seed; give --replay without them"
        )
    records, first = read_records(args.replay), args.game - 1
    if first >= len(records):
        raise InputError(f"{args.replay} holds {len(records)} games; give a lower --game")
    numbers, name = range(first, len(records))[: args.games], args.replay.name
    about = f"Replaying {name}."
    return Games(name, about, numbers, lambda n: Replay(records[n]), recorded=len(records))


def live_games(args: argparse.Namespace, model: Model | None = None) -> Games:
    if args.human:
        player, board = giver_of_hints(args)
    else:
        player, board = chosen_game(args, trained := chosen_player(args, model))
        if advice := unfamiliar(trained, player.rules, board, args.walls):
            print(advice)
    seed = random.randrange(10**6) if args.seed is None else args.seed
    title, who, kind = player.name, f"with {player.name}", LiveGame
    if args.human:
        title, kind = "you", HumanGame
        who = "without hints" if player.name == NOBODY.name else f"with hints from {player.name}"
    about = f"Playing on {describe_game(player.rules, board)} {who}, seed {seed}."
    numbers = range(args.game - 1, args.game - 1 + (args.games or 1))
    folder = named_run(args)
    run = (folder, player) if folder and isinstance(player, Model) else None
    return Games(title, about, numbers, lambda n: kind(player, board, seed, n), run)


def giver_of_hints(args: argparse.Namespace) -> tuple[Player, Size]:
    """A person needs no model. Unless one was asked for by name, its failure costs only hints."""
    try:
        return chosen_game(args, chosen_player(args))
    except Exception as error:  # after an edit to the game, a model can fail in any way
        if args.model or args.agent:
            raise
        nobody, board = chosen_game(args, NOBODY)
        print(f"There are no hints, because the model cannot play this game: {error}")
        return nobody, board


def named_run(args: argparse.Namespace) -> Path | None:
    """--model names a run by its folder or its name. Its best.pth is only a model."""
    if args.model is None or (path := find_model(args.model)).name == Path(args.model).name:
        return None
    return None if path.parent == BUNDLED else path.parent


def write_gif(games: Games, path: Path) -> None:
    print(games.about)
    game = games.begin(games.numbers.start).play_out()
    write_bytes(path, time_lapse(game.record))
    print(f"Wrote {path}: {game.summary()}")


def write_page(games: Games, speed: float | None, path: Path) -> None:
    print(games.about)
    make_page(games, speed, report=print).save(path)
    print(f"Wrote {path}. Open it in a browser.")


def make_page(
    games: Games, speed: float | None, report: Callable[[str], None] = lambda line: None
) -> Page:
    page = Page(f"Snake: {games.title}", speed)
    best = add_learning(page, *games.run) if games.run else None
    name = "Best model, game" if page.curve or page.games else "Game"
    for n in games.numbers:
        game = games.begin(n).play_out()
        report(f"Game {n + 1}: {game.summary()}")
        page.add(game, f"{name} {n + 1}", games.about, best)
    return page


def play_in_window(games: Games, speed: float | None) -> None:
    controls = Controls(games.begin, games.numbers, speed, games.recorded)
    remedy = f"use {command('play', '--html', 'game.html')} (or --gif), or {command('evaluate')}"
    pygame.font.init()
    layout = Layout(controls.game)
    open_window(layout.window_size(controls.game.record.board), remedy)
    print(games.about)
    try:
        run_window(controls, layout, games.title)
    finally:
        controls.report()
        pygame.display.quit()


def run_window(controls: Controls, layout: Layout, title: str) -> None:
    """The window's loop: read the keys and the mouse, let time pass, draw."""
    clock = pygame.time.Clock()
    pygame.key.stop_text_input()  # or a Chinese input method would swallow the letter keys
    while controls.running:
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                controls.running = False
            elif event.type == pygame.KEYDOWN:
                controls.press(pygame.key.name(event.key))
            elif event.type == pygame.MOUSEBUTTONDOWN and event.button == 1 and layout.board:
                controls.click(layout.board.cell_under(event.pos))
        controls.pass_time(clock.tick(FRAMES_PER_SECOND) / 1000)
        screen = pygame.display.get_surface()
        assert screen
        layout.draw(screen, controls, title)
        pygame.display.flip()


def main() -> None:
    run_script(play)


if __name__ == "__main__":
    main()
