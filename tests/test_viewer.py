"""The real window loop, driven by real pygame events on SDL's dummy display."""

import io
import json
import math
import re
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import refuse, same_weights, succeed, train
from PIL import Image

import play
from dqn_checkpoint import BUNDLED, Model, load_model
from dqn_snake.baselines import AGENTS
from dqn_snake.game.geometry import LEFT, RIGHT
from dqn_snake.game.groups import GROUPS, State
from dqn_snake.game.picture import (
    FIRST_SHADE,
    FOOD,
    FRAME,
    GROUND,
    PALETTE,
    WALLS,
    board_picture,
    cell_layout,
    indexed_picture,
)
from dqn_snake.game.records import Record
from dqn_snake.game.rules import Rules
from dqn_snake.game.strategy import features
from dqn_snake.viewer import controls as dqn_controls
from dqn_snake.viewer import drawing, panel, state, watch
from dqn_snake.viewer import gif as snake_gif
from dqn_snake.viewer.controls import Controls
from dqn_snake.viewer.drawing import INPUT, BoardView
from dqn_snake.viewer.playback import LiveGame, Replay
from dqn_snake.viewer.window import pygame
from env_snake import SnakeEnv, VectorSnakeEnv
from q_network import Actor, Architecture
from snake_observations import OBSERVATIONS

pytestmark = pytest.mark.usefixtures("screen")


def press(*keys):
    for key in keys:
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.key.key_code(key)))


def picture():
    return pygame.surfarray.array3d(pygame.display.get_surface())


@pytest.fixture
def written(monkeypatch):
    """Every text that the window has drawn."""
    texts, words = [], drawing.words
    for module in (drawing, panel, state):
        monkeypatch.setattr(module, "words", lambda *a: texts.append(a[0]) or words(*a))
    return texts


@pytest.fixture
def drive(monkeypatch):
    """Run play.py. After each frame, the generator `user` goes on to its next `yield`."""
    draw = panel.Layout.draw

    def run(user, *flags):
        script = []

        def draw_and_act(layout, screen, controls, title):
            draw(layout, screen, controls, title)
            run.layout = layout
            script.append(script[0] if script else user(controls))
            assert len(script) < 2000
            if next(script[0], "done") == "done":
                pygame.event.post(pygame.event.Event(pygame.QUIT))

        monkeypatch.setattr(panel.Layout, "draw", draw_and_act)
        output = succeed("play", *flags)
        assert next(script[0], "done") == "done", "the window closed too early"
        return output

    return run


def test_pause_step_restart_and_next(drive):
    def user(controls):
        assert pygame.display.get_caption()[0] == "RL Snake"
        press("r", "space")
        yield
        start = picture()
        press("right", "right", ".")
        yield
        third, values = picture(), controls.game.values
        assert controls.paused and controls.game.move == 3 and (start != third).any()
        press("right", "left")
        yield
        assert (picture() == third).all() and (controls.game.values == values).all()
        press("left", ",", "left", "left")
        yield
        assert (picture() == start).all()
        press("n", "space")
        yield
        assert controls.number == 1 and (picture() != start).any()
        press("space")
        while controls.game.move < 2:
            yield

    assert "unfinished" in drive(user, "--seed 0")


def test_speed_keys(drive):
    def user(controls):
        press("space")
        for keys, speed in [
            ([], 15),
            (["up"], 30),
            (["-"] * 9, 1),
            (["="] * 20, math.inf),
            (["0"], 15),
        ]:
            press(*keys)
            yield
            assert controls.speed == pytest.approx(speed, abs=0.5)

    drive(user)


def test_snake_speed_is_the_starting_speed(monkeypatch):
    init = SnakeEnv.__init__

    def edited(env, *args, **options):
        init(env, *args, **options)
        env.snake_speed = 5

    monkeypatch.setattr(SnakeEnv, "__init__", edited)
    controls = Controls(lambda n: LiveGame(AGENTS["cycle"], (8, 8), 0, n), range(1), None)
    for _ in range(8):
        controls.pass_time(0.25)
    assert controls.game.move == 10
    assert '"startingSpeed":5}' in play.show(agent="greedy", board=4).html()


