"""Greedy play, for training, evaluation and the window alike.

A model's move is the argmax of its network, and nothing corrects it.
"""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import NormalDist, fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from joblib import Parallel, delayed

from dqn_checkpoint import Model
from dqn_snake.baselines import Script
from dqn_snake.game.engine import ENDINGS, START_LENGTH, Boards
from dqn_snake.game.records import Record
from dqn_snake.inputs import Size
from env_snake import EVALUATION, VectorSnakeEnv
from q_network import Actor

Player = Model | Script

# Matrix products round differently for different batch sizes, which can flip an argmax. So game
# number n always takes row n % SLOTS of a batch of SLOTS rows, whatever else is being played.
SLOTS = 64


class Policy:
    """A player in up to SLOTS games with consecutive numbers, from their first moves on."""

    def __init__(self, player: Player) -> None:
        self.player = player
        if isinstance(player, Model):
            self.actor = Actor(player.network, SLOTS)
            dtype = np.uint8 if player.architecture.in_bytes else np.float32
            self.batch = np.zeros((SLOTS, *player.architecture.state_shape), dtype)

    def values(self, envs: VectorSnakeEnv, numbers: np.ndarray) -> np.ndarray:
        """(games, actions): a model's Q-values, or a script's preferences. The argmax is played."""
        if isinstance(self.player, Script):
            return self.player.preferences(envs)
        if torch.get_num_threads() != 1:  # more are slower here, and would round differently too
            torch.set_num_threads(1)
        self.batch[numbers % SLOTS] = envs.states
        return self.player.checked(self.actor.q_values(self.batch)[numbers % SLOTS])


@dataclass
class Result:
    """How one game went."""

    number: int
    score: int
    moves: int
    ending: str  # win, wall, body, stall, or cut (only with a goal or a limit on moves)
    record: Record | None = None


class Step(NamedTuple):
    """One move in each of a match's open games."""

    head: np.ndarray  # (games, 2): x and y before the move
    heading: np.ndarray  # the one taken
    value: np.ndarray  # the Q-value of the chosen action, or a script's preference for it
    reward: np.ndarray  # zeros unless the match is `paid`
    ended: np.ndarray  # this was the game's last move


class Match:
    """Up to SLOTS games, played side by side. It can be paused and sent to another process.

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
        purpose: int = EVALUATION,
        record: bool = False,
        max_moves: int | None = None,
        goal: float = math.inf,  # a score at which to stop
        paid: bool = False,  # work out the rewards too, for `watch`
        watch: Callable[[np.ndarray, Step], None] | None = None,
    ) -> None:
        self.policy, self.goal, self.watch = Policy(player), goal, watch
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
        self.results: list[Result] = []
        self.last_board: Boards = boards.take(np.array([0]))  # as the last game to end left it

    def play(self, seconds: float) -> "Match":
        deadline = time.monotonic() + seconds
        while len(self.numbers) and time.monotonic() < deadline:
            self._move()
        return self

    @property
    def progress(self) -> float:
        """Games played, with each open one counted by how full its board is."""
        return len(self.results) + float(self.envs.boards.filled.sum())

    def _move(self) -> None:
        boards, values = self.envs.boards, self.policy.values(self.envs, self.numbers)
        head = boards.head if self.watch else np.empty(0)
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
        for number, score, moves, ending in np.column_stack(facts).tolist():
            record = self.records.get(number)
            self.results.append(Result(number, score, moves, ENDINGS.get(ending, "cut"), record))
        self.last_board = boards.take(np.array([0]))
        self.envs.keep(np.flatnonzero(~over))
        self.numbers = self.numbers[~over]


def split_games(games: int, jobs: int = 1) -> Iterator[range]:
    """Ranges of at most SLOTS game numbers, as even as can be, the same count for each job."""
    count = min(games, jobs * math.ceil(games / (jobs * SLOTS)))
    return (range(games * i // count, games * (i + 1) // count) for i in range(count))


def play_games(
    player: Player,
    board: Size,
    games: int,
    seed: int = 0,
    *,
    jobs: int = 1,
    record: bool = False,
    report: Callable[[float], None] = lambda played: None,
) -> list[Result]:
    """Play whole games. The results do not depend on `jobs`, the number of processes."""
    waiting = (Match(player, board, n, seed, record=record) for n in split_games(games, jobs))
    results: list[Result] = []
    with Parallel(jobs, max_nbytes=None) as parallel:
        while matches := [match for _, match in zip(range(jobs), waiting, strict=False)]:
            # Short games are over before another process could have started.
            matches = [match.play(0.5 / len(matches)) for match in matches]
            while any(len(match.numbers) for match in matches):
                report(len(results) + sum(match.progress for match in matches))
                matches = parallel(delayed(Match.play)(match, 1.0) for match in matches)
            results += [result for match in matches for result in match.results]
            report(len(results))
    return sorted(results, key=lambda result: result.number)


def summarise(results: list[Result], board: Size) -> dict[str, Any]:
    """The figures of `evaluate_dqn.py --json`. Every game that was started counts."""
    wins = [result.moves for result in results if result.ending == "win"]
    endings = Counter(result.ending for result in results)
    full_score = board[0] * board[1] - START_LENGTH
    return {
        "games": len(results),
        "wins": len(wins),
        "win_rate": len(wins) / len(results),
        "win_rate_ci95": wilson_interval(len(wins), len(results)),
        "mean_score": fmean(result.score for result in results),
        "max_score": max(result.score for result in results),
        "mean_steps_to_win": fmean(wins) if wins else None,
        "endings": {ending: endings[ending] for ending in ENDINGS.values()},
        "within_two_of_full": sum(result.score >= full_score - 2 for result in results),
    }


def wilson_interval(wins: int, games: int) -> list[float]:
    """The win rates that are compatible with this count, at 95% (Wilson, 1927)."""
    z = NormalDist().inv_cdf(0.975)
    middle = (wins + z**2 / 2) / (games + z**2)
    half = z * math.sqrt(wins * (games - wins) / games + z**2 / 4) / (games + z**2)
    return [middle - half if wins else 0.0, middle + half if wins < games else 1.0]
