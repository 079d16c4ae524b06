"""The web page in real browsers."""

import json
import re
import shutil
from contextlib import ExitStack
from functools import cache
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from browsers import Chromium, Firefox
from helpers import DATA, TINY, call, interrupted_at, refuse, snippets, succeed, train
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import Select
from test_ways import rounds

from dqn_checkpoint import BUNDLED, load_model
from dqn_evaluation import play_games
from dqn_snake.baselines import AGENTS
from dqn_snake.game import picture
from dqn_snake.game.geometry import DX, DY, REVERSE
from dqn_snake.game.records import Record, read_records
from dqn_snake.inputs import InputError
from dqn_snake.viewer.page import Page
from dqn_snake.viewer.playback import LiveGame, Replay
from play import show

HEADINGS = "up", "down", "left", "right"
COLOURS = """
    const [canvas, points, width] = [document.getElementById("board"), ...arguments];
    const [pen, pitch] = [canvas.getContext("2d"), canvas.width / width];
    const { data } = pen.getImageData(0, 0, canvas.width, canvas.height);
    return points.map((point) => {
        const [x, y] = point.map((each) => Math.floor((each + 0.5) * pitch));
        return [...data.subarray(4 * (y * canvas.width + x)).subarray(0, 3)];
    });
"""


def check_board(browser, record):
    """The pixels must show the engine's position: each cell, and each link of the snake."""
    move = browser.move
    boards = record.position(move)
    snake, cells = boards.snake(0), np.argwhere(np.ones(record.board))
    behind_eyes = snake[0] - 0.15 * np.array([DX, DY])[:, boards.heading[0]]
    steps = (snake[2:] - snake[1:-1] + 1) % record.board - 1  # also through an edge
    links = np.stack([snake[1:-1] + 0.45 * steps, snake[2:] - 0.45 * steps], axis=1).reshape(-1, 2)
    points = np.vstack([behind_eyes, links, cells]).tolist()
    head, *rest = browser.execute_script(COLOURS, points, record.board[0])
    link_colours, colours = np.split(np.array(rest), [len(links)])

    def cells_in(colour):
        return cells[(colours == picture.PALETTE[colour]).all(axis=1)].tolist()

    crashed = move == len(record.headings) and record.ending in ("wall", "body")
    assert head == picture.PALETTE[picture.CRASH if crashed else picture.HEAD].tolist()
    foods, walls = sorted(boards.foods(0).tolist()), sorted(boards.wall_cells(0).tolist())
    assert cells_in(picture.FOOD) == foods and cells_in(picture.WALLS) == walls
    assert link_colours.any(axis=1).all() and link_colours[0].sum() >= link_colours[-1].sum()
    assert cells[colours.any(axis=1)].tolist() == sorted(snake.tolist() + foods + walls)
    assert browser.text("score") == f"{boards.score[0]:,}"
    assert float(browser.text("filled")[:-1]) == pytest.approx(100 * boards.filled[0], abs=0.1)


@pytest.fixture(scope="module")
def started():
    """Each browser starts once, when a test first asks for it."""
    with ExitStack() as stack:
        yield cache(lambda kind: stack.enter_context(kind()))


@pytest.fixture
def browser(request, started):
    browser = started(getattr(request, "param", Chromium))
    yield browser
    assert not browser.take_errors()


in_both = pytest.mark.parametrize("browser", [Chromium, Firefox], indirect=True)


def kept_run(stored_in="evaluations.jsonl", **changes):
    """A run's folder with four evaluations. Three kept a game, by ever better scripts."""
    folder = Path("runs", "mine")
    folder.mkdir(parents=True)
    shutil.copy(BUNDLED / "lanes.pth", folder / "best.pth")
    players = {128: "random", 20_000: "greedy", 1_500_000: "lanes"}
    games = {n: play_games(AGENTS[p], (6, 6), 1, record=True)[0].record for n, p in players.items()}
    (folder / "games.jsonl").write_text("".join(r.to_line(trained=n) for n, r in games.items()))
    keys = "moves", "mean_score", "wins", "cut", "lane_share", "best"
    figures = [
        (128, 0, 0, 0, 0.5, True),
        (20_000, 15, 5, 0, 0.6, True),
        (750_000, 24, 10, 5, 0.9, True),
        (1_500_000, 6, 0, 0, 1, False),
    ]
    rows = [dict(zip(keys, row, strict=True), board="6x6", games=20) | changes for row in figures]
    if stored_in == "evaluations.jsonl":
        lines = [json.dumps(row | {"lane_board": "8x8", "lane_games": 3}) + "\n" for row in rows]
        (folder / stored_in).write_text("".join(lines))
    elif stored_in == "result.json":
        (folder / stored_in).write_text(json.dumps({"validations": rows}))
    else:
        torch.save({"state": {"validations": rows}}, folder / stored_in)
    return list(games.values())