@pytest.mark.parametrize("moves", [50_000, 170_000])
def test_left_alone_it_reaches_the_win_in_under_three_minutes_of_game_time(monkeypatch, moves):
    monkeypatch.setattr(dqn_controls, "FRAME_BUDGET", math.inf)
    snake = [(2, 0), (1, 0), (0, 0)]
    record = Record((40, 30), snake, [(5, 5)], bytearray(moves), "win")  # only its length counts
    controls, seconds = Controls(lambda number: play.Replay(record), range(1), None), 0
    while not controls.game.at_end:
        controls.pass_time(0.25)
        seconds += 0.25
    assert 60 < seconds < 150


def test_it_plays_its_games_and_closes(monkeypatch):
    monkeypatch.setattr(dqn_controls, "REST_AT_END", 0)
    output = succeed("play", "--model lanes --board 4x4 --games 2 --speed 0 --seed 1")
    assert output.count("win after") == output.count("score 13, total reward") == 2


@pytest.mark.parametrize("key", ["escape", "q"])
def test_quit_keys(drive, key):
    def user(controls):
        press(key)
        yield
        assert not controls.running

    drive(user)


def test_two_quick_keys_are_two_turns_and_never_a_reversal(drive, written):
    def user(controls):
        yield
        assert controls.game.move == 0, "it waits for the first key"
        plain = picture()
        press("h")
        yield
        assert (picture() != plain).any()
        press("left", "up", "a", "d", "s", "s")  # the first and the fourth would be reversals
        while controls.game.move < 4:
            yield
        assert controls.game.record.to_line().count('"ULDD') == 1
        assert "Paused" not in written
        press("space")
        yield
        assert "Paused" in written
        press("space")
        while not controls.game.at_end:
            yield
        assert f"Score {controls.game.boards.score[0]} after {controls.game.move} moves" in written
        assert any(text.startswith("R plays it again") for text in written)
        press("r")
        yield
        assert controls.game.move == 0

    output = drive(user, "--human --speed 60 --seed 0")
    assert "wall after" in output and "reward" not in output


def test_a_person_plays_by_any_rules_even_when_no_model_can(drive, monkeypatch, written):
    Path("map.txt").write_text("......\n.##...\n......\n......\n")
    flags = "--human --walls map.txt --wrap --foods 2 --seed 0"

    def user(controls):
        press("h", "up")
        while controls.game.move < 1:
            yield
        record = controls.game.record
        assert (record.board, record.wrap, record.at_once) == ((6, 4), True, 2)
        assert record.walls == [[1, 1], [2, 1]]
        assert controls.show_hint == ("hint" in written) == controls.game.has_hints

    assert "hints from the bundled model" in drive(user, flags)
    written.clear()
    monkeypatch.setattr(State, "__call__", lambda state, boards: np.zeros((len(boards), 3)))
    assert "There are no hints" in drive(user, flags)
    assert "learned on" in refuse("play", flags, "--model default")
    assert "the map is 6x4" in refuse("play", flags, "--board 8x8")


def test_a_game_ends_where_an_edit_to_snake_env_ends_it(monkeypatch):
    step = SnakeEnv.step

    def poisoned(env, action):
        state, reward, done, info = step(env, action)
        return state, reward, done or env.score == 2, info

    monkeypatch.setattr(SnakeEnv, "step", poisoned)
    model = replace(load_model("tutorial"), snake_env=True)
    assert play.show(model, seed=0).games[0]["label"] == "Game 1: ended by a rule, score 2"


def test_a_chosen_reversal_is_called_straight_on(drive, written):
    def user(controls):
        game = controls.game
        press("space")
        yield
        while not (game.values.argmax() == LEFT and game.boards.heading[0] == RIGHT):
            game.forward()
        written.clear()
        yield
        assert {"left (goes right)", "chosen"} < set(written)
        assert game.chosen_heading() == RIGHT

    drive(user, "--model tutorial --seed 0")


