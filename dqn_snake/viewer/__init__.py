"""Showing a game: in a window, as a GIF or as a web page."""
