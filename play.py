"""Watch a model play Snake, play yourself, replay a recorded game, or make a GIF."""

import math
import random
from pathlib import Path

from dqn_snake.cli import Parser, add_player_flags, chosen_player, command, run_script, typed
from dqn_snake.files import check_output, write_bytes
from dqn_snake.game.records import read_records
from dqn_snake.inputs import InputError, format_board, number, whole
from dqn_snake.viewer.controls import Controls
from dqn_snake.viewer.gif import time_lapse
from dqn_snake.viewer.panel import draw, window_size
from dqn_snake.viewer.playback import HumanGame, LiveGame, Replay
from dqn_snake.viewer.window import open_window, pygame

FRAMES_PER_SECOND = 60


def play() -> None:
    parser = Parser(description=__doc__)
    add_player_flags(parser)
    add = parser.add_argument
    add("--games", metavar="N", type=typed(whole(1)), help="default: 1, or all of a replay")
    add(
        "--speed",
        metavar="N",
        type=typed(number(0, math.inf)),
        help="moves a second, 0 for unlimited (default: 15, rising as the snake grows)",
    )
    add("--human", action="store_true", help="play yourself, with the arrows or WASD")
    add("--replay", metavar="FILE", type=Path, help="play what evaluate_dqn.py --record wrote")
    add("--game", metavar="N", type=typed(whole(1)), default=1, help="begin with this game")
    add("--gif", metavar="FILE", type=Path, help="write one game as a time-lapse, with no window")
    args = parser.parse_args()
    if args.gif and args.human:
        raise InputError("--human needs the window; leave out --gif")
    if args.gif:
        check_output(args.gif, "gif", [args.replay])
    first = args.game - 1

    if args.replay:
        if args.human or args.model or args.agent or args.board:
            raise InputError("a replay has its own player and board; give --replay without them")
        records = read_records(args.replay)
        if first >= len(records):
            raise InputError(f"{args.replay} holds {len(records)} games; give a lower --game")
        title, games = args.replay.name, args.games or len(records) - first
        about = f"Replaying {args.replay}."

        def new_game(number: int) -> Replay:
            return Replay(records[number % len(records)])
    else:
        player, board = chosen_player(args)
        seed = random.randrange(10**6) if args.seed is None else args.seed
        title, games = "You" if args.human else player.name, args.games or 1
        verb = "Hints on" if args.human else "Playing on"
        about = f"{verb} {format_board(board)} with {player.name}, seed {seed}."

        def new_game(number: int) -> Replay:
            return (HumanGame if args.human else LiveGame)(player, board, seed, number)

    speed = math.inf if args.speed == 0 else args.speed
    controls = Controls(new_game, range(first, first + games), speed)
    if args.gif:
        print(about)
        write_gif(controls.game, args.gif)
        return
    remedy = f"use {command('play', '--gif', 'game.gif')} or {command('evaluate')}"
    open_window(window_size(controls.game.record.board), remedy)
    print(about)
    try:
        show(controls, title)
    finally:
        controls.report()
        pygame.display.quit()


def write_gif(game: Replay, path: Path) -> None:
    while not game.at_end:
        game.forward()
    write_bytes(path, time_lapse(game.record))
    print(f"Wrote {path}: {game.summary()}")


def show(controls: Controls, title: str) -> None:
    """The window's loop: read the keys, let time pass, draw."""
    clock = pygame.time.Clock()
    pygame.key.stop_text_input()  # or a Chinese input method would swallow the letter keys
    while controls.running:
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                controls.running = False
            elif event.type == pygame.KEYDOWN:
                controls.press(pygame.key.name(event.key))
        controls.pass_time(clock.tick(FRAMES_PER_SECOND) / 1000)
        screen = pygame.display.get_surface()
        assert screen
        draw(screen, controls, title)
        pygame.display.flip()


def main() -> None:
    run_script(play)


if __name__ == "__main__":
    main()
