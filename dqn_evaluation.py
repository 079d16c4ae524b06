"""Greedy play, for training, evaluation and the window alike.

A model's move is the argmax of its network, and nothing corrects it.
"""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import NormalDist, fmean
from typing import Any, NamedTuple

import numpy as np

from dqn_snake.game.engine import Boards
from dqn_snake.game.moves import ENDINGS
from dqn_snake.game.records import Record
from dqn_snake.game.rules import START_LENGTH, Rules
from dqn_snake.inputs import InputError, Size
from dqn_snake.policy import SLOTS, Player, Policy, checked_board, one_thread, under_rules
from dqn_snake.startup import IS_SCRIPT
from dqn_snake.workers import Workers
from env_snake import EVALUATION

MATCH_GAMES = 8 * SLOTS  # side by side they share Python's cost of a move; more gain little
MATCH_CELLS = 2**20  # but fewer on large boards, for a match travels between processes
SECONDS = 1.0  # of play between two reports


@dataclass
class GameResult:
    """How one game went."""

    number: int
    score: int
    moves: int
    ending: str  # win, wall, body, stall, rule, or cut (only with a goal or a limit on moves)
    record: Record | None = None
    walls: int = 0  # the cells that were not open at the end: walls, and hazards


class Step(NamedTuple):
    """One move in each of a match's open games."""

    head: np.ndarray  # (games, 2): x and y before the move
    heading: np.ndarray  # the one taken
    value: np.ndarray  # the Q-value of the chosen action, or a script's preference for it
    reward: np.ndarray  # zeros unless the match is `paid`
    ended: np.ndarray  # this was the game's last move


class Match:
    """Games with consecutive numbers, side by side. It can be paused and sent to another process.

    After each move, `watch(numbers, step)` gets the numbers of the games that moved and a `Step`
    with a row for each. No array is used again, so it may keep them.
    """

    def __init__(
        self,
        player: Player,
        board: Size,
        numbers: range,
        seed: int,
        *,
        rules: Rules | None = None,  # in place of the player's own
        purpose: int = EVALUATION,
        record: bool = False,
        max_moves: int | None = None,
        goal: float = math.inf,  # a score at which to stop
        paid: bool = False,  # work out the rewards too, for `watch`
        watch: Callable[[np.ndarray, Step], None] | None = None,
    ) -> None:
        player = under_rules(player, **asdict(rules)) if rules else player
        self.policy, self.goal, self.watch = Policy(player, len(numbers)), goal, watch
        self.envs = player.make_envs(
            [board] * len(numbers),
            paid,
            seed=seed,
            purpose=purpose,
            first_game=numbers.start,
            max_moves=max_moves,
        )
        self.numbers = np.array(numbers)  # of the games that are still going
        boards = self.envs.boards
        self.records = {n: Record.begin(boards, i) for i, n in enumerate(numbers) if record}
        self.results: list[GameResult] = []
        self.last_board: Boards = boards.take(np.array([0]))  # as the last game to end left it

    def play(self, seconds: float) -> "Match":
        deadline = time.monotonic() + seconds
        with one_thread():
            while len(self.numbers) and time.monotonic() < deadline:
                self._move()
        return self

    @property
    def progress(self) -> float:
        """Games played, with each open one counted by how full its board is."""
        return len(self.results) + float(self.envs.boards.filled.sum())

    def _move(self) -> None:
        boards = self.envs.boards
        head, values = boards.head, self.policy.values(self.envs, self.numbers)
        outcome = self.envs.move(values.argmax(axis=1))
        over = outcome.ended | (outcome.scores >= self.goal)
        if self.records:
            Record.note_moves([self.records[n] for n in self.numbers.tolist()], boards)
        if self.watch:
            step = Step(head, boards.heading, values.max(axis=1), outcome.rewards, over)
            self.watch(self.numbers, step)
        if over.any():
            self._retire(over)

    def _retire(self, over: np.ndarray) -> None:
        boards = self.envs.boards.take(np.flatnonzero(over))
        facts = self.numbers[over], boards.score, boards.moves, boards.ending
        solid = boards.width * boards.height - boards.open_cells
        for number, score, moves, ending, walls in np.column_stack([*facts, solid]).tolist():
            record = self.records.get(number)
            self.results.append(
                GameResult(number, score, moves, ENDINGS.get(ending, "cut"), record, walls)
            )
        self.last_board = boards.take(np.array([0]))
        self.envs.keep(np.flatnonzero(~over))
        self.numbers = self.numbers[~over]