@in_both
def test_the_board_and_the_q_values_are_the_engines_and_the_networks(browser):
    succeed("play", "--model tutorial --board 12x9 --seed 4 --html game.html")
    game = LiveGame(load_model("tutorial"), (12, 9), 4, 0).play_out()
    record, values = game.record, np.array(game.choices.values)
    reversals = values.argmax(axis=1) == REVERSE[list(record.headings_faced()[:-1])]
    meal, reversal = record.meals()[2], int(np.flatnonzero(reversals)[0])
    browser.visit("game.html")
    for move in (len(values) - 1, 0, meal - 1, meal, reversal):
        browser.slide_to(move)
        check_board(browser, record)
        shown = re.findall(r"-?\d+\.\d\d", browser.text("actions"))
        assert list(map(float, shown)) == pytest.approx(values[move], abs=0.0051)
        [row] = [row for row in browser.texts(".action") if row.endswith("chosen")]
        assert row.split()[0] == HEADINGS[values[move].argmax()] and not browser.text("ending")
        assert (f"(goes {HEADINGS[record.headings[move]]})" in row) == reversals[move]
    browser.press(Keys.END)
    check_board(browser, record)
    assert record.ending == "body" and browser.text("ending") == "Lost: hit its own body"
    assert not browser.find_elements("css selector", ".chosen")


@in_both
def test_keys_and_mouse(browser):
    succeed("play", "--agent lanes --board 6x6 --seed 1 --games 2 --html game.html")
    first, second = (each.record for each in play_games(AGENTS["lanes"], (6, 6), 2, 1, record=True))
    browser.visit("game.html")
    assert not browser.part("values").is_displayed(), "a script has no Q-values"
    browser.press(Keys.LEFT, Keys.RIGHT * 3, Keys.LEFT)
    browser.part("forward").click()
    browser.press(Keys.ENTER)
    assert browser.move == 4
    browser.press(Keys.SPACE)
    assert browser.playing, "Space is not the button's, though that has the focus"
    browser.press(Keys.SPACE)
    assert not browser.playing
    browser.part("slider").click()
    assert browser.move == pytest.approx(len(first.headings) / 2, abs=2)
    ActionChains(browser, duration=0).drag_and_drop_by_offset(
        browser.part("slider"), 200, 90
    ).perform()
    assert 0.6 < browser.move / len(first.headings) < 0.9
    check_board(browser, first)
    for button, move in (("start", 0), ("end", len(first.headings))):
        browser.part(button).click()
        assert browser.move == move

    browser.press(Keys.SPACE)
    browser.wait(lambda: browser.game == 1)  # from a game's end, it goes on to the next
    browser.press(Keys.HOME)
    check_board(browser, second)
    browser.part("previous").click()
    browser.wait(lambda: browser.part("previous").get_dom_attribute("aria-disabled") == "true")
    speed = Select(browser.part("speed"))
    for keys, shown in (("++-", "30 / s"), (Keys.UP, "30 / s"), ("0", "Auto")):
        browser.press(keys)
        assert speed.first_selected_option.text == shown
    browser.part("game").send_keys(Keys.DOWN)
    browser.wait(lambda: browser.game == 1)
    browser.press(Keys.END, Keys.LEFT, "l", Keys.HOME, Keys.RIGHT)
    assert (browser.game, browser.move) == (1, 1) and browser.text("about-lanes")
    browser.part("speed").send_keys(Keys.DOWN, Keys.RIGHT, Keys.RIGHT)
    assert browser.move == 3 and speed.first_selected_option.text == "1 / s"


