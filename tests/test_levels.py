"""Walls, wrapping edges and several foods: maps, records, and the curriculum."""

import copy
import json
import re
import subprocess
import sys
from collections import deque
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import oracle
import pytest
from helpers import ROOT, copy_project, refuse, snippets, succeed

from dqn_checkpoint import load_model, save_model
from dqn_evaluation import play_games
from dqn_snake.baselines import AGENTS
from dqn_snake.game.groups import GROUPS, State
from dqn_snake.game.moves import ENDINGS
from dqn_snake.game.records import Record, read_records
from dqn_snake.game.rules import PLAIN, WALLS, Rules, map_of, read_walls
from dqn_snake.inputs import InputError
from dqn_snake.training.planning import make_setup
from dqn_snake.training.presets import PRESETS, choose, flags
from dqn_snake.training.validation import trials
from dqn_snake.tutorial_envs import SnakeEnvBatch
from env_snake import SnakeEnv, VectorSnakeEnv
from snake_observations import OBSERVATIONS

MAP = "#..../..#../...../....#"
LATER = [((8, 8), Rules("rocks")), ((6, 4), Rules(wrap=True, foods=3)), ((4, 4), PLAIN)]


def greedy(envs):
    return AGENTS["greedy"].preferences(envs).argmax(axis=1)


@pytest.mark.parametrize(("size", "rules"), [*LATER, ((4, 4), Rules(foods=99))])
def test_a_record_holds_its_rules(size, rules, tmp_path):
    envs = VectorSnakeEnv([size], seed=2, rules=rules)
    record, heads, eaten = Record.begin(envs.boards), [], []
    while not record.ending:
        score = envs.boards.score[0]
        envs.move(greedy(envs))
        Record.note_moves([record], envs.boards)
        heads.append(envs.boards.head[0].tolist())
        eaten += heads[-1:] * (envs.boards.score[0] - score)
    (tmp_path / "game.jsonl").write_text(record.to_line())
    (read,) = read_records(tmp_path / "game.jsonl")
    assert read == record and read.heads().tolist() == heads
    spans = sorted(read.food_spans(), key=lambda span: span[-1])
    assert (
        [span[:2] for span in spans[: len(eaten)]] == [heads[n - 1] for n in read.meals()] == eaten
    )
    end = read.position(len(heads))
    assert np.array_equal(end.life(), envs.boards.life())
    assert np.array_equal(end.foods(0), envs.boards.foods(0))
    line = json.loads(record.to_line())
    given = {"walls": rules.walls, "wrap": rules.wrap, "at_once": rules.foods > 1}
    assert {key: key in line for key in given} == {key: bool(given[key]) for key in given}
    assert line["version"] == (1 if rules == PLAIN else 2)


@pytest.mark.parametrize("kind", [VectorSnakeEnv, SnakeEnvBatch])
def test_each_board_moves_on_with_its_next_game(kind):
    envs, resumed = (kind([(4, 4)] * 3, seed=n, later=LATER, late_starts=0.5) for n in (0, 1))
    moved = np.zeros(3, bool)
    for step in range(400):
        if step == 100:
            envs.move_on()
            resumed.load_state_dict(copy.deepcopy(envs.state_dict()))
        outcome = envs.step(greedy(envs))
        if step >= 100:
            moved |= outcome.ended
            resumed.step(greedy(resumed))
            assert np.array_equal(resumed.boards.life(), envs.boards.life())
        for i, boards in enumerate([envs.boards] * 3):
            level = (boards.width[i], boards.height[i]), boards.rules(i)
            assert level == (LATER[i] if moved[i] else ((4, 4), PLAIN))
            assert boards.open_cells[i] == (~boards.walls()[i]).sum()
            assert all(boards.life()[i, y, x] > 0 for x, y in boards.snake(i))
    assert moved.all() and envs.late_starts.used.reshape(3, -1).any(axis=1).all()


