"""Run the course's notebook, and write the plots that its text shows to docs/images/course/."""

import base64
import io
import re
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from PIL import Image

DOCS = Path(__file__).resolve().parents[1] / "docs"
COLOURS = 64  # a third of the bytes, and it looks the same


def run_notebook(folder: Path) -> nbformat.NotebookNode:
    notebook = nbformat.read(DOCS / "course.ipynb", as_version=4)
    return NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()


def plots_of(notebook: nbformat.NotebookNode) -> dict[str, bytes]:
    """Each plot that was drawn, by the path at which the text shows it."""
    paths = re.findall(r"\((images/course/.*?)\)", "".join(cell.source for cell in notebook.cells))
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    plots = [base64.b64decode(data["image/png"]) for data in shown if "image/png" in data]
    return dict(zip(paths, plots, strict=True))


def save_small(png: bytes, path: Path) -> None:
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    picture.quantize(COLOURS, Image.Quantize.FASTOCTREE).save(path, optimize=True)


if __name__ == "__main__":
    for path, png in plots_of(run_notebook(DOCS)).items():
        save_small(png, DOCS / path)
