"""The real window loop, driven by real pygame events on SDL's dummy display."""

import io
import math
from pathlib import Path

import numpy as np
import pytest
from helpers import same_weights, succeed, train
from PIL import Image

import play
from dqn_checkpoint import BUNDLED, Model, load_model
from dqn_snake.baselines import AGENTS
from dqn_snake.game import features
from dqn_snake.game.engine import LEFT, RIGHT
from dqn_snake.game.picture import board_picture, cell_layout
from dqn_snake.game.records import Record
from dqn_snake.viewer import controls as dqn_controls
from dqn_snake.viewer import drawing, panel, state, watch
from dqn_snake.viewer import gif as snake_gif
from dqn_snake.viewer.controls import Controls
from dqn_snake.viewer.drawing import INPUT, BoardView
from dqn_snake.viewer.playback import LiveGame
from dqn_snake.viewer.window import pygame
from env_snake import SnakeEnv, VectorSnakeEnv
from q_network import Architecture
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

    def run(user, *flags):
        draw, script = play.draw, []

        def draw_and_act(screen, controls, title):
            draw(screen, controls, title)
            script.append(script[0] if script else user(controls))
            assert len(script) < 2000
            if next(script[0], "done") == "done":
                pygame.event.post(pygame.event.Event(pygame.QUIT))

        monkeypatch.setattr(play, "draw", draw_and_act)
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
    record = Record((40, 30), [], [], bytearray(moves), "win")  # only its length counts here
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


def test_it_says_where_the_model_is_weak(monkeypatch):
    monkeypatch.setattr(Model, "weakness", lambda model, board: f"Weak on {board}.")
    assert "Weak on (5, 4)." in succeed("play", "--model lanes --board 5x4 --gif game.gif")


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
            assert {group.name, *group.labels} < set(written)
        shown = picture()
        press("v")
        yield
        changed = (picture() != shown).any(axis=(1, 2))
        assert changed.any() and not changed[: -panel.PANEL_WIDTH].any(), "the board stays clear"
        press("v")
        for size in [(1400, 900), (400, 200), (50, 50)]:
            pygame.display.set_mode(size, pygame.RESIZABLE)
            yield

    drive(user, flags)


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
    model.network.register_forward_pre_hook(lambda _, batch: given.append(batch[0][0].clone()))
    controls = Controls(lambda n: LiveGame(model, (20, 20), 0, n), range(1), None)
    for key in ("right", "right", "left"):
        controls.press(key)
    panel.draw(pygame.Surface((900, 700)), controls, "mine")
    assert controls.game.state.tolist() == given[1].tolist() and "danger" not in written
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