def random_level(rng, wrap, foods):
    """Walls are strewn until they make a map that is accepted: just those that the oracle joins."""
    while True:
        size = tuple(rng.integers(4, 8, 2).tolist())
        walls = np.argwhere(rng.random(size) < rng.uniform(0, 0.45)).tolist()
        game = oracle.Game(*size, [(1, 0), (0, 0)], walls=walls, wrap=wrap)
        game.snake, cells = [], list(filter(game.inside, game.cells()))
        lines = ([oracle.add(c, step, n) for n in range(4)] for c in cells for step in oracle.STEPS)
        has_room = any(all(map(game.inside, line)) for line in lines)
        if has_room and len(game.reach(cells[0], game.beside)) == game.area:
            return size, Rules(map_of(size, walls), wrap, foods), walls
        with pytest.raises(InputError, match="cannot be reached" if has_room else "no room"):
            Rules(map_of(size, walls), wrap, foods)


@pytest.mark.parametrize(("wrap", "foods"), list(product([False, True], [1, 2, 7, 99])))
def test_random_levels_give_the_oracles_games(wrap, foods):
    rng, endings = np.random.default_rng([wrap, foods]), set()
    sizes, rules, walls = zip(*(random_level(rng, wrap, foods) for _ in range(30)), strict=True)
    envs = VectorSnakeEnv(sizes, seed=foods, rules=rules)
    boards, games = envs.boards, [None] * len(sizes)
    for _ in range(150):
        for i, game in enumerate(games):
            if game is None or game.ending:
                snake = boards.snake(i).tolist()
                game = games[i] = oracle.Game(*sizes[i], snake, [], walls[i], wrap)
                assert all(map(game.inside, game.snake)) and not game.blocked(game.at(1, 0))
            lying = list(map(tuple, boards.foods(i).tolist()))
            assert lying[: len(game.foods)] == game.foods and not any(map(game.blocked, lying))
            assert len(set(lying)) == min(foods, game.area - len(game.snake))
            game.foods = lying
            assert list(map(tuple, boards.snake(i).tolist())) == game.snake
            assert envs.states[i].tolist() == game.ten()
        actions = (rng.random((len(sizes), 4)) + 0.95 * envs.safe_moves).argmax(axis=1)
        outcome = envs.step(actions)
        assert np.allclose(outcome.rewards, list(map(oracle.Game.step, games, actions)), atol=1e-5)
        assert list(map(ENDINGS.get, outcome.endings)) == [game.ending for game in games]
        endings |= {game.ending for game in games}
    assert {"wall", "body"} <= endings


def test_the_stall_and_the_win_count_the_open_cells():
    env = SnakeEnv(walls=MAP, wrap=True)
    env.reset(snake=[(2, 2), (1, 2), (0, 2)], food=(1, 0))
    assert [env.step(env.RIGHT)[3]["ending"] for _ in range(3 * 17)] == [None] * 50 + ["stall"]
    env = SnakeEnv(walls="..../####/####/####", seed=0)  # the last meal is the first
    assert env.step(env.direction)[3] == {"score": 1, "truncated": False, "ending": "win"}
    assert env.walls == [{"x": x, "y": y} for y in (1, 2, 3) for x in range(4)] and not env.foods


@pytest.mark.parametrize("walls", WALLS)
def test_named_walls_fit_every_board_and_can_be_filled(walls):
    sizes = [*product(range(4, 14), repeat=2), (256, 256), (4, 256)]
    assert VectorSnakeEnv(sizes, walls=walls).boards.open_cells[-2] < 256 * 256
    envs = VectorSnakeEnv([(12, 10)] * 4, "features", None, seed=0, walls=walls)
    while not envs.move(AGENTS["lanes"].preferences(envs).argmax(axis=1)).ended.all():
        pass
    assert (envs.boards.filled == 1).all() and (envs.boards.open_cells < 120).all()


