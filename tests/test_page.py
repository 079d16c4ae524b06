"""The web page in a real headless Chromium, worked by keys, mouse and touch."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA, refuse, snippets, succeed, train
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

from dqn_checkpoint import BUNDLED, load_model
from dqn_evaluation import play_games
from dqn_snake.baselines import AGENTS
from dqn_snake.game import picture
from dqn_snake.game.engine import DX, DY, REVERSE
from dqn_snake.game.records import Record
from dqn_snake.inputs import InputError
from dqn_snake.viewer.page import Page
from dqn_snake.viewer.playback import LiveGame, Replay
from play import show

QUIET = "disable-background-networking disable-component-update disable-sync disable-quic"
COLOURS = """
    const [canvas, points, width] = [document.getElementById("board"), ...arguments];
    const [pen, pitch] = [canvas.getContext("2d"), canvas.width / width];
    const { data } = pen.getImageData(0, 0, canvas.width, canvas.height);
    return points.map((point) => {
        const [x, y] = point.map((each) => Math.floor((each + 0.5) * pitch));
        return [...data.subarray(4 * (y * canvas.width + x)).subarray(0, 3)];
    });
"""


class Browser(webdriver.Chrome):
    def visit(self, path, width=1280, height=800, playing=False):
        """Someone who asks for reduced motion gets a page that waits at its first move."""
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 700}
        motion = {"name": "prefers-reduced-motion", "value": "" if playing else "reduce"}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        self.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": screen["mobile"]})
        self.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [motion]})
        self.get(Path(path).resolve().as_uri())
        if self.find_elements("tag name", "iframe"):
            self.switch_to.frame(0)
        self.wait(lambda: self.text("moves"))

    def wait(self, condition):
        WebDriverWait(self, 30, poll_frequency=0.02).until(lambda _: condition())

    def part(self, name):
        return self.find_element("id", name)

    def text(self, name):
        return self.part(name).text

    def press(self, *keys):
        ActionChains(self, duration=0).send_keys(*keys).perform()

    def tap(self, name, across=0.5):
        self.execute_script("arguments[0].scrollIntoView({block: 'center'})", self.part(name))
        box = self.execute_script("return arguments[0].getBoundingClientRect()", self.part(name))
        finger = {"x": box["x"] + across * box["width"], "y": box["y"] + box["height"] / 2}
        for kind, points in (("touchStart", [finger]), ("touchEnd", [])):
            self.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    def slide_to(self, move):
        script = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input'))"
        self.execute_script(script, self.part("move"), move)

    @property
    def move(self):
        return int(self.text("moves").replace(",", ""))

    def check_board(self, record):
        """The pixels must show the engine's position: each cell, and each link of the snake."""
        boards = record.position(self.move)
        snake, cells = boards.snake(0), np.argwhere(np.ones(record.board))
        behind_eyes = snake[0] - 0.15 * np.array([DX, DY])[:, boards.heading[0]]
        links = (snake[1:-1] + snake[2:]) / 2
        points = np.vstack([behind_eyes, boards.food, links, cells]).tolist()
        head, food, *rest = self.execute_script(COLOURS, points, record.board[0])

        crashed, won = (
            self.move == len(record.headings) and record.ending in endings
            for endings in (("wall", "body"), ("win",))
        )
        assert head == picture.PALETTE[picture.CRASH if crashed else picture.HEAD].tolist()
        assert won or food == picture.PALETTE[picture.FOOD].tolist()
        link_light, cell_light = np.split(np.sum(rest, axis=1), [len(links)])
        assert (link_light > 0).all() and link_light[0] >= link_light[-1]
        assert set(map(tuple, cells[cell_light > 0])) == {*map(tuple, snake), (*boards.food[0],)}
        assert self.text("score") == f"{boards.score[0]:,}"
        assert float(self.text("filled")[:-1]) == pytest.approx(100 * boards.filled[0], abs=0.051)


