"""Play greedy games without a window, and report how they went."""

import dqn_snake.startup  # noqa: F401

# isort: split
import json
import sys
from pathlib import Path
from typing import Any

from joblib import cpu_count

from dqn_checkpoint import LATEST, Model, find_model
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
from dqn_snake.inputs import InputError, Size, percent, whole
from dqn_snake.progress import progress_bar
from dqn_snake.storage.files import check_output, replacing
from dqn_snake.training.diagnosis import diagnose
from dqn_snake.training.experience import unfamiliar
from dqn_snake.training.folder import run_of
from dqn_snake.training.terminal import Report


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
    add("--why", action="store_true", help="say what is likely wrong, if there is evidence")
    args = parser.parse_args()
    if args.why and args.agent:
        raise InputError("--why explains what a model has learned; give it without --agent")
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
        if args.why and isinstance(player, Model):
            run = run_of(find_model(args.model) if args.model else LATEST)
            figures["why"] = diagnose(player, board, figures, run)
        print(json.dumps(figures) if args.json else table(figures, board))
        if args.why and not args.json:
            Report(quiet=False).findings(figures["why"] or {"": "No check found a fault."})
    finally:
        if args.record:
            with replacing(args.record) as file:
                file.writelines(r.record.to_line().encode() for r in results if r.record)


def table(figures: dict[str, Any], board: Size) -> str:
    low, high = map(percent, figures["win_rate_ci95"])
    steps = figures["mean_steps_to_win"]
    rows = {
        "wins": "{wins:,} of {games:,}".format(**figures),
        "win rate": f"{percent(figures['win_rate'])} (95% interval: {low} to {high})",
        "mean score": f"{figures['mean_score']:,.1f} of {figures['full_score']:,.0f}",
        "filled": f"{percent(figures['mean_filled'])} of the open cells",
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
