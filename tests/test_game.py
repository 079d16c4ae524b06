import copy
import json
import pickle
import random
from collections import Counter

import numpy as np
import oracle
import pytest
import torch
from helpers import DATA

from dqn_snake.baselines import AGENTS
from dqn_snake.game.geometry import TURNED
from dqn_snake.game.moves import ENDINGS
from dqn_snake.game.records import Record, read_records
from dqn_snake.game.rules import PLAIN, Rules
from dqn_snake.game.strategy import features as f
from dqn_snake.game.strategy.lanes import lane_headings
from dqn_snake.inputs import InputError
from dqn_snake.tutorial_envs import SnakeEnvBatch
from env_snake import SnakeEnv, VectorSnakeEnv
from snake_observations import OBSERVATIONS, rover

SIZES = [(4, 4), (5, 5), (6, 5), (5, 8), (7, 9), (8, 6), (12, 11), (4, 13)]
LEVELS = [  # every combination of the rules
    (size, Rules(walls, wrap, foods))
    for size, walls in [
        ((4, 5), ""),
        ((8, 8), "rocks"),
        ((8, 6), "maze"),
        ((5, 4), "#...#/..#../...../#...."),
    ]
    for wrap in (False, True)
    for foods in (1, 3)
] + [((4, 4), Rules(foods=99)), ((9, 7), Rules("pillars", True)), ((4, 4), Rules(wrap=True))]
BOTH = [(size, PLAIN) for size in SIZES] + LEVELS
FOR_THE_VALUE = "far_food far_tail far_walls board"
STATES = {  # stored models depend on the order
    "nearby": f"blocked stays food tail hunger wall_parity {FOR_THE_VALUE}",
    "no-parity": f"blocked stays food tail hunger blank_parity {FOR_THE_VALUE}",
    "sight": f"blocked stays food tail hunger parity odd_walls lines {FOR_THE_VALUE} food_rays",
}
STEPS = [json.loads(line) for line in (DATA / "tutorial-steps.jsonl").read_text().splitlines()]


def twin(boards, i):
    size, rules = (int(boards.width[i]), int(boards.height[i])), boards.rules(i)
    cells = (part(i).tolist() for part in (boards.snake, boards.foods, boards.wall_cells))
    return oracle.Game(*size, *cells, rules.wrap, rules.foods)


def lockstep(levels, reward, steps):
    """Play the engine and the oracle side by side: mostly well, so that boards get crowded."""
    rng = np.random.default_rng(0)
    sizes, rules = zip(*levels, strict=True)
    envs = VectorSnakeEnv(sizes, "features", reward, seed=1, rules=rules)
    games = [twin(envs.boards, i) for i in range(len(sizes))]
    for _ in range(steps):
        lots = rng.random((len(sizes), 3))
        luck = rng.random((len(sizes), 1))
        lots = np.where(luck < 0.93, AGENTS["lanes"].preferences(envs), lots + 2 * envs.safe_moves)
        turns = np.where(luck[:, 0] < 0.995, lots.argmax(axis=1), rng.integers(3, size=len(sizes)))
        before, headings = copy.deepcopy(games), TURNED[envs.boards.heading, turns]
        states, boards = envs.states, envs.boards.take(np.arange(len(sizes)))
        outcome = envs.step(turns)
        for i, game in enumerate(games):
            paid = game.step(headings[i])
            yield before[i], boards.take(np.array([i])), states[i], turns[i], game, paid, outcome, i
            if game.ending:
                games[i] = twin(envs.boards, i)
                continue
            assert list(map(tuple, envs.boards.snake(i).tolist())) == game.snake
            foods = list(map(tuple, envs.boards.foods(i).tolist()))
            assert foods[: len(game.foods)] == game.foods and not any(map(game.blocked, foods))
            assert len(set(foods)) == min(game.at_once, game.area - len(game.snake))
            game.foods = foods


def test_the_tutorials_positions():
    assert len(STEPS) == 120
    for case in STEPS:
        env = SnakeEnv(board=case["board"])
        assert env.reset(snake=case["snake"], food=case["food"]).tolist() == case["state"]
        state, reward, done, _ = env.step(case["action"])
        assert (reward, done) == (pytest.approx(case["reward"], abs=1e-5), case["done"])
        assert case["next_state"] in (None, state.tolist())