def test_a_replay_has_only_the_games_of_its_file(drive):
    succeed("evaluate_dqn", "--agent greedy --board 4x4 --games 3 --record games.jsonl")
    output = succeed("play", "--replay games.jsonl --games 5 --html games.html")
    assert "Game 3" in output and "Game 4" not in output

    def user(controls):
        press("n")
        yield
        assert controls.number == 0

    drive(user, "--replay games.jsonl --game 3 --games 5")


def test_a_replay_jumps_to_the_last_moves(drive):
    succeed("evaluate_dqn", "--agent greedy --board 8x8 --games 2 --record games.jsonl")

    def user(controls):
        press("e")
        yield
        assert controls.game.move == len(controls.game.record.headings) - 20
        press(*["right"] * 25)
        yield
        assert controls.game.at_end and controls.number == 1

    assert "Game 2: " in drive(user, "--replay games.jsonl --game 2")


@pytest.mark.parametrize(
    "flags",
    [f"--board {board}" for board in ("4x4", "256", "256x4")]
    + [f"--model {model.stem}" for model in sorted(BUNDLED.glob("*.pth"))],
)
def test_the_inputs_are_named_in_the_panel_at_any_window_size(drive, written, flags):
    def user(controls):
        size, desktop = (
            pygame.display.get_surface().get_size(),
            pygame.display.get_desktop_sizes()[0],
        )
        assert size[0] <= desktop[0] and size[1] <= desktop[1]
        press("space")
        yield
        for group in OBSERVATIONS[controls.game.player.observation].inputs:
            assert {group.name, *group.labels} < {text.rstrip("*") for text in written}
        shown = picture()
        press("v")
        yield
        changed = (picture() != shown).any(axis=(1, 2))
        assert changed.any() and not changed[: drive.layout.board.room.right].any(), (
            "the board stays clear"
        )
        press("v")
        for size in [(1400, 900), (400, 200), (50, 50)]:
            pygame.display.set_mode(size, pygame.RESIZABLE)
            yield

    drive(user, flags)


def untrained(observation, kind="towers", board=(10, 10)):
    envs = VectorSnakeEnv([board], observation)
    shape = {"state_shape": envs.state_shape, "action_dim": envs.action_dim, "hidden": (16, 16)}
    shape |= {"in_bytes": envs.states.dtype == np.uint8}
    architecture = Architecture(kind, **shape, value_only=envs.observation.value_only)
    return Model(architecture.build(), architecture, observation, "events", board)


@pytest.mark.parametrize("observation", ["close", "far-sight", "sight", "features"])
def test_a_large_state_is_not_shrunk_on_a_laptop(monkeypatch, observation):
    pygame.font.init()
    monkeypatch.setattr(pygame.transform, "smoothscale", lambda *_: pytest.fail("it was shrunk"))
    controls = Controls(lambda n: LiveGame(untrained(observation), (40, 30), 0, n), range(1), None)
    pygame.display.init()
    panel.Layout(controls.game).draw(pygame.display.set_mode((1326, 668)), controls, "mine")


@pytest.mark.parametrize("kind", ["towers", "dueling"])
def test_a_star_marks_what_this_network_keeps_from_its_choice(written, kind):
    pygame.font.init()
    panel.Layout(LiveGame(untrained("far-sight", kind), (10, 10), 0, 0))
    groups = [GROUPS[name] for name in OBSERVATIONS["far-sight"].function.names]
    hidden = {f"{each.name}*" for group in groups if group.value_only for each in group.inputs}
    assert {text for text in written if text.endswith("*")} == (
        hidden if kind == "towers" else set()
    )


def click(view, point):
    position = view.cell(point).center
    pygame.event.post(pygame.event.Event(pygame.MOUSEBUTTONDOWN, pos=position, button=1))


