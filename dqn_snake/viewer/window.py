"""Windows: opening one, and the plain view of a board that `render()` shows."""

import os
from typing import ClassVar
from weakref import WeakSet

import numpy as np

from dqn_snake.game.engine import Boards
from dqn_snake.game.picture import PALETTE, indexed_picture
from dqn_snake.inputs import InputError, Size

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or SIGTERM would only close the window
os.environ.setdefault("XDG_RUNTIME_DIR", "/nonexistent")  # or a server's Wayland probe is noisy

import pygame

TITLE = "RL Snake"


def open_window(size: Size, remedy: str) -> pygame.Surface:
    """A resizable window that fits the screen. Sound is never started: servers have none."""
    try:
        pygame.display.init()
        driver = pygame.display.get_driver()
    except pygame.error:
        driver = None
    # Without a screen SDL quietly draws to nowhere. That is fine only if it was asked for by name.
    unseen = driver in ("offscreen", "dummy") and driver != os.environ.get("SDL_VIDEODRIVER")
    if driver is None or unseen:
        pygame.display.quit()
        raise InputError(f"there is no screen to open a window on; {remedy}")
    pygame.font.init()
    pygame.display.set_caption(TITLE)
    screen_width, screen_height = pygame.display.get_desktop_sizes()[0]
    size = min(size[0], screen_width - 40), min(size[1], screen_height - 100)
    return pygame.display.set_mode(size, pygame.RESIZABLE)


def board_surface(boards: Boards, room: Size, index: int = 0) -> pygame.Surface:
    picture = np.ascontiguousarray(indexed_picture(boards, room, index))
    surface = pygame.image.frombuffer(picture.tobytes(), picture.shape[::-1], "P")
    surface.set_palette(PALETTE.tolist())
    return surface


def blit_centred(screen: pygame.Surface, picture: pygame.Surface, room: pygame.Rect) -> pygame.Rect:
    """Draw a picture in the middle of `room`, shrunk if it must be. Return where it went."""
    place = picture.get_rect(center=room.center)
    if not room.contains(place):
        place = place.fit(room)
        picture = pygame.transform.smoothscale(picture.convert_alpha(), place.size)
    screen.blit(picture, place)
    return place


class BoardWindow:
    """One board and nothing else. Once it is closed, drawing to it does nothing.

    A process has one display, so all of these share it, and it stays until the last is closed.
    """

    sharing: ClassVar[WeakSet["BoardWindow"]] = WeakSet()

    def __init__(self, size: Size, remedy: str = "leave out render()") -> None:
        open_window(size, remedy)
        self.sharing.add(self)
        self.clock = pygame.time.Clock()

    @property
    def is_open(self) -> bool:
        return self in self.sharing and pygame.display.get_init()

    def blank_screen(self) -> pygame.Surface | None:
        """The surface to draw on, or None if the window has been closed."""
        if self.is_open and pygame.event.get(pygame.QUIT):
            self.sharing.clear()
            pygame.display.quit()
        if not self.is_open:
            return None
        pygame.event.get(exclude=(pygame.KEYDOWN, pygame.KEYUP))  # keys are the caller's to read
        screen = pygame.display.get_surface()
        assert screen
        screen.fill("black")
        return screen

    def show(self, boards: Boards, frames_per_second: float = 0) -> None:
        """Draw the first board, and wait for as long as keeps to the frame rate."""
        if screen := self.blank_screen():
            blit_centred(screen, board_surface(boards, screen.get_size()), screen.get_rect())
            pygame.display.flip()
            self.clock.tick(frames_per_second)

    def close(self) -> None:
        if self.is_open and len(self.sharing) == 1:
            pygame.display.quit()
        self.sharing.discard(self)