def test_rules_reward_and_simple_observations_agree_with_the_oracle():
    endings, headings, entries = Counter(), set(), {**OBSERVATIONS, **OBSERVATIONS.retired}
    for game, boards, _, _, after, paid, outcome, i in lockstep(BOTH, "tutorial", 150):
        assert outcome.rewards[i] == pytest.approx(paid, abs=1e-5)
        assert ENDINGS.get(outcome.endings[i]) == after.ending
        assert outcome.dones[i] == (after.ending in ("win", "wall", "body"))
        assert outcome.scores[i] == len(after.snake) - 3
        see = {name: entry.function(boards)[0].tolist() for name, entry in entries.items()}
        assert boards.food_offset[0].tolist() == game.way(game.snake[0], game.food)
        assert see["ten"] == game.ten()
        assert see["ten-and-turn"] == game.ten() + [turn == game.last_turn for turn in range(3)]
        assert see["pixels"] == [game.pixels()]
        groups = game.groups()
        for name in (
            *STATES,
            "close",
            "close-no-parity",
            "far-sight",
            "scout",
            "far-scout",
            "peek",
        ):
            names = STATES[name].split() if name in STATES else OBSERVATIONS[name].function.names
            assert np.allclose(see[name], [n for group in names for n in groups[group]], atol=1e-6)
        searched = 3 * 5  # test_levels.py checks these
        expected = [n for group in rover.names for n in groups[group]]
        assert np.allclose(see["lookahead"][searched:], expected, atol=1e-6)
        assert see["image"] == game.image()
        endings[after.ending] += 1
        headings.add(game.heading)
    assert len(headings) == 4 and all(endings[name] for name in ("win", "wall", "body"))


@pytest.mark.parametrize("laps", [1, 6])
def test_a_meal_clears_the_visits_however_long_the_snake_has_circled(laps):
    env = SnakeEnv(board=(4, 4), seed=0)
    env.reset(snake=[(2, 0), (1, 0), (0, 0)], food=(0, 3))
    up, down, left, right = range(4)
    detour, lap = [right, down, left], [left, down, right, up]  # later laps push it off the trail
    for heading in detour + lap * laps + [left, left, down]:
        env.step(heading)
    visits = env.batch.boards.marks["visits"]
    assert visits.max() == laps + 1
    env.step(down)
    assert env.score == 1 and not visits.any()


def expected_features(game, lanes):
    head, area = game.snake[0], game.area
    free, exits = area - len(game.snake), game.lanes if lanes else game.beside
    cells = [game.go(head, step) for step in game.turns()]
    usable = [not game.blocked(cell) and cell in exits(head) for cell in cells]
    if lanes and sum(usable) < 2:
        usable = [False] * 3
    paths = [
        game.moves_to_food(c, exits) if u else None for c, u in zip(cells, usable, strict=True)
    ]
    facts = np.zeros((3, f.LANE_FACTS if lanes else f.SPACE_FACTS))
    for fact, cell, path in zip(facts, cells, paths, strict=True):
        if game.blocked(cell):
            fact[f.FATAL] = 1
            continue
        fact[f.EATS] = cell in game.foods
        fact[f.TOWARD] = game.distance(cell, game.food) < game.distance(head, game.food)
        for c in set(game.beside(cell)) - {head}:
            fact[f.HUG] += (game.life(c) / (game.life(c) + free) if game.inside(c) else 0.25) / 3
        if path is not None:
            extra = path - min(p for p in paths if p is not None)
            fact[[f.SHORTEST, f.NEARNESS, f.DETOUR]] = (
                not extra,
                16 / (16 + path),
                extra / (8 + extra),
            )
        if not lanes:
            region = game.reach(cell, game.beside)
            fact[f.AREA] = len(region) / free
            fact[f.TAIL] = any(c in region for c in game.beside(game.snake[-1]))
        elif cell in game.lanes(head):
            body = game.snake if cell in game.foods else game.snake[:-1]
            fact[f.LANE] = 1
            fact[f.DEAD_END] = free > 1 and all(
                c in body or not game.inside(c) for c in exits(cell)
            )
            pocket, wait, room = game.stranding(cell)
            if pocket:
                fact[[f.STRANDS, f.STRANDED]] = 1, (len(pocket) / free) ** 0.5
                fact[[f.WAIT, f.STRANDED_FOOD]] = wait / (wait + free), game.food in pocket
                fact[f.COSTLY] = 2 * wait > free or (game.food in room and len(room) <= 6)
    window = [game.blocked(game.at(a, r)) for a in range(2, -3, -1) for r in range(-2, 3)]
    offsets = np.array(game.offset(game.food) + game.offset(game.snake[-1]))
    overview = [len(game.snake) / area, 8 / (8 + free), 200 / (200 + area), area % 2]
    return facts, [*facts.ravel(), *window, *offsets / max(game.width, game.height), *overview]