def test_rocks_are_blocks_apart_and_drawn_from_the_seed():
    envs = VectorSnakeEnv([(20, 20)] * 50, walls="rocks", seed=1)
    walls = envs.boards.walls()
    blocks = walls[:, ::2, ::2]
    assert np.array_equal(blocks.repeat(2, axis=1).repeat(2, axis=2), walls)
    assert walls.mean() == pytest.approx(0.08, abs=0.002)
    assert blocks[:, 1:-1, 1:-1].sum() == blocks.sum()
    for board in blocks:
        assert all(board[y - 1 : y + 2, x - 1 : x + 2].sum() == 1 for y, x in np.argwhere(board))
    envs.reset()
    assert len({board.tobytes() for board in (*walls, *envs.boards.walls())}) == 100
    envs.reset(seed=1)
    assert np.array_equal(envs.boards.walls(), walls)


def test_a_position_lies_among_the_boards_own_walls():
    env = SnakeEnv(board=(12, 12), walls="rocks", wrap=True, foods=3, seed=0)
    snake, foods, walls = env.snake, env.foods, env.walls
    env.reset(snake=snake, food=foods)
    assert (env.snake, env.foods, env.walls) == (snake, foods, walls)
    env.reset(snake=[(0, 0), (11, 0), (10, 0)], food=(0, 11))
    assert (env.direction, env.food, len(env.foods)) == (env.RIGHT, {"x": 0, "y": 11}, 3)
    with pytest.raises(InputError, match="on the wall"):
        env.reset(snake=snake, food=walls[0])
    with pytest.raises(InputError, match="4 foods"):
        env.reset(snake=snake, food=[(x, 0) for x in range(4)])


@pytest.mark.parametrize(
    "text",
    ["{}", "{}\n", "\ufeff{}\n", "\n \n{}  \n\n\t\n"],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", " \r"])
def test_a_map_is_read_as_people_save_it(text, line_end):
    Path("my map.txt").write_bytes(text.format(MAP.replace("/", line_end)).encode())
    rules = Rules("my map.txt")
    assert (rules, rules.board) == (Rules(Path("my map.txt")), (5, 4))
    assert rules.walls == read_walls(rules.walls) == MAP


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("/..../.../..../....", "line 3: 3 cells, but the first row has 4"),
        ("..../....//..../....", "line 3: 0 cells"),
        ("..../..S./..../....", "line 2, column 3: 'S' is neither"),
        ("..../. ../..../....", "line 2, column 2: ' ' is neither"),
        ("..../..../..##/..#.", "row 4, column 4 cannot be reached from row 1, column 1"),
        ("...#/#.../..#./.#..", "no room to start"),
        ("####/####/####/####", "no room to start"),
        ("/".join(["." * 257] * 4), "257x4 board is out of range"),
        ("..../....", "4x2 board is out of range"),
        ("." * 2**21, "too large"),
        (" / ", "is empty"),
        ("....".encode("utf-16").decode("latin-1"), "UTF-8"),
    ],
    ids=range(12),
)
def test_a_bad_map_gets_one_line(text, cause):
    Path("map.txt").write_bytes(text.replace("/", "\n").encode("latin-1"))
    with pytest.raises(InputError, match=f"^map.txt.*{cause}.*$"):
        Rules("map.txt")


