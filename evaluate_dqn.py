"""Play greedy games without a window, and report how they went."""

import dqn_snake.startup  # noqa: F401

# isort: split
import json
import math
import sys
from pathlib import Path
from typing import Any

from joblib import cpu_count

from dqn_evaluation import play_games, summarise
from dqn_snake.cli import (
    Parser,
    add_player_flags,
    chosen_game,
    chosen_player,
    describe_game,
    run_script,
    typed,
)
from dqn_snake.inputs import Size, whole
from dqn_snake.progress import progress_bar
from dqn_snake.storage.files import check_output, replacing
from dqn_snake.training.experience import unfamiliar


def evaluate() -> None:
    parser = Parser(description=__doc__)
    add_player_flags(parser)
    parser.set_defaults(seed=0)
    add = parser.add_argument
    games, jobs = typed(whole(1, 10**7)), typed(whole(1, 1024))
    add("--games", metavar="N", type=games, default=100, help="play N games (default: 100)")
    add("--jobs", metavar="N", type=jobs, help="use up to N processes (default: one for each core)")
    add("--json", action="store_true", help="print one JSON object in place of the table")
    add("--record", metavar="FILE", type=Path, help="write every game to this file, one on a line")
    args = parser.parse_args()
    player, board = chosen_game(args, trained := chosen_player(args))
    if args.record:
        check_output(args.record, "record")

    notes = sys.stderr if args.json else sys.stdout
    what = f"{args.games:,} games on {describe_game(player.rules, board)}"
    print(f"Playing {what} with {player.name}, seed {args.seed}.", file=notes)
    if advice := unfamiliar(trained, player.rules, board, args.walls):
        print(advice, file=notes)
    bar_format = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with progress_bar(total=args.games, bar_format=bar_format) as bar:
        results = play_games(
            player,
            board,
            args.games,
            args.seed,
            jobs=args.jobs or cpu_count(),
            record=bool(args.record),
            report=lambda played: bar.update(played - getattr(bar, "n", 0)),
        )
    figures = summarise(results, board)
    try:  # a full disk must not cost the figures, nor a closed pipe the record
        print(json.dumps(figures) if args.json else table(figures, board))
    finally:
        if args.record:
            with replacing(args.record) as file:
                file.writelines(r.record.to_line().encode() for r in results if r.record)


def table(figures: dict[str, Any], board: Size) -> str:
    low, high = figures["win_rate_ci95"]
    steps = figures["mean_steps_to_win"]
    rows = {
        "wins": "{wins:,} of {games:,}".format(**figures),
        "win rate": f"{figures['win_rate']:.1%} (95% interval: {low:.1%} to {high:.1%})",
        "mean score": f"{figures['mean_score']:,.1f} of {figures['full_score']:,.0f}",
        "filled": f"{math.floor(1000 * figures['mean_filled']) / 1000:.1%} of the open cells",
        "best score": f"{figures['max_score']:,}",
        "moves a win": f"{steps:,.0f}" if steps else "-",
        "endings": ", ".join(f"{name} {count:,}" for name, count in figures["endings"].items()),
    }
    if board[0] * board[1] % 2:  # no closed tour covers an odd board, so wins there are luck
        rows["nearly full"] = "{within_two_of_full:,} ended within two cells".format(**figures)
    return "\n".join(f"  {name:<13}{value}" for name, value in rows.items())


def main() -> None:
    run_script(evaluate)


if __name__ == "__main__":
    main()