def games_per_match(board: Size) -> int:
    room = MATCH_CELLS // (board[0] * board[1]) // SLOTS * SLOTS
    return min(max(room, SLOTS), MATCH_GAMES)


def split_games(games: int, jobs: int = 1, most: int = SLOTS) -> Iterator[range]:
    """Ranges of at most `most` game numbers, as even as can be, the same count for each job."""
    count = min(games, jobs * math.ceil(games / (jobs * most)))
    return (range(games * i // count, games * (i + 1) // count) for i in range(count))


def play_games(
    player: Player,
    board: Size | None = None,
    games: int = 100,
    seed: int = 0,
    *,
    walls: str | Path | None = None,
    wrap: bool | None = None,
    foods: int | None = None,
    rule: str | None = None,
    jobs: int = 1,
    record: bool = False,
    report: Callable[[float], None] = lambda played: None,
) -> list[GameResult]:
    """Play whole games, on the player's own board and by its own rules unless others are given.

    The results do not depend on `jobs`, the most processes to use. Another process reads the
    project's files afresh, and would miss what a program or a notebook has changed. So only our
    own scripts use more than one.
    """
    if games < 1 or jobs < 1:
        raise InputError(f"games and jobs must be 1 or more, not {games} and {jobs}")
    player = under_rules(player, walls=walls, wrap=wrap, foods=foods, rule=rule)
    board, jobs = checked_board(player, board), min(jobs, games) if IS_SCRIPT else 1
    most = SLOTS if record else games_per_match(board)
    waiting = (Match(player, board, n, seed, record=record) for n in split_games(games, jobs, most))
    results: list[GameResult] = []
    with Workers(jobs) as workers:
        while matches := list(islice(waiting, jobs)):
            for played in _play_out(matches, workers):
                report(len(results) + played)
            results += [result for match in matches for result in match.results]
    return sorted(results, key=lambda result: result.number)


def _play_out(matches: list[Match], workers: Workers) -> Iterator[float]:
    """Play the matches in the list to their ends, and tell the progress about once a second."""
    for match in matches:  # short games are over before another process could have started
        match.play(SECONDS / len(matches))
    run = workers.map if sum(len(match.numbers) > 0 for match in matches) > 1 else map
    while any(len(match.numbers) for match in matches):
        yield sum(match.progress for match in matches)
        matches[:] = run(partial(Match.play, seconds=SECONDS), matches)
    yield sum(match.progress for match in matches)


def summarise(results: list[GameResult], board: Size) -> dict[str, Any]:
    """The figures of `evaluate_dqn.py --json`. Every game that was started counts."""
    wins = [result.moves for result in results if result.ending == "win"]
    endings = Counter(result.ending for result in results)
    full = [board[0] * board[1] - result.walls - START_LENGTH for result in results]
    missing = [score - result.score for score, result in zip(full, results, strict=True)]
    return {
        "games": len(results),
        "wins": len(wins),
        "win_rate": len(wins) / len(results),
        "win_rate_ci95": wilson_interval(len(wins), len(results)),
        "cut": endings["cut"],
        "mean_score": fmean(result.score for result in results),
        "max_score": max(result.score for result in results),
        "full_score": fmean(full),  # that of a win; a mean, where each game has its own walls
        "mean_filled": fmean(1 - np.divide(missing, np.add(full, START_LENGTH))),
        "mean_steps_to_win": fmean(wins) if wins else None,
        "endings": {ending: endings[ending] for ending in ENDINGS.values()},
        "within_two_of_full": sum(cells <= 2 for cells in missing),
    }


def wilson_interval(wins: int, games: int) -> list[float]:
    """The win rates that are compatible with this count, at 95% (Wilson, 1927)."""
    z = NormalDist().inv_cdf(0.975)
    middle = (wins + z**2 / 2) / (games + z**2)
    half = z * math.sqrt(wins * (games - wins) / games + z**2 / 4) / (games + z**2)
    return [middle - half if wins else 0.0, middle + half if wins < games else 1.0]
