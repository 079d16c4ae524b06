"""Real headless browsers, worked by keys, mouse and touch. They open only files."""

import os
import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.support.ui import WebDriverWait

QUIET_CHROMIUM = "disable-background-networking disable-component-update disable-sync disable-quic"
QUIET_FIREFOX = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "media.gmp-manager.updateEnabled": False,
}


def installed(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {names[0]}")


class Browser:
    """Both ask for reduced motion, and so get a page that waits at its first move."""

    def visit(self, path, width=1280, height=800):
        self.resize(width, height)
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

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText)"
        return [" ".join(text.split()) for text in self.execute_script(script, selector)]

    def box(self, name):
        script = "return document.getElementById(arguments[0]).getBoundingClientRect()"
        return self.execute_script(script, name)

    def in_view(self, name):
        box = self.box(name)
        width, height = self.execute_script("return [innerWidth, innerHeight]")
        across = 0 <= box["left"] < box["right"] <= width
        return across and 0 <= box["top"] < box["bottom"] <= height + 1

    def press(self, *keys):
        ActionChains(self, duration=0).send_keys(*keys).perform()

    def touch(self, name, across=0.5, drag=None):
        """Tap a part, or drag a finger from there by so many pixels."""
        self.execute_script("arguments[0].scrollIntoView({block: 'nearest'})", self.part(name))
        box, scrolled = self.box(name), self.execute_script("return scrollY")
        finger = ActionBuilder(self, mouse=PointerInput("touch", "finger"), duration=0)
        x, y = box["x"] + across * box["width"], box["y"] + box["height"] / 2
        finger.pointer_action.move_to_location(x, y).pointer_down()
        for share in (0.02, 0.1, 0.5, 1) if drag else ():
            finger.pointer_action.move_to_location(x + share * drag[0], y + share * drag[1])
        finger.pointer_action.pause(0.1 * bool(drag)).pointer_up()  # a pause leaves no momentum
        finger.perform()
        return self.execute_script("return scrollY") - scrolled

    def pinch(self, name):
        """Spread two fingers sideways from the middle of a part."""
        self.execute_script("arguments[0].scrollIntoView({block: 'nearest'})", self.part(name))
        box, hand = self.box(name), ActionBuilder(self)
        for side in (-1, 1):
            finger = hand.add_pointer_input("touch", f"finger {side}")
            x, y = box["x"] + box["width"] / 2, int(box["y"] + box["height"] / 2)
            finger.create_pointer_move(0, int(x + 20 * side), y)
            finger.create_pointer_down(button=0)
            finger.create_pointer_move(0, int(x + 34 * side), y)
            finger.create_pointer_up(0)
        hand.perform()

    def slide_to(self, move):
        script = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input'))"
        self.execute_script(script, self.part("move"), move)

    @property
    def move(self):
        return int(self.text("moves").replace(",", ""))

    @property
    def game(self):
        return self.part("game").get_property("selectedIndex")

    @property
    def evaluation(self):
        return self.texts("#legend h2")[0]

    @property
    def playing(self):
        return self.part("play").get_dom_attribute("aria-label") == "Pause"


class Chromium(Browser, webdriver.Chrome):
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = installed("chromium", "google-chrome")
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        as_root = hasattr(os, "geteuid") and os.geteuid() == 0
        for flag in ["headless", "disable-gpu", *QUIET_CHROMIUM.split(), *["no-sandbox"] * as_root]:
            options.add_argument(f"--{flag}")
        super().__init__(options, webdriver.ChromeService(installed("chromedriver")))
        self.ask_for_motion("reduce")

    def ask_for_motion(self, wish):
        feature = {"name": "prefers-reduced-motion", "value": wish}
        self.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [feature]})

    def resize(self, width, height):
        phone = min(width, height) < 500
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": phone}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        self.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": phone})

    def take_errors(self):
        """The script's errors are logged, and so is any request: the page's policy forbids all."""
        return self.get_log("browser")


class Firefox(Browser, webdriver.Firefox):
    def __init__(self):
        options = webdriver.FirefoxOptions()
        options.binary_location, options.enable_bidi = installed("firefox-esr", "firefox"), True
        options.add_argument("--headless")
        for name, value in (QUIET_FIREFOX | {"ui.prefersReducedMotion": 1}).items():
            options.set_preference(name, value)
        super().__init__(options, webdriver.FirefoxService(installed("geckodriver")))
        self.errors = []
        self.script.add_javascript_error_handler(self.errors.append)

    def resize(self, width, height):
        viewport = {"width": width, "height": height}
        self.browsing_context.set_viewport(context=self.current_window_handle, viewport=viewport)

    def take_errors(self):
        taken, self.errors[:] = self.errors[:], []
        return taken