@pytest.fixture(scope="module")
def chromium():
    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    if not (program and (driver := shutil.which("chromedriver"))):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in ["headless", "disable-gpu", *QUIET.split(), *["no-sandbox"] * as_root]:
        options.add_argument(f"--{flag}")
    with Browser(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@pytest.fixture
def browser(chromium):
    """An error in the script is logged, and so is any request: the page's policy forbids all."""
    yield chromium
    assert not chromium.get_log("browser")


def kept_run(name="mine", finished=True):
    """A run's folder, whose three evaluations are played by ever better scripts."""
    folder = Path("runs", name)
    folder.mkdir(parents=True)
    shutil.copy(BUNDLED / "lanes.pth", folder / "best.pth")
    players = {1000: "random", 20_000: "greedy", 1_500_000: "lanes"}
    games = {n: play_games(AGENTS[p], (6, 6), 1, record=True)[0].record for n, p in players.items()}
    (folder / "games.jsonl").write_text("".join(r.to_line(trained=n) for n, r in games.items()))
    figures = zip(games, (0, 15, 33), (0, 1, 4), (None, 0.6, 1), (True, True, False), strict=True)
    keys = "moves", "mean_score", "wins", "lane_share", "best"
    rows = [dict(zip(keys, row, strict=True), board="6x6", games=4) for row in figures]
    if finished:
        (folder / "result.json").write_text(json.dumps({"validations": rows}))
    return list(games.values())


def test_the_board_and_the_q_values_are_the_engines_and_the_networks(browser):
    succeed("play", "--model tutorial --board 12x9 --seed 4 --html game.html")
    game = LiveGame(load_model("tutorial"), (12, 9), 4, 0).play_out()
    record, values = game.record, np.array(game.history[:-1])
    reversals = values.argmax(axis=1) == REVERSE[list(record.headings_faced()[:-1])]
    meal, reversal = record.meals()[2], int(np.flatnonzero(reversals)[0])
    browser.visit("game.html")
    for move in (len(values) - 1, 0, meal - 1, meal, reversal):
        browser.slide_to(move)
        browser.check_board(record)
        shown = re.findall(r"-?\d+\.\d\d", browser.text("actions"))
        assert list(map(float, shown)) == pytest.approx(values[move], abs=0.0051)
        chosen = browser.find_element("css selector", ".chosen .name").text
        assert chosen.split()[0] == ("up", "down", "left", "right")[values[move].argmax()]
        assert chosen.endswith("*") == reversals[move] and not browser.text("ending")
    assert "straight on" in browser.text("note")
    browser.press(Keys.END)
    browser.check_board(record)
    assert record.ending == "body" and browser.text("ending") == "Lost: hit its own body"
    assert not browser.find_elements("css selector", ".chosen")


def test_keys_and_mouse_then_it_plays_every_game_to_its_end(browser):
    succeed("play", "--agent lanes --board 6x6 --seed 1 --games 2 --html game.html")
    first, second = (each.record for each in play_games(AGENTS["lanes"], (6, 6), 2, 1, record=True))
    browser.visit("game.html")
    assert not browser.part("values").is_displayed(), "a script has no Q-values"
    browser.press(Keys.LEFT, Keys.RIGHT * 3, Keys.LEFT)
    browser.part("forward").click()
    assert browser.move == 3
    browser.part("move").click()
    assert browser.move == pytest.approx(len(first.headings) / 2, abs=2)
    browser.check_board(first)

    browser.press("n")
    browser.wait(lambda: browser.move == 0)
    browser.check_board(second)
    browser.part("previous").click()
    browser.wait(lambda: not browser.part("previous").is_enabled())
    speed = Select(browser.part("speed"))
    browser.press(Keys.UP, Keys.UP, Keys.DOWN)
    assert speed.first_selected_option.text == "30 / s"
    browser.press(Keys.UP * 20, Keys.SPACE)
    browser.wait(lambda: browser.part("play").accessible_name == "Play")
    browser.check_board(second)
    assert browser.move == len(second.headings) and browser.text("ending").startswith("Won")


def test_a_long_win_is_small_and_fits_a_phone(browser):
    game = LiveGame(load_model("lanes"), (40, 30), 0, 0)
    game.record = record = tour(170_000)
    game.history = list(np.random.default_rng(0).uniform(-15, 15, (len(record.headings) + 1, 3)))
    page = Page("A win, with Q-values that no packing can shrink")
    game.seek(len(record.headings))
    page.add(game, "Game 1", "")
    page.save("win.html")
    assert Path("win.html").stat().st_size < 2_000_000

    browser.visit("win.html", 360, 640, playing=True)
    browser.wait(lambda: browser.move > 2)
    assert browser.execute_script("return document.documentElement.scrollWidth") == 360
    browser.tap("play")
    browser.wait(lambda: browser.part("play").accessible_name == "Play")
    browser.tap("move", across=0.7)
    browser.wait(lambda: browser.move > 100_000)
    browser.check_board(record)
    browser.press(Keys.END)
    browser.check_board(record)
    assert browser.text("filled") == "100.0%"


def tour(moves):
    """A win on 40x30 in about so many moves: round and round, with the food put ahead."""
    rows = [(x if y % 2 == 0 else 40 - x, y) for y in range(30) for x in range(1, 40)]
    cells = np.array(rows + [(0, y) for y in reversed(range(30))])
    meals = 2 + np.cumsum([min(moves // 1125, free) for free in range(1197, 0, -1)])
    path = cells.take(np.arange(meals[-1] + 1), axis=0, mode="wrap")
    steps = np.diff(path[2:], axis=0)
    headings = ((steps[:, :1] == DX) & (steps[:, 1:] == DY)).argmax(axis=1)
    assert len(headings) >= moves * 0.99
    start, foods = path[2::-1].tolist(), path[meals].tolist()
    return Record((40, 30), start, foods, bytearray(headings.tolist()), "win")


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
        assert browser.find_element("tag name", "h1").text == browser.text("about") == name
        assert not browser.find_elements("tag name", "img")
        for move in (0, 3, 5):
            browser.slide_to(move)
            browser.check_board(record)
    fits = "return innerHeight == Math.ceil(document.body.getBoundingClientRect().height)"
    browser.wait(lambda: browser.execute_script(fits))


def test_how_it_learned(browser):
    records = kept_run()
    succeed("play", "--model runs/mine --board 4x4 --html page.html")
    browser.visit("page.html", 390, 800)
    assert browser.title == "How 'mine' learned" and "after 1,000 moves" in browser.text("about")

    def readings():
        return [each.text for each in browser.find_elements("css selector", "#legend span")]

    assert readings() == ["8.3%", "0.0%", "\N{EN DASH}"]
    browser.press("n")
    browser.wait(lambda: readings() == ["50.0%", "25.0%", "60.0%"])
    browser.press(Keys.END)
    browser.check_board(records[1])
    browser.tap("curve", across=0.9)
    browser.wait(lambda: readings() == ["100.0%"] * 3)
    browser.slide_to(100)
    browser.check_board(records[2])
    browser.part("next").click()
    browser.wait(lambda: browser.part("values").is_displayed())
    assert browser.text("size") == "of 4 × 4" and readings()[0] == "50.0%", "the best, not the last"


def test_a_real_run_has_a_game_and_a_point_for_each_evaluation():
    train("--steps 6k --eval-power 1 --name mine")
    validations = json.loads(Path("runs/mine/result.json").read_text())["validations"]
    page = show(Path("runs/mine"))
    assert page.curve["trained"] == [each["moves"] for each in validations]
    assert page.curve["lines"][2]["shares"] == [each["lane_share"] for each in validations]
    assert len(page.games) == len(validations) + 1 > 2


def test_only_a_named_run_with_kept_games_has_a_curve():
    records = kept_run(finished=False)
    [line] = show("mine", board=4).curve["lines"]
    assert line["shares"] == [record.position(10**6).filled[0] for record in records]
    for model in ("runs/mine/best.pth", DATA / "format-1" / "run"):
        page = show(model, board=4)
        assert page.curve is None and len(page.games) == 1
    Path("runs/mine/result.json").write_text("{}")
    assert "result.json is damaged" in refuse("play", "--model mine --html page.html")


def test_the_notebooks_call_gives_the_page_of_the_command():
    succeed("play", "--model lanes --board 6x4 --seed 2 --games 2 --speed 7 --html game.html")
    for model in ("lanes", load_model("lanes")):
        page = show(model, board=(6, 4), seed=2, games=2, speed=7)
        assert page.html() == Path("game.html").read_text("utf-8")
    assert len(show(replay=DATA / "format-1" / "games.jsonl").games) >= 1
    for flags in ({"games": 0}, {"board": (2, 2)}, {"colour": 1}, {"agent": "cycle"}):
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