@in_both
def test_it_plays_on_into_a_last_game_that_is_slow_to_unpack(browser):
    page = Page("Two games", speed=20_000)
    page.add(LiveGame(AGENTS["random"], (6, 6), 0, 0).play_out(), "Game 1", "")
    page.add(Replay(record := tour(12_000)).play_out(), "Game 2", "")
    page.save("games.html")
    browser.visit("games.html")
    assert browser.texts("#game option") == ["Game 1: hit a wall, score 0", "Game 2: won"]
    browser.execute_script("""
        const { json } = Response.prototype;
        Response.prototype.json = async function () {
            for (const frame of [1, 2, 3]) await new Promise(requestAnimationFrame);
            return json.call(this);
        };
    """)
    browser.press(Keys.SPACE)
    browser.wait(lambda: browser.game == 1 and not browser.playing)
    assert browser.move == len(record.headings) and browser.text("ending").startswith("Won")
    check_board(browser, record)


def test_a_long_win_is_small_and_fits_a_phone(browser):
    game = LiveGame(load_model("lanes"), (40, 30), 0, 0)
    game.record = record = tour(170_000)
    values = np.random.default_rng(0).uniform(-15, 15, (len(record.headings), 3))
    game.choices = SimpleNamespace(values=values, actions=values.argmax(axis=1).tolist())
    page = Page("A win, with Q-values that no packing can shrink")
    game.seek(len(record.headings))
    page.add(game, "Game 1", "")
    page.save("win.html")
    assert Path("win.html").stat().st_size < 2_000_000

    browser.ask_for_motion("no-preference")
    browser.visit("win.html", 360, 640)
    browser.ask_for_motion("reduce")
    browser.wait(lambda: browser.move > 2)
    assert browser.execute_script("return document.documentElement.scrollWidth") == 360
    browser.touch("play")
    browser.wait(lambda: not browser.playing)
    browser.touch("slider", across=0.7)
    browser.wait(lambda: browser.move > 100_000)
    check_board(browser, record)
    browser.press(Keys.END)
    check_board(browser, record)
    assert browser.text("filled") == "100.0%"

    browser.resize(320, 568)
    figures = browser.execute_script("""
        return [...document.querySelectorAll("dl div")].map((figure) => {
            const text = document.createRange();
            text.selectNodeContents(figure);
            return text.getBoundingClientRect();
        });
    """)
    assert len(figures) == 4 and all(b["left"] - a["right"] > 4 for a, b in pairwise(figures))

    browser.resize(730, 650)
    browser.press(Keys.HOME, "l")
    assert any(browser.execute_script(COLOURS, [[20.5, 15]], 40)[0]), "small cells have arrows"


def headings_along(cells):
    steps = np.diff(cells, axis=0)
    return ((steps[:, :1] == DX) & (steps[:, 1:] == DY)).argmax(axis=1).tolist()