def test_walls_that_cannot_be_had_are_refused(monkeypatch):
    for name in ("rock", "."):
        with pytest.raises(InputError, match="neither a map's file nor one of: rocks"):
            Rules(name)
    monkeypatch.setitem(WALLS, "solid", lambda size, rng: np.ones(size))
    for board, cause in [((6, 6), "no room"), ((6, 8), "the shape must be")]:
        with pytest.raises(InputError, match=f"'solid' on 6x{board[1]}: {cause}"):
            SnakeEnv(board=board, walls="solid")


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize("rules", [Rules("rocks"), Rules(wrap=True), Rules(foods=3)])
def test_a_scripted_player_understands_a_rule_or_refuses_it(agent, rules):
    script = replace(AGENTS[agent], rules=rules)
    if agent == "cycle" and rules.walls:
        with pytest.raises(InputError, match="walls"):
            script.check_board((8, 8))
        return
    envs = script.make_envs([(8, 8)] * 8, seed=0)
    while not envs.move(script.preferences(envs).argmax(axis=1)).ended.all():
        pass
    least = {"random": 0.04, "greedy": 0.25, "cycle": 1, "lanes": 0.99, "careful": 0.7}
    assert envs.boards.filled.mean() >= least[agent]


def test_greedy_goes_the_short_way_round():
    envs = VectorSnakeEnv([(12, 12)], wrap=True)
    envs.reset(snake=[(5, 0), (4, 0), (3, 0)], food=(5, 10))
    assert greedy(envs).tolist() == [SnakeEnv.UP]


def test_a_state_is_its_groups_side_by_side():
    boards = VectorSnakeEnv([(7, 9), (8, 8)], seed=0, walls="rocks").boards
    state = State(*reversed(GROUPS))
    assert np.array_equal(state(boards), np.hstack([State(name)(boards) for name in state.names]))
    hidden = [GROUPS[name].value_only for name in state.names]
    assert hidden == sorted(hidden) and state.value_only == 28
    with pytest.raises(InputError, match="choose from"):
        State("food").without("tail")


def test_the_page_names_every_input():
    page = (ROOT / "docs/game.md").read_text("utf-8")
    for name, group in GROUPS.items():
        assert f"| `{name}` | {group.size} |" in page
    for name in ("scout", "far-scout", "peek", "close"):
        state = OBSERVATIONS[name].function
        assert f"| `{name}` | {state.size} numbers" in page
        assert f"| `{name}` | " + ", ".join(f"`{group}`" for group in state.names) + " |" in page
    names = {}
    exec(*snippets("docs/game.md"), names)
    assert names["envs"].boards.width.tolist() == [12, 10]


def test_edits_to_the_game_and_the_walls_and_groups_of_the_tinkering_page(tmp_path):
    """All in one, since the game is compiled anew for them."""
    project = copy_project(tmp_path / "project")
    page, chinese = (
        (ROOT / f"docs/tinkering{end}.md").read_text("utf-8") for end in ("", ".zh-CN")
    )
    walls = re.search("```py\n(.*?)```", page, re.DOTALL)[1]
    groups = re.search(r'OBSERVATIONS\["aged"\].*', page)[0]
    assert walls in chinese and groups in chinese
    forgotten = "@group(Inputs('mine', ('one',)))\n@kernel\ndef mine(out):\n    out[0] = 1"
    for name, before, after, end in [
        ("dqn_snake/game/rules.py", "START_LENGTH = 3", "START_LENGTH = 5", ""),
        ("dqn_snake/game/walls.py", "", "", walls),
        ("dqn_snake/game/groups.py", "", "", forgotten),
        ("snake_observations.py", "", "", groups),
    ]:
        source = (project / name).read_text("utf-8")
        assert before in source
        (project / name).write_text(source.replace(before, after) + "\n\n" + end, "utf-8")
    program = """
import pytest
from dqn_snake.game.groups import State
from env_snake import VectorSnakeEnv
from snake_observations import OBSERVATIONS, scout

assert OBSERVATIONS["aged"].function.size == scout.size + 8 - 1
boards = VectorSnakeEnv([(8, 8)] * 200, walls="scattered").boards
assert ((boards.life() > 0).sum(axis=(1, 2)) == 5).all() and boards.open_cells.min() < 60
with pytest.raises(ValueError, match="the group 'mine' left a number unwritten"):
    State("food", "mine")(boards)
"""
    subprocess.run([sys.executable, "-c", program], cwd=project, check=True)


