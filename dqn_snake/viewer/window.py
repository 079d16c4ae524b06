"""Windows: opening one, and the plain view of a board that `render()` and `--watch` show."""

import os
import time

import numpy as np

from dqn_snake.game.engine import Boards
from dqn_snake.game.picture import PALETTE, indexed_picture
from dqn_snake.inputs import InputError, Size

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or SIGTERM would only close the window
os.environ.setdefault("XDG_RUNTIME_DIR", "/nonexistent")  # or a server's Wayland probe is noisy

import pygame

TITLE = "RL Snake"
GLANCES_PER_SECOND = 12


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
        picture = pygame.transform.smoothscale(picture.convert(24), place.size)
    screen.blit(picture, place)
    return place


class BoardWindow:
    """One board and nothing else. Once it is closed, drawing to it does nothing."""

    def __init__(self, size: Size, remedy: str = "leave out render()") -> None:
        open_window(size, remedy)
        self.is_open = True
        self.clock = pygame.time.Clock()
        self.next_glance = 0.0

    def show(self, boards: Boards, frames_per_second: float = 0, index: int = 0) -> None:
        """Draw a board, and wait for as long as keeps to the frame rate."""
        if not (self.is_open and pygame.display.get_init()):
            return
        if pygame.event.get(pygame.QUIT):
            self.close()
            return
        pygame.event.get(exclude=(pygame.KEYDOWN, pygame.KEYUP))  # keys are the caller's to read
        screen = pygame.display.get_surface()
        assert screen
        screen.fill("black")
        blit_centred(screen, board_surface(boards, screen.get_size(), index), screen.get_rect())
        pygame.display.flip()
        self.clock.tick(frames_per_second)

    def glance(self, boards: Boards) -> None:
        """Show the board that explores least, if it is time to. This never waits."""
        began = time.monotonic()
        if began >= self.next_glance:
            self.show(boards, index=len(boards) - 1)
            took = time.monotonic() - began  # on a slow display, look less often
            self.next_glance = began + max(1 / GLANCES_PER_SECOND, 20 * took)

    def close(self) -> None:
        self.is_open = False
        pygame.display.quit()
