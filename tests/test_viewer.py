"""The real window loop, driven by real pygame events on SDL's dummy display."""

import io
import math
from pathlib import Path

import numpy as np
import pytest
from helpers import same_weights, succeed, train
from PIL import Image

import play
from dqn_checkpoint import load_model
from dqn_evaluation import play_games
from dqn_snake.baselines import AGENTS
from dqn_snake.game.picture import board_picture, cell_layout
from dqn_snake.viewer import controls as dqn_controls
from dqn_snake.viewer import gif as snake_gif
from dqn_snake.viewer.controls import Controls
from dqn_snake.viewer.drawing import BoardView
from dqn_snake.viewer.playback import LiveGame
from dqn_snake.viewer.window import BoardWindow, pygame
from env_snake import SnakeEnv

pytestmark = pytest.mark.usefixtures("screen")


def press(*keys):
    for key in keys:
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.key.key_code(key)))


def picture():
    return pygame.surfarray.array3d(pygame.display.get_surface())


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


def test_left_alone_it_reaches_the_win_in_under_three_minutes_of_game_time(monkeypatch):
    monkeypatch.setattr(dqn_controls, "FRAME_BUDGET", math.inf)
    record = play_games(AGENTS["lanes"], (40, 30), 1, record=True)[0].record
    controls, seconds = Controls(lambda number: play.Replay(record), range(1), None), 0
    while not controls.game.at_end:
        controls.pass_time(0.25)
        seconds += 0.25
    assert record.ending == "win" and 60 < seconds < 180


def test_it_plays_its_games_and_closes(monkeypatch):
    monkeypatch.setattr(dqn_controls, "REST_AT_END", 0)
    output = succeed("play", "--board 4x4 --games 2 --speed 0 --seed 1")
    assert output.count("win after") == output.count("score 13, total reward") == 2


@pytest.mark.parametrize("key", ["escape", "q"])
def test_quit_keys(drive, key):
    def user(controls):
        press(key)
        yield
        assert not controls.running

    drive(user)


def test_two_quick_keys_are_two_turns_and_never_a_reversal(drive):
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
        while not controls.game.at_end:
            yield

    assert "wall after" in drive(user, "--human --speed 60 --seed 0")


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
    [
        "--board 4x4",
        "--board 256",
        "--board 256x4",
        "--model tutorial",
        "--model lstm",
        "--model image-6x6",
    ],
)
def test_the_overlay_at_any_window_size(drive, flags):
    def user(controls):
        size, desktop = (
            pygame.display.get_surface().get_size(),
            pygame.display.get_desktop_sizes()[0],
        )
        assert size[0] <= desktop[0] and size[1] <= desktop[1]
        press("space")
        yield
        plain = picture()
        press("v")
        yield
        assert (picture() != plain).any()
        for size in [(1400, 900), (400, 200), (50, 50)]:
            pygame.display.set_mode(size, pygame.RESIZABLE)
            yield

    drive(user, flags)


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
    succeed("play", "--board 6x6 --seed 3 --gif live.gif")
    succeed("evaluate_dqn", "--board 6x6 --seed 3 --games 1 --record game.jsonl")
    succeed("play", "--replay game.jsonl --gif replayed.gif")
    assert Path("live.gif").read_bytes() == Path("replayed.gif").read_bytes()
    assert Image.open("live.gif").n_frames > 50


def test_a_gif_drops_frames_to_keep_its_size(monkeypatch):
    monkeypatch.setattr(snake_gif, "MAX_BYTES", 60_000)
    game = LiveGame(load_model("default"), (6, 6), 0, 0)
    while not game.at_end:
        game.forward()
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


def test_watching_changes_nothing_and_closing_leaves_it_training(monkeypatch):
    glance, open_at = BoardWindow.glance, []

    def glance_then_close(window, boards):
        window.next_glance = 0
        open_at.append(window.is_open)
        if len(open_at) == 10:
            pygame.event.post(pygame.event.Event(pygame.QUIT))
        glance(window, boards)

    monkeypatch.setattr(BoardWindow, "glance", glance_then_close)
    train("--steps 2k --name watched --watch")
    train("--steps 2k --name unwatched")
    assert sum(open_at) == 10 < len(open_at) and same_weights("runs/watched", "runs/unwatched")