def test_features_and_their_reward_agree_with_the_oracle():
    seen = 0
    for game, boards, state, turn, after, _, outcome, i in lockstep(BOTH, "lanes", 200):
        facts, expected = expected_features(game, lanes=True)
        assert np.allclose(state, expected, atol=1e-6)
        assert np.allclose(f.open_space(boards)[0], expected_features(game, False)[1], atol=1e-6)
        seen += facts.max(axis=0)

        cells, taken = game.area, facts[turn]
        goal = cells - 2 if cells % 2 else cells
        tidy = [2 * m[f.SHORTEST] + 3 * m[f.HUG] + 0.05 * t for t, m in enumerate(facts)]
        best = max([tidy[t] for t, m in enumerate(facts) if m[f.LANE] > m[f.COSTLY]], default=0)
        paid = taken[f.EATS] * (4 if len(after.snake) == goal else 1) - max(best - tidy[turn], 0)
        paid -= 3 * (1 - taken[f.LANE]) + 2.5 * taken[f.COSTLY]
        if taken[f.FATAL]:
            paid = -6 if len(game.snake) < goal else 0
        assert outcome.rewards[i] == pytest.approx(paid, abs=1e-5)
    assert np.all(seen > 0), "some feature was never put to the test"


def test_the_lanes_reward_is_the_same_whatever_is_observed():
    rng = np.random.default_rng(0)
    both = [VectorSnakeEnv(SIZES, name, "lanes", seed=3) for name in ("features", "ten-and-turn")]
    for _ in range(50):
        actions = rng.integers(3, size=len(SIZES))
        assert np.array_equal(*(envs.step(actions).rewards for envs in both))


@pytest.mark.parametrize("size", SIZES)
def test_lanes_join_every_cell(size):
    game = oracle.Game(*size, [(-1, -1), (-2, -1)])
    for x, y in game.cells():
        exits = {oracle.add((x, y), oracle.STEPS[h]) for h in lane_headings(*size, x, y)}
        assert exits == set(game.lanes((x, y)))
        assert len(game.reach((x, y), game.lanes)) == size[0] * size[1]


def test_the_tutorials_interface():
    env = SnakeEnv()
    state = env.reset()
    assert (state.dtype, state.shape) == (np.float32, (10,))
    assert (env.width, env.height, env.cell_size, env.snake_speed) == (800, 600, 20, 15)
    assert (env.map_width, env.map_height, env.score, env.done) == (40, 30, 0, False)
    assert (env.UP, env.DOWN, env.LEFT, env.RIGHT, env.HEAD, env.direction) == (0, 1, 2, 3, 0, 3)
    head = env.snake[env.HEAD]
    assert env.snake == [{"x": head["x"] - i, "y": head["y"]} for i in range(3)]
    env.step(env.LEFT)  # the reverse
    assert env.direction == env.RIGHT and env.snake[0]["x"] == head["x"] + 1


def test_the_snake_and_the_food_refuse_changes_and_can_be_handed_back():
    env = SnakeEnv(seed=0)
    changes = ["env.food['x'] = 1", "env.snake.append(env.food)", "env.snake[0]['y'] += 1"]
    for change in [*changes, "env.food = {}", "del env.snake[-1]"]:
        with pytest.raises(TypeError, match="reset"):
            exec(change, {"env": env})
    snake, food = copy.deepcopy(env.snake), env.food.copy()
    snake.append({"x": snake[-1]["x"], "y": snake[-1]["y"] + 1})
    food |= {"x": 39, "y": 29}
    env.reset(snake=snake, food=food)
    assert (env.snake, env.food) == (snake, food)


def test_an_observation_may_reuse_its_array(monkeypatch):
    one = np.zeros((1, 2), np.float32)
    refill = lambda boards: one.__setitem__(..., boards.head) or one  # noqa: E731
    monkeypatch.setitem(OBSERVATIONS, "mine", OBSERVATIONS["ten"]._replace(function=refill))
    envs = VectorSnakeEnv([(20, 20)], "mine", seed=0)
    for _ in range(2):
        states, outcome = envs.states, envs.step(np.array([SnakeEnv.RIGHT]))
        assert (outcome.next_states - states).tolist() == [[1, 0]]