def test_mazes_are_whole_blocks_and_differ_from_game_to_game():
    boards = VectorSnakeEnv([(20, 20)] * 100, seed=0, walls="maze").boards
    walls = boards.walls()
    assert np.array_equal(walls, walls[:, ::2, ::2].repeat(2, axis=1).repeat(2, axis=2))
    assert len({each.tobytes() for each in walls}) == 100
    cover = walls.mean(axis=(1, 2))
    assert 0.05 <= cover.min() < 0.1 and 0.3 < cover.max() < 0.5
    game = oracle.Game(20, 20, boards.snake(0), walls=boards.wall_cells(0))
    game.snake = []
    assert len(game.reach(tuple(boards.head[0]), game.beside)) == game.area


@pytest.mark.parametrize("thickness", [1, 2])
@pytest.mark.parametrize("wrap", [False, True])
@pytest.mark.parametrize("name", ["default", "lanes"])
def test_a_map_in_a_frame_plays_like_its_inside(name, wrap, thickness):
    inside = np.full((6, 8), ".")
    inside[2:4, 2:4] = "#"
    for file, rows in {
        "in": inside,
        "framed": np.pad(inside, thickness, constant_values="#"),
    }.items():
        Path(file).write_text("\n".join(map("".join, rows)))
    model = load_model(name)
    expected = play_games(model, games=3, walls="in", record=True)
    assert play_games(model, games=3, walls="framed", wrap=wrap, record=True) == expected
    save_model(replace(model, settings={"walls": "framed"}), "mine.pth")
    Path("framed").unlink()
    assert play_games(load_model("mine.pth"), games=3, wrap=wrap, record=True) == expected


@pytest.mark.parametrize(
    "rows",
    [
        "........../........../...#######/........../...#######/........../..........",
        "..######/..######/......../##.####./##.#..../##.#.###",
    ],
)
def test_every_start_can_be_survived(rows):
    def survives(game, moves=30):
        ahead = [cell for cell in game.beside(game.snake[0]) if not game.blocked(cell)]
        later = (oracle.Game(*size, [cell, *game.snake[:-1]], walls=game.walls) for cell in ahead)
        return not moves or any(survives(each, moves - 1) for each in later)

    size = Rules(rows).board
    boards = VectorSnakeEnv([size] * 100, seed=0, walls=rows).boards
    for i in range(100):
        assert survives(oracle.Game(*size, boards.snake(i), walls=boards.wall_cells(i)))


def test_a_model_that_wraps_takes_a_map_that_is_joined_through_the_edges():
    Path("tunnel.txt").write_text("..##....\n" * 6)
    model = replace(load_model("tutorial"), settings={"wrap": True})
    assert play_games(model, games=1, walls="tunnel.txt")[0].walls == 12


def test_a_model_says_what_it_never_met_and_the_command_trains_for_it():
    def advice(model, game):
        said = succeed("evaluate_dqn", "--games 1 --model", model, game).splitlines()[1]
        return said.partition("python train_dqn.py")[2].strip() if "never met" in said else None

    Path("thin.txt").write_text("......\n.##...\n" + "......\n" * 4)
    save_model(replace(load_model("default"), settings={"mix": "tiny"}), "even.pth")
    assert advice("even.pth", "--board 6") is advice("default", "--board 6x7") is None
    assert advice("default", "--board 8 --walls rooms --wrap") is None
    assert advice("even.pth", "--board 6x7") == ""
    assert advice("even.pth", "--board 5") == "--preset long"
    assert advice("default", "--walls thin.txt") == "--walls thin.txt"
    assert advice("lstm", "--board 6 --rule poison") == "--rule poison --preset lstm --board 6x6"


