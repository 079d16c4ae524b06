"""The arrows over a board: its lanes or, where walls cut them, each cell's usual way."""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pytest
from helpers import succeed

from dqn_snake.game.geometry import DOWN, LEFT, RIGHT, UP
from dqn_snake.game.records import TO_HEADINGS, Record, read_records
from dqn_snake.game.rules import Rules, map_of
from dqn_snake.game.strategy.lanes import lane_headings
from dqn_snake.game.walls import WALLS
from dqn_snake.inputs import percent
from dqn_snake.viewer import panel
from dqn_snake.viewer.controls import Controls
from dqn_snake.viewer.course import Course
from dqn_snake.viewer.drawing import AGAINST
from dqn_snake.viewer.playback import Replay
from dqn_snake.viewer.window import pygame

RING = [[0, 0, RIGHT], [0, 1, UP], [1, 0, RIGHT], [1, 1, LEFT], [2, 0, DOWN], [2, 1, LEFT]]


def rounds(moves="RRDLLU" * 2 + "RDLL", walls=((5, 5),), wrap=False):
    """Twice round the ring. Then a short cut and a crash, which both leave the usual way."""
    snake, headings = [(0, 0), (0, 1), (1, 1)], bytearray(moves.encode().translate(TO_HEADINGS))
    return Record((6, 6), snake, [(4, 2)], headings, "wall", walls=list(walls), wrap=wrap)


def cuts_lanes(walls):
    return Rules(map_of(walls.shape[::-1], np.argwhere(walls)[:, ::-1])).cuts_lanes


def test_only_whole_blocks_on_even_coordinates_leave_the_lanes_whole():
    for make in WALLS.values():
        for size in ((12, 12), (14, 16)):
            assert not cuts_lanes(make(size, np.random.default_rng(0)))
    for cells in (np.s_[2, 2], np.s_[3, 3], np.s_[2, 2:6], np.s_[1:3, 2:4], np.s_[2:4, 3:5]):
        walls = np.zeros((8, 8), bool)
        walls[cells] = True
        assert cuts_lanes(walls)


def test_each_cell_that_was_left_has_its_usual_way():
    course = Course(rounds())
    assert course.name == "ways" and course.arrows().tolist() == RING
    assert np.flatnonzero(~course.on_lane).tolist() == [13, 15]
    assert not len(Course(rounds("")).arrows())


def test_the_usual_ways_of_a_real_game_are_those_of_a_plain_count():
    Path("map.txt").write_text("........\n..###...\n........\n.....#..\n........\n........")
    succeed("evaluate_dqn", "--agent greedy --walls map.txt --games 1 --record game.jsonl")
    [record] = read_records(Path("game.jsonl"))
    left, cells = defaultdict(Counter), [record.snake[0], *record.heads().tolist()]
    for cell, heading in zip(cells[:-1], record.headings, strict=True):
        left[tuple(cell)][heading] += 1
    usual = sum(max(ways.values()) for ways in left.values())
    assert 0 < Course(record).on_lane.sum() == usual < len(record.headings)


@pytest.mark.parametrize(("wrap", "pairs"), [(False, 60 - 8), (True, 72 - 12)])
def test_lanes_have_one_arrow_between_each_two_open_cells(wrap, pairs):
    course = Course(rounds("", walls=[(4, 4), (4, 5), (5, 4), (5, 5)], wrap=wrap))
    assert course.name == "lanes" and len(course.arrows()) == pairs
    assert all(heading in lane_headings(6, 6, x, y) for x, y, heading in course.arrows().tolist())


def test_a_game_that_goes_on_from_another_keeps_its_arrows_and_adds_to_them():
    course = Course(rounds("RDDL"), Course(rounds()).lanes)
    assert course.arrows().tolist() == sorted([*RING, [1, 2, LEFT]])
    assert course.on_lane.tolist() == [True, False, False, True]


def test_the_window_shows_the_usual_ways(monkeypatch):
    written, write = [], panel.write
    monkeypatch.setattr(panel, "write", lambda *a, **k: written.append(a[1]) or write(*a, **k))
    pygame.font.init()
    controls = Controls(lambda number: Replay(rounds()), range(1), None, 1)
    controls.press("l")
    controls.game.seek(14)
    layout, screen = panel.Layout(controls.game), pygame.Surface((1000, 700))
    layout.draw(screen, controls, "Ways")

    def colour_below(x):
        return screen.get_at(layout.board.cell((x, 0)).move(0, layout.board.pitch / 2).center)[:3]

    assert colour_below(1) == AGAINST and any(colour_below(2)) and not any(colour_below(4))
    assert written[-2:] == ["ways", "87.5% usual"]


def test_a_share_is_never_rounded_to_all_or_nothing():
    shares = 0, 1e-9, 0.0004, 0.1234, 0.9996, 1 - 1e-9, 1
    assert " ".join(map(percent, shares)) == "0.0% 0.1% 0.1% 12.3% 99.9% 99.9% 100.0%"
    assert " ".join(percent(share, 0) for share in shares) == "0% 1% 1% 12% 99% 99% 100%"