@pytest.mark.parametrize("observation", ["ten", "pixels"])
def test_a_batch_of_snake_envs_is_the_vector_env(observation):
    options, rng = {"seed": 1, "late_starts": 0.5, "max_moves": 20}, np.random.default_rng(0)
    both = [kind([(5, 5)] * 3, observation, **options) for kind in (VectorSnakeEnv, SnakeEnvBatch)]
    for actions in rng.integers(4, size=(200, 3)):
        fast, slow = ((*envs.step(actions), envs.states) for envs in both)
        assert all(map(np.array_equal, fast, slow))


def test_a_reader_can_override_the_state():
    class Mine(SnakeEnv):
        def _get_state(self):
            return np.append(super()._get_state(), self.food["x"] - self.snake[0]["x"])

    env = Mine(board=(8, 8))
    assert env.reset(snake=[(2, 0), (1, 0), (0, 0)], food=(7, 7))[10] == 5
    assert env.step(env.RIGHT)[0][10] == 4


@pytest.mark.parametrize(
    ("size", "xs", "ys"),
    [
        ((14, 12), range(3, 7), range(3, 5)),
        ((6, 12), range(2, 5), range(12)),
        ((4, 4), [2], range(4)),
    ],
)
def test_starts(size, xs, ys):
    heads = VectorSnakeEnv([size] * 1000, seed=0).boards.head.tolist()
    assert set(map(tuple, heads)) == {(x, y) for x in xs for y in ys}


def test_food_is_uniform_over_the_free_cells():
    env, snake = SnakeEnv(board=(4, 4), seed=0), [(2, 1), (1, 1), (0, 1)]
    counts = Counter()
    for _ in range(2600):
        env.reset(snake=snake)
        counts[env.food["x"], env.food["y"]] += 1
    assert len(counts) == 13 and not counts.keys() & snake
    assert min(counts.values()) > 150 and max(counts.values()) < 250


def test_the_tails_cell_kills_and_the_end_is_final():
    env = SnakeEnv(board=(6, 6))
    env.reset(snake=[(1, 1), (1, 2), (2, 2), (2, 1)], food=(5, 5))
    last, reward, done, info = env.step(env.RIGHT)
    assert (reward, done, info["ending"], info["truncated"]) == (-20, True, "body", False)
    state, reward, done, _ = env.step(env.UP)
    assert (state.tolist(), reward, done) == (last.tolist(), 0, True)


def test_a_stall_is_a_truncation():
    env, circle = (
        SnakeEnv(board=(6, 6)),
        [SnakeEnv.UP, SnakeEnv.LEFT, SnakeEnv.DOWN, SnakeEnv.RIGHT],
    )
    env.reset(snake=[(2, 1), (1, 1), (0, 1)], food=(5, 5))
    steps = [env.step(circle[move % 4]) for move in range(3 * 36)]
    assert [done for _, _, done, _ in steps] == [False] * 107 + [True]
    assert steps[-1][3]["truncated"]


@pytest.mark.parametrize(("reward", "stall"), [("events", 0), ("no-stalling", -4)])
def test_the_learned_players_are_paid_for_events_alone(reward, stall):
    pay = {None: 0, "win": 4, "wall": -8, "body": -8, "stall": stall}
    for before, *_, after, _, outcome, i in lockstep(BOTH[:3], reward, 300):
        assert outcome.rewards[i] == len(after.snake) - len(before.snake) + pay[after.ending]
    env = SnakeEnv(board=(6, 6), observation="sight", reward=reward)
    env.reset(snake=[(2, 1), (1, 1), (0, 1)], food=(5, 5))
    assert [env.step(0)[1] for _ in range(3 * 36)] == [0] * 107 + [stall]


def test_a_cut_off_game_keeps_its_last_state_and_is_not_done():
    envs = VectorSnakeEnv([(20, 20)], seed=0, max_moves=2)
    envs.step(np.array([SnakeEnv.UP]))
    outcome = envs.step(np.array([SnakeEnv.UP]))
    assert outcome.ended[0] and not outcome.dones[0]
    assert outcome.next_states[0, 6 + SnakeEnv.UP] == envs.states[0, 6 + SnakeEnv.RIGHT] == 1