def test_a_mix_and_a_map_are_refused_together_and_a_goal_fits_its_board():
    Path("map.txt").write_text("......\n" * 6)
    assert "leave out --mix" in refuse("train_dqn", "--mix tiny --walls map.txt")
    assert "rules of its own" in refuse("train_dqn", "--preset long --no-wrap")
    assert not any(rules.walls for _, rules in make_setup(choose(None, {"walls": "none"})).later)
    assert {trial.goal for trial in trials(PRESETS["long"].changed(wrap=True))} == {None}


def test_a_map_with_thin_walls_chooses_its_own_preset_and_the_command_names_its_file():
    Path("thin.txt").write_text("......\n.##...\n" + "......\n" * 4)
    Path("blocks.txt").write_text("......\n" * 2 + "..##..\n" * 2 + "......\n" * 2)
    chosen = [(None, "thin.txt"), (None, "blocks.txt"), ("default", "thin.txt"), (None, "maze")]
    Path("large.txt").write_text("#" + "." * 19 + "\n" + ("." * 20 + "\n") * 19)
    chosen += [(None, "large.txt"), ("map", "large.txt")]
    configs = [choose(preset, {"walls": walls}) for preset, walls in chosen]
    assert [c.preset for c in configs] == ["map", *["default"] * 3, "large-map", "map"]
    assert ["--preset" in flags(c) for c in configs] == [False, False, True, False, False, True]
    assert str(configs[-1].rules) == "a map of 1 wall cell"
    said = succeed("train_dqn", "--walls thin.txt --steps 32 --envs 16 --eval-moves 9 --name mine")
    assert "lookahead" in said and "on lanes" not in said and "--walls thin.txt" in said
    assert "--board" not in said


@pytest.mark.parametrize("wrap", [False, True])
def test_the_searches_ahead_agree_with_plain_ones(wrap):
    def search(game, start, lag, is_goal):
        """The cells of the first way to a goal. The tail is `lag` moves behind on the clock."""
        ways, seen = deque([[start]]), {start}
        while ways and not is_goal(ways[0]):
            way = ways.popleft()
            for cell in game.beside(way[-1]):
                if game.inside(cell) and cell not in seen and game.life(cell) <= len(way) - lag:
                    seen.add(cell)
                    ways.append([*way, cell])
        return ways[0] if ways else None

    def escapes(game, start, lag):
        on_trail = lambda way: len(way) > 1 and game.life(way[-1]) > 1 - lag  # noqa: E731
        return search(game, start, lag, on_trail) is not None

    envs, checked = VectorSnakeEnv([(5, 4)] * 8, "lookahead", seed=0, walls=MAP, wrap=wrap), set()
    for _ in range(60):
        for i, facts in enumerate(envs.states[:, :15].reshape(-1, 3, 5) / 2):
            parts = envs.boards.snake, envs.boards.foods, envs.boards.wall_cells
            game = oracle.Game(5, 4, *(part(i) for part in parts), wrap)
            cells = [game.go(game.snake[0], step) for step in game.turns()]
            last, expected = len(game.snake) + 1 == game.area, np.zeros((3, 5))
            for row, cell in zip(expected, cells, strict=True):
                if game.blocked(cell) or sum(map(game.blocked, cells)) > 1:
                    continue
                eats = cell == game.food
                row[0] = escapes(game, cell, eats) or (eats and last)
                if way := search(game, cell, 0, lambda way, game=game: way[-1] == game.food):
                    fed = copy.copy(game)
                    fed.snake = (way[::-1] + game.snake)[: len(game.snake) + 1]
                    row[2], row[3] = 16 / (15 + len(way)), last or escapes(fed, game.food, 1)
            for column, near in ((1, expected[:, 2]), (4, expected[:, 2] * expected[:, 3])):
                expected[:, column] = (near > 0) & (near == near.max())
            assert np.allclose(facts, expected)
            checked |= {tuple(row[[0, 3]]) for row in expected if row[2]}
        envs.step(AGENTS["careful"].preferences(envs).argmax(axis=1))
    assert {(1, 1), (1, 0)} <= checked