def test_a_click_moves_the_food_while_paused_and_a_step_back_undoes_it(drive, written):
    def user(controls):
        click(drive.layout.board, (0, 0))
        yield
        assert controls.game.origin is None, "it is not paused"
        press("r", "space", *["right"] * 30, *["left"] * 10)
        yield
        game, before, line = controls.game, picture(), controls.game.record.to_line()
        free = np.argwhere((game.boards.life()[0] == 0) & ~game.boards.food_map()[0])[:, ::-1]
        for point in (game.boards.snake(0)[1], (-1, 3), (3, 8)):
            click(drive.layout.board, point)
        yield
        assert controls.game is game, "none of those is a free cell"
        for point in free[[0, -1]]:
            click(drive.layout.board, point)
            yield
            assert controls.game.boards.food[0].tolist() == point.tolist()
            assert (controls.game.values != game.values).any() and "paused, food moved" in written
        press(*["right"] * 5)
        yield
        assert controls.game.moves_made == controls.game.boards.moves[0] == 25
        press(*["left"] * 6)
        yield
        assert (picture() == before).all() and controls.game.record.to_line() == line
        click(drive.layout.board, free[0])
        yield
        controls.game.play_out()

    assert re.search(r"win after .*, food moved", drive(user, "--model lanes --board 8 --seed 0"))


@pytest.mark.parametrize("name", ["default", "lstm", "tutorial", "pixels"])
def test_a_moved_food_changes_only_the_latest_state(name):
    """The oracle: a network that is fed the true states, and then the one with the moved food."""
    torch.manual_seed(0)
    model = untrained("pixels", "conv", (30, 30)) if name == "pixels" else load_model(name)
    game, states = LiveGame(model, (30, 30), 1, 0), []
    for _ in range(4):
        states.append(game.seen.state)
        game.forward()
    game.seek(2)
    boards = game.record.position(2)
    point = boards.head[0] + (0, 1 if boards.life()[0, boards.head[0, 1] - 1].any() else -1)
    point[1] = point[1] if boards.life()[0, point[1], point[0]] == 0 else 29
    branch = game.with_food_at(point)
    boards.put_food(0, point)
    frame = np.asarray(OBSERVATIONS[model.observation].function(boards)[0], states[2].dtype)
    state = np.concatenate([states[2][: len(states[2]) - len(frame)], frame])
    assert (branch.seen.state == state).all() and (state != states[2]).any()
    actor = Actor(model.network)
    *_, expected = [actor.q_values(each[None])[0] for each in (*states[:2], state)]
    assert branch.values == pytest.approx(expected, abs=1e-4)
    branch.forward()
    assert branch.record.headings[0] == branch.boards.heading[0] and len(game.record.headings) == 4


def test_the_lanes_switch_marks_the_moves_that_leave_them(drive, written):
    # It follows the lanes, but for the move to the left in row 2.
    snake, headings = [(2, 0), (1, 0), (0, 0)], "RRRDDLUULL"
    record = {"version": 1, "board": (6, 6), "snake": snake, "foods": [(3, 0), (3, 3)]}
    record |= {"moves": headings + "U", "ending": "wall"}
    Path("game.jsonl").write_text(json.dumps(record))

    def user(controls):
        press("space", *["left"] * 20, *["right"] * 7)
        yield
        plain = picture()
        press("l")
        yield
        view, shown = drive.layout.board, picture()
        cells = [(5, 1), (5, 2), (4, 2), (4, 1)]
        links = [view.cell(a).union(view.cell(b)).center for a, b in pairwise(cells)]
        beside_arrows = [shown[x + 12, y + 12].tolist() for x, y in links]
        assert [colour == list(drawing.AGAINST) for colour in beside_arrows] == [False, True, False]
        free = view.cell((0, 5)).union(view.cell((1, 5))).center
        assert shown[free].any() and not plain[free].any() and "72.7% kept" in written
        press("l")
        yield
        assert (picture() == plain).all()

    drive(user, "--replay game.jsonl")