def test_frames_are_stacked_and_start_anew_with_each_game():
    envs = VectorSnakeEnv([(6, 6)], "pixels", seed=0)
    for _ in range(20):
        before, outcome = envs.states, envs.step(np.array([SnakeEnv.RIGHT]))
        assert np.array_equal(outcome.next_states[0, 0], before[0, 1])
        assert np.array_equal(envs.states[0, 0], envs.states[0, 1]) == outcome.ended[0]


def test_late_starts_are_positions_that_were_reached():
    envs = VectorSnakeEnv([(6, 6), (6, 4)] * 4, "features", seed=0, late_starts=0.5)
    reached, starts = set(), []
    for _ in range(1500):
        ended = envs.step(AGENTS["lanes"].preferences(envs).argmax(axis=1)).ended
        for i in np.argsort(ended):  # a position can be reached and reused in the same step
            snake = envs.boards.snake(i)
            if ended[i]:
                starts.append(len(snake))
                assert len(snake) == 3 or snake.tobytes() in reached
                assert envs.boards.food[i].tolist() not in snake.tolist()
            reached.add(snake.tobytes())
    assert 0.3 < np.mean(np.array(starts) > 9) < 0.7
    assert envs.boards.height.tolist() == [6, 4] * 4, "a board keeps its size"


@pytest.mark.parametrize("action", [1, np.int8(1), np.uint64(1), np.array(1), torch.tensor([1])])
def test_any_integer_is_an_action(action):
    env = SnakeEnv(seed=0)
    env.step(action)
    assert env.direction == env.DOWN


@pytest.mark.parametrize("action", [-1, 4, 10**30, 1.0, "up", None, torch.tensor(7)])
def test_other_actions_are_refused(action):
    with pytest.raises(ValueError, match="action"):
        SnakeEnv().step(action)


@pytest.mark.parametrize(
    ("snake", "food"),
    [
        ([(1, 0), (0, 0)], (3, 3)),
        ([(3, 0), (1, 0), (0, 0)], (3, 3)),
        ([(0, 0), (1, 0), (0, 0)], (3, 3)),
        ([(4, 0), (3, 0), (2, 0)], (3, 3)),
        ([(2, 0), (1, 0), (0, 0)], (1, 0)),
        ([(2, 0), (1, 0), (0, 0)], (-1, 0)),
        ([(2.5, 0), (1, 0), (0, 0)], (3, 3)),
        ([(x if y % 2 else 3 - x, y) for y in range(4) for x in range(4)], None),
        (None, (3, 3)),
    ],
)
def test_impossible_positions_are_refused(snake, food):
    env = SnakeEnv(board=(4, 4))
    before = env.snake
    with pytest.raises(ValueError, match="snake"):
        env.reset(snake=snake, food=food)
    assert env.snake == before


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda e: pickle.loads(pickle.dumps(e))]
)
def test_a_copy_plays_on_alike_and_apart(clone, screen):
    env = SnakeEnv(board=(5, 5), observation="features", reward="lanes", seed=0)
    env.render()
    other, games = clone(env), []
    env.close()
    for each in (env, other):
        moves = random.Random(0)
        steps = [
            each.step(moves.randrange(3))[:3] if not each.done else [each.reset()]
            for _ in range(99)
        ]
        games.append([(step[0].tolist(), *step[1:]) for step in steps])
    assert games[0] == games[1]


def test_pythons_random_decides_the_games_until_there_is_a_seed():
    def starts(env, seed):
        random.seed(seed)
        return [(env.reset().tolist(), env.snake, env.food) for _ in range(3)]

    env = SnakeEnv()
    assert starts(env, 0) == starts(env, 0) == starts(SnakeEnv(), 0) != starts(env, 1)
    assert starts(SnakeEnv(seed=5), 0) == starts(SnakeEnv(seed=5), 1)
    heads = [random.seed(0) or VectorSnakeEnv([(20, 20)] * 9).boards.head for _ in range(2)]
    assert np.array_equal(*heads)
    before = random.getstate()
    SnakeEnvBatch([(6, 6)], seed=0).reset()
    assert random.getstate() == before