def tour(moves):
    """A win on 40x30 in about so many moves: round and round, with the food put ahead."""
    rows = [(x if y % 2 == 0 else 40 - x, y) for y in range(30) for x in range(1, 40)]
    cells = np.array(rows + [(0, y) for y in reversed(range(30))])
    meals = 2 + np.cumsum([min(moves // 1125, free) for free in range(1197, 0, -1)])
    path = cells.take(np.arange(meals[-1] + 1), axis=0, mode="wrap")
    headings = headings_along(path[2:])
    assert len(headings) >= moves * 0.99
    start, foods = path[2::-1].tolist(), path[meals].tolist()
    return Record((40, 30), start, foods, bytearray(headings), "win")


def test_a_name_stays_text_and_a_recorded_reversal_goes_straight_on(browser):
    name = '</title></script><img src=x onerror="document.title=1"> & $data <!-- 蛇'
    record = Record((5, 4), [(3, 0), (2, 0), (1, 0), (0, 0)], [(4, 1), (0, 3)], ending="wall")
    record.headings += bytes([2, 1, 0, 1, 1])  # asked to go left and up, it goes right and down
    page = Page(name)
    page.add(Replay(record).play_out(), name, name)
    page.save("game.html")
    Path("notebook.html").write_text("<meta charset=utf-8>" + page._repr_html_(), "utf-8")
    for path in ("game.html", "notebook.html"):
        browser.visit(path)
        assert browser.find_element("tag name", "h1").text == name
        assert browser.text("about") == f"{name} The board is 5x4, with plain rules."
        assert not browser.find_elements("tag name", "img")
        for move in (0, 3, 5):
            browser.slide_to(move)
            check_board(browser, record)
    fits = "return innerHeight == Math.ceil(document.body.getBoundingClientRect().height)"
    browser.wait(lambda: browser.execute_script(fits))


def test_walls_wrapping_edges_and_all_foods(browser):
    flags = "--agent greedy --board 12x10 --seed 1 --walls rooms --wrap --foods 3"
    succeed("evaluate_dqn", flags, "--games 1 --record game.jsonl")
    succeed("play", "--replay game.jsonl --html game.html")
    [record] = read_records(Path("game.jsonl"))
    crossings = np.flatnonzero(abs(np.diff(record.heads(), axis=0)).max(axis=1) > 1)
    browser.visit("game.html")
    for move in (0, crossings[0] + 4, record.meals()[4] - 1, record.meals()[4], 10**6):
        browser.slide_to(int(move))
        check_board(browser, record)
    assert f"{len(record.walls)} wall cells, wrapping edges, 3 foods" in browser.text("about")
    assert browser.text("full-score") == f"of {120 - len(record.walls) - 3}"
    assert browser.text("size") == f"of {120 - len(record.walls)} cells"
    assert browser.part("board").value_of_css_property("outline-style") == "dashed"


def test_the_lanes_of_either_system_and_the_moves_that_leave_them(browser):
    page, orange = Page("Lanes"), picture.PALETTE[picture.OFF_LANE].tolist()
    # Along row 0 and down column 5, then up column 4: only the move in row 2 goes the wrong way.
    path = np.array([(x, 0) for x in range(6)] + [(5, 1), (5, 2), (4, 2), (4, 1), (4, 0)])
    for cells in (path, path[:, ::-1]):  # turned about the diagonal, it follows the other system
        headings = bytearray(headings_along(cells[2:]))
        snake = cells[2::-1].tolist()
        record = Record((6, 6), snake, [cells[3].tolist(), [3, 3]], headings, "stall")
        page.add(Replay(record).play_out(), "Game", "")
    page.add(Replay(rounds()).play_out(), "Game", "")
    page.save("lanes.html")
    browser.visit("lanes.html")
    for game, cells in enumerate((path, path[:, ::-1])):
        browser.press("pn"[game])
        browser.wait(lambda: browser.game == game)  # noqa: B023
        browser.slide_to(7)
        links = cells[6:9] + 0.5 * np.diff(cells[6:10], axis=0)
        beside_arrows = links + 0.14 * abs(np.diff(cells[6:10], axis=0))[:, ::-1]
        points = [*beside_arrows.tolist(), [3.5, 4]]
        *marks, arrow = browser.execute_script(COLOURS, points, 6)
        assert orange not in marks and not any(arrow) and not browser.text("about-lanes")
        browser.press("l")
        *marks, arrow = browser.execute_script(COLOURS, points, 6)
        assert [mark == orange for mark in marks] == [False, True, False] and any(arrow)
        assert browser.text("on-lanes") == "87.5%" and "50%" in browser.text("about-lanes")
        browser.part("lanes").click()

    browser.press("nl")
    browser.wait(lambda: browser.text("lanes") == "Ways")
    assert "Usual way 87.5%" in browser.texts("#figures")[0]
    assert "usual way" in browser.text("about-lanes") and "50%" not in browser.text("about-lanes")
    browser.slide_to(14)
    mark, used, unused = browser.execute_script(COLOURS, [[1.14, 0.5], [2, 0.5], [4, 0.5]], 6)
    assert mark == orange and any(used) and not any(unused)


@in_both
def test_how_it_learned_on_a_phone(browser):
    records = kept_run()
    succeed("play", "--model runs/mine --board 6x4 --html page.html")
    browser.visit("page.html", 390, 720)
    assert browser.title == "How 'mine' learned" and "after 128 moves" in browser.text("about")
    assert "A lane is" in browser.text("about-lanes") and browser.in_view("about-lanes")
    assert not browser.part("values").is_displayed(), "a kept game has no Q-values"
    assert browser.texts("#legend > *") == [
        "After 128 moves",
        "In 20 greedy games on 6x6",
        "board filled, on average 8.3%",
        "games won 0.0%",
        "games cut off before their end 0.0%",
        "In 3 greedy games on 8x8",
        "moves on lanes 50.0%",
    ]
    assert browser.texts("#game option")[0].startswith("After 128: hit a wall")
    browser.press("ln")
    browser.wait(lambda: browser.texts("#legend span") == ["50.0%", "25.0%", "0.0%", "60.0%"])
    browser.press(Keys.END)
    check_board(browser, records[1])

    browser.touch("curve", across=0.9)
    browser.wait(lambda: browser.game == 2)
    browser.slide_to(100)
    check_board(browser, records[2])
    browser.find_element("css selector", "[role=button] text").click()  # the words "best model"
    best = "After 750k moves, the best model, no game kept"
    assert browser.evaluation == best and "their end 25.0%" in browser.texts("#legend")[0]
    assert browser.box("best")["x"] == pytest.approx(browser.box("curve")["x"] + 175, abs=12)
    browser.find_elements("css selector", "[role=button]")[0].send_keys(Keys.ENTER)
    browser.wait(lambda: browser.game == 0)
    browser.press(Keys.TAB, Keys.TAB, Keys.ENTER)
    assert browser.evaluation == best, "the keyboard reaches an evaluation that has no game"
    browser.touch("curve", across=0.9)
    browser.wait(lambda: browser.game == 2)
    browser.touch("next")
    browser.wait(lambda: browser.text("size") == "of 24 cells")
    assert browser.evaluation == best, "the best, not the last"
    assert browser.part("values").is_displayed()
    browser.find_element("tag name", "summary").click()
    assert {"best", "greedy", "stalled", "turn"} <= set(browser.texts("details[open] b"))


@in_both
def test_a_thumb_on_the_curve_or_the_slider_only_scrolls(browser):
    kept_run()
    show("mine", board=4).save("page.html")
    browser.visit("page.html", 390, 720)
    heading = browser.evaluation
    scrolled = browser.touch("slider", 0.8, (6, -90)), browser.touch("curve", 0.9, (-6, 90))
    assert (browser.game, browser.move, browser.evaluation) == (0, 0, heading)
    assert scrolled[0] > 0 > scrolled[1] or isinstance(browser, Firefox), "its driver cannot scroll"
    browser.touch("slider", 0.1, (150, 5))
    assert browser.move > 0, "sideways, it drags"
    browser.press(Keys.END)
    move = browser.move
    browser.pinch("slider")
    browser.pinch("curve")
    assert (browser.game, browser.move, browser.evaluation) == (0, move, heading)


def test_the_board_the_buttons_and_the_q_values_fit_and_stay_put(browser):
    page = show("tutorial", board=(4, 8), seed=0)
    wide = LiveGame(load_model("tutorial"), (12, 4), 0, 0).play_out()
    page.add(wide, "Wide", page.games[0]["about"])
    page.save("page.html")
    parts = "screen", "next", "start", "play", "end", "speed", "lanes", "ending", "about", "values"
    for size in ((390, 720), (360, 640), (844, 390), (700, 900), (740, 800)):
        browser.visit("page.html", *size)
        before = {part: browser.box(part) for part in parts}
        for box in [*before.values(), browser.box("board")]:
            assert box["left"] >= 0 and box["right"] <= size[0] and box["bottom"] <= size[1]
            assert box["width"] >= 36
        assert before["ending"]["width"] > 300 and browser.box("board")["height"] > 200
        browser.press("n")
        browser.wait(lambda: browser.game == 1)
        browser.press(Keys.END)
        assert {part: browser.box(part) for part in parts} == before
    for size in ((568, 240), (1280, 500)):
        browser.visit("page.html", *size)
        browser.press("l")
        assert browser.in_view("about-lanes"), size


def test_a_real_run_has_a_point_for_each_evaluation_also_when_stopped_or_cut():
    flags = "--steps 9k --eval-power 1 --eval-moves 5 --name mine"
    with interrupted_at(7000):
        assert call("train_dqn", TINY, flags)[0] == 130
    stopped = show("mine").curve["evaluations"]
    train(flags)
    validations = json.loads(Path("runs/mine/result.json").read_text())["validations"]
    points = show(Path("runs/mine")).curve["evaluations"]
    assert [point["trained"] for point in points] == [each["moves"] for each in validations]
    assert [point["readings"] for point in stopped] == [point["readings"] for point in points[:2]]
    for point, figures in zip(points, validations, strict=True):
        assert point["readings"][-1]["share"] == figures["lane_share"]
        assert point["readings"][-1]["where"] == "In 4 greedy games on 6x6"
    [best] = [point["trained"] for point in points if point["best"]]
    assert best == max(each["moves"] for each in validations if each["best"])


@pytest.mark.parametrize("stored_in", ["result.json", "checkpoint.pth"])
def test_a_run_of_an_earlier_release(stored_in):
    kept_run(stored_in)
    page = show("mine", board=4)
    points = page.curve["evaluations"]
    assert [point["best"] for point in points] == [False, False, True, False]
    assert [game["evaluation"] for game in page.games] == [0, 1, 3, 2]
    assert points[0]["readings"][-1]["where"] == "In 16 greedy games on 10x10"
    assert [label for _, label in page.curve["ticks"]] == ["0", "500k", "1M", "1.5M"]


def test_the_curve_names_the_rules_and_has_no_line_for_lanes_that_were_not_measured():
    kept_run(lane_share=None, rules="rocks")
    for point in show("mine", board=4).curve["evaluations"]:
        assert [reading["line"] for reading in point["readings"]] == ["filled", "wins", "cut"]
        assert point["readings"][0]["where"] == "In 20 greedy games on 6x6 (rocks)"


def test_a_killed_run_claims_no_best_and_only_a_named_run_has_a_curve():
    kept_run()
    stored = Path("runs/mine/evaluations.jsonl")
    stored.write_text("".join(stored.read_text().splitlines(keepends=True)[:2]))
    page = show("mine", board=4)
    assert [game["evaluation"] for game in page.games] == [0, 1, None, None]
    assert not any(point["best"] for point in page.curve["evaluations"])
    for model in ("runs/mine/best.pth", DATA / "format-1" / "run"):
        page = show(model, board=4)
        assert page.curve is None and len(page.games) == 1
    stored.write_text("{}")
    assert "are damaged" in refuse("play", "--model mine --html page.html")


def test_the_notebooks_call_gives_the_page_of_the_command():
    succeed("play", "--model lanes --board 6x4 --seed 2 --games 2 --speed 7 --html game.html")
    for model in ("lanes", load_model("lanes")):
        page = show(model, board=(6, 4), seed=2, games=2, speed=7)
        assert page.html() == Path("game.html").read_text("utf-8")
    succeed(
        "play", "--agent greedy --board 8 --walls rocks --wrap --foods 2 --seed 0 --html a.html"
    )
    page = show(agent="greedy", board=8, walls="rocks", wrap=True, foods=2, seed=0)
    assert page.html() == Path("a.html").read_text("utf-8") and "2 foods" in page.games[0]["about"]
    assert len(show(replay=DATA / "format-1" / "games.jsonl").games) >= 1
    for flags in (
        {"games": 0},
        {"board": (2, 2)},
        {"colour": 1},
        {"agent": "cycle"},
        {"wrap": "no"},
    ):
        with pytest.raises(InputError):
            show(load_model("lanes"), **flags)


def test_a_page_replaces_only_a_page():
    exec(*snippets("docs/play.md"), {})
    documented = Path("game.html").read_bytes()
    succeed("play", "--agent greedy --board 4x4 --html game.html")
    assert Path("game.html").read_bytes() != documented
    Path("notes.html").write_text("<p>mine</p>")
    assert "would be lost" in refuse("play", "--agent greedy --html notes.html")
    assert "--human" in refuse("play", "--human --html game.html")