@pytest.mark.parametrize("rules", [Rules("rocks"), Rules(wrap=True), Rules("rooms", True, 4)])
def test_a_picture_shows_the_walls_the_foods_and_the_ways_through_edges(rules):
    game = LiveGame(replace(AGENTS["greedy"], rules=rules), (12, 10), 0, 0).play_out()
    replay, (pitch, gap, origin) = Replay(game.record), cell_layout((12, 10), (250, 250))
    crossings = 0
    for move in (*range(0, game.move, 7), 3):
        replay.seek(move)
        boards, image = game.record.position(move), indexed_picture(replay.boards, (250, 250))
        cells = image[origin : -gap - 1 : pitch, origin : -gap - 1 : pitch]
        assert ((cells == WALLS) == boards.walls()[0]).all()
        assert ((cells == FOOD) == boards.food_map()[0]).all()
        assert np.isin(cells, (GROUND, WALLS, FOOD), invert=True).sum() == boards.length[0]
        rows = {y for (x, y), (other, _) in pairwise(boards.snake(0)) if abs(x - other) > 1}
        for edge in (0, -1):
            frame = image[origin : -gap - 1 : pitch, edge]
            assert set(np.flatnonzero(frame >= FIRST_SHADE)) == rows
            assert (frame == FRAME).all() != rules.wrap
        crossings += len(rows)
    assert bool(crossings) == rules.wrap


def test_each_number_stands_under_its_own_name(monkeypatch):
    pygame.font.init()
    places = {}
    monkeypatch.setattr(state, "write", lambda _, text, place, *a: places.update({text: place}))
    state.state_picture(np.arange(100, 175, dtype=np.float32), OBSERVATIONS["features"].inputs, 340)
    hug_straight = places[str(100 + features.LANE_FACTS + features.HUG)]
    assert hug_straight == pytest.approx((places["straight"][0], places["hug"][1]), abs=1)

    planes = np.zeros((1, 2, 3), np.uint8)
    planes[0, 0, 2] = 255
    pixels = pygame.surfarray.array3d(state.state_picture(planes, (), 312))
    x, y = np.nonzero((pixels == INPUT).all(axis=2))
    assert (x.min(), x.max()) == (200, 298) and y.max() < pixels.shape[1] - 99, "the top right"


@pytest.mark.parametrize("extra", [0, 1, 500])
def test_an_edited_state_is_shown_as_the_network_got_it(monkeypatch, written, extra):
    pygame.font.init()
    get_state, given = SnakeEnv._get_state, []
    edited = lambda env: np.append(7 + get_state(env), [env.score] * extra)  # noqa: E731
    monkeypatch.setattr(SnakeEnv, "_get_state", edited)
    architecture = Architecture(state_shape=(10 + extra,))
    model = Model(architecture.build(), architecture, snake_env=True)
    model.network.register_forward_pre_hook(lambda _, batch: given.extend(batch[0].tolist()))
    controls = Controls(lambda n: LiveGame(model, (20, 20), 0, n), range(1), None)
    for key in ("right", "right", "left"):
        controls.press(key)
    layout = panel.Layout(controls.game)
    written.clear()
    layout.draw(pygame.Surface((900, 700)), controls, "mine")
    assert controls.game.seen.state.tolist() == given[-2] and "danger" not in written
    assert extra == 500 or written.count("7") + written.count("8") == 10


@pytest.mark.parametrize("row", [0, 19])
def test_a_box_covers_neither_the_head_nor_the_food(row):
    env, screen = SnakeEnv(board=(20, 20)), pygame.Surface((400, 400))
    for head_row, food_row in [(row, 10), (10, row)]:
        env.reset(snake=[(x, head_row) for x in (10, 9, 8)], food=(10, food_row))
        view = BoardView(screen, env.batch.boards, screen.get_rect())
        assert not view.box(300, 60).colliderect(view.cell((10, row)))


def test_the_snake_is_a_path_with_gaps_between_its_runs():
    env = SnakeEnv(board=(4, 4))
    env.reset(snake=[(0, 1), (1, 1), (1, 0), (0, 0)], food=(3, 3))
    image, (pitch, gap, origin) = (
        board_picture(env.batch.boards, (90, 90)),
        cell_layout((4, 4), (90, 90)),
    )

    def colour(x, y):
        return image[
            round(origin + y * pitch + (pitch - gap) / 2),
            round(origin + x * pitch + (pitch - gap) / 2),
        ].tolist()

    assert max(image.shape) <= 90 and colour(3, 3) == [255, 0, 0]
    assert colour(0, 0.5) == colour(2, 2) == [0, 0, 0] != colour(1, 0.5)
    assert sum(colour(0, 1)) > sum(colour(1, 1)) > sum(colour(1, 0)) > sum(colour(0, 0)) > 0