def test_what_is_assigned_counts_or_is_refused():
    env = SnakeEnv(board=(8, 8))
    env.reset(snake=[(2, 1), (1, 1), (0, 1)], food=(2, 5))
    env.direction = env.DOWN
    assert env._get_state().tolist() == [1, 0, 0, 0, 1, 0, 0, 1, 0, 0]
    env.step(env.UP)  # now the reverse
    assert env.snake[0] == {"x": 2, "y": 2}
    env.done, env.score, env.width = False, 0, 160  # no change, as in the tutorial's reset
    changes = {"direction": env.UP, "score": 5, "map_width": 9, "cell_size": 5, "wrap": True}
    for name, value in (changes | {"foods": 3, "walls": "rocks", "UP": 1}).items():
        with pytest.raises((AttributeError, InputError), match=f"{name}|face"):
            setattr(env, name, value)
    env.done = True
    assert env.step(env.DOWN)[1:] == (0, True, {"score": 0, "truncated": False, "ending": "rule"})
    with pytest.raises(InputError, match="reset"):
        env.done = False


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"width": 400, "board": (8, 8)}, "leave out width"),
        ({"cell_size": 2.5}, "cell_size"),
        ({"seed": -1}, "seed"),
        ({"foods": 0}, "foods"),
        ({"wrap": "no"}, "wrap"),
        ({"walls": [(1, 1)]}, "walls"),
        ({"walls": "..../..../..../....", "board": (8, 8)}, "the map is 4x4"),
    ],
)
def test_arguments_that_cannot_count_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        SnakeEnv(**options)


@pytest.mark.parametrize("name", ["_move", "_is_alive", "_random_food"])
def test_a_method_that_would_never_be_called_is_refused(name):
    with pytest.raises(InputError, match=f"{name}.*tinkering"):
        type("Mine", (SnakeEnv,), {name: lambda self: None})()


@pytest.mark.parametrize("reward", ["plain", None])
def test_an_edit_to_step_ends_the_game_in_a_batch(reward, monkeypatch, tmp_path):
    step = SnakeEnv.step

    def poisoned(self, action):
        state, paid, done, info = step(self, action)
        return state, paid, done or self.snake[0]["x"] == 4, info

    monkeypatch.setattr(SnakeEnv, "step", poisoned)
    envs = pickle.loads(pickle.dumps(SnakeEnvBatch([(8, 8)], reward=reward, seed=0)))
    envs.reset(snake=[(2, 1), (1, 1), (0, 1)], food=(7, 7))
    record = Record.begin(envs.boards)
    for last in (False, True):
        outcome = envs.move([SnakeEnv.RIGHT])
        Record.note_moves([record], envs.boards)
        assert outcome.ended[0] == outcome.dones[0] == last
    (tmp_path / "game.jsonl").write_text(record.to_line())
    assert read_records(tmp_path / "game.jsonl")[0].ending == "rule"


@pytest.mark.parametrize("observation", ["ten", "pixels"])
def test_a_game_that_is_over_earns_nothing_more(observation):
    envs = VectorSnakeEnv([(6, 6)], observation, seed=0)
    envs.reset(snake=[(5, 1), (4, 1), (3, 1)], food=(5, 2))
    last, after = envs.move([SnakeEnv.RIGHT]), envs.move([SnakeEnv.DOWN])
    assert (last.rewards[0], after.rewards[0], after.dones[0]) == (-10, 0, True)
    assert np.array_equal(last.next_states, after.next_states)


def test_a_batch_takes_indices_and_masks_and_refuses_others():
    envs = VectorSnakeEnv(np.full((3, 2), 20), seed=0)
    envs.step([SnakeEnv.UP] * 3)
    envs.restart([False, False, True])
    envs.restart([0])
    assert envs.boards.moves.tolist() == [0, 1, 0]
    with pytest.raises(IndexError):
        envs.restart([3])
    for actions in ([0, 0, 4], [0, 0], [0.0] * 3):
        with pytest.raises(InputError, match="action"):
            envs.step(actions)
    assert envs.boards.moves.tolist() == [0, 1, 0]


def test_a_seed_also_decides_the_late_starts():
    envs, lengths = VectorSnakeEnv([(4, 4)] * 4, late_starts=0.9), []
    for _ in range(2):
        envs.reset(seed=3)
        steps = (envs.step(AGENTS["greedy"].preferences(envs).argmax(axis=1)) for _ in range(99))
        lengths.append([step.scores.tolist() for step in steps])
    assert lengths[0] == lengths[1]
