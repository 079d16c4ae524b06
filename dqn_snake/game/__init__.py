"""The rules and all that reads a board. Nothing here imports torch or pygame."""