def test_a_gif_is_the_same_live_and_replayed(monkeypatch):
    monkeypatch.delenv("SDL_VIDEODRIVER")
    succeed("play", "--model lanes --board 6x6 --seed 3 --gif live.gif")
    succeed("evaluate_dqn", "--model lanes --board 6x6 --seed 3 --games 1 --record game.jsonl")
    succeed("play", "--replay game.jsonl --gif replayed.gif")
    assert Path("live.gif").read_bytes() == Path("replayed.gif").read_bytes()
    assert Image.open("live.gif").n_frames > 50


@pytest.mark.parametrize(
    "flags",
    [
        "--gif a.gif --games 2",
        "--gif a.gif --speed 5",
        "--replay a --seed 0",
        "--replay a --no-wrap",
    ],
)
def test_a_flag_that_would_do_nothing_is_refused(flags):
    assert "without" in refuse("play", flags)


def test_a_gif_drops_frames_to_keep_its_size(monkeypatch):
    monkeypatch.setattr(snake_gif, "MAX_BYTES", 60_000)
    game = LiveGame(load_model("lanes"), (6, 6), 0, 0).play_out()
    gif = snake_gif.time_lapse(game.record)
    last = Image.open(io.BytesIO(gif))
    last.seek(last.n_frames - 1)
    board = board_picture(game.boards, snake_gif.ROOM)
    assert len(gif) <= 60_000 and (np.array(last.convert("RGB"))[: len(board)] == board).all()


def test_render_opens_the_window_and_closing_it_is_harmless():
    pygame.display.quit()
    env = SnakeEnv()
    assert not pygame.display.get_init()
    env.render()
    assert (picture() == (255, 0, 0)).all(axis=2).any() and not pygame.mixer.get_init()
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    env.render()
    env.render()
    assert not pygame.display.get_init()
    env.close()


def test_closing_one_rendered_game_leaves_the_other():
    first, second = SnakeEnv(), SnakeEnv()
    first.snake_speed = second.snake_speed = 0
    first.render()
    second.render()
    first.close()
    before = picture()
    second.step(RIGHT)
    second.render()
    assert (picture() != before).any()
    second.close()
    assert not pygame.display.get_init()


def test_watching_shows_a_large_square_board_that_explores_little(written):
    sizes = [(20, 20)] + [(6, 6)] * 11 + [(12, 12), (12, 12), (8, 20), (4, 14)]
    window = watch.TrainingWindow()
    window.glance(VectorSnakeEnv(sizes).boards, 0.25)
    window.close()
    assert written[:2] == ["Score 0 of 141 on 12x12", "25% trained"] and "14 of 16" in written[2]


def test_watching_counts_only_the_open_cells(written):
    envs, window = VectorSnakeEnv([(12, 12)], walls="cross"), watch.TrainingWindow()
    window.glance(envs.boards, 0.25)
    assert (picture() == PALETTE[WALLS]).all(axis=2).any()
    window.close()
    assert written[0] == f"Score 0 of {141 - len(envs.boards.wall_cells(0))} on 12x12"


def test_watching_changes_nothing_and_closing_leaves_it_training(monkeypatch):
    glance, open_at = watch.TrainingWindow.glance, []

    def glance_then_close(window, *seen):
        window.next_glance = 0
        open_at.append(window.is_open)
        if len(open_at) == 10:
            pygame.event.post(pygame.event.Event(pygame.QUIT))
        glance(window, *seen)

    monkeypatch.setattr(watch.TrainingWindow, "glance", glance_then_close)
    train("--steps 2k --name watched --watch")
    train("--steps 2k --name unwatched")
    assert sum(open_at) == 10 < len(open_at) and same_weights("runs/watched", "runs/unwatched")
