"""The picture of a comparison: a colour for each group of runs, a dash for each tag of a panel."""

import math
import textwrap
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps, font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

DASHES: tuple[Any, ...] = ("-", "--", ":", "-.", (0, (6, 1, 1, 1, 1, 1)), (0, (10, 3)))
FEW_POINTS = 30  # up to so many, each gets a dot


class Spread(NamedTuple):
    """One tag over the runs of a group. Every field has one entry per point."""

    moves: np.ndarray
    runs: np.ndarray
    mean: np.ndarray
    std: np.ndarray
    min: np.ndarray
    max: np.ndarray


class Panel(NamedTuple):
    tags: list[str]
    log: bool


def draw(spreads: dict[str, dict[str, Spread]], panels: list[Panel]) -> Figure:
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    rows = math.ceil(len(panels) / columns)
    size = max(7, 4.2 * columns), 3.3 * rows + 0.4 + 0.2 * len(spreads)
    figure = Figure(figsize=size, dpi=110, layout="constrained")
    colours = _colours(len(spreads))
    for number, panel in enumerate(panels, 1):
        _draw_panel(figure.add_subplot(rows, columns, number), panel, spreads, colours)

    lines = [Line2D([], [], color=colour, linewidth=3) for colour in colours]
    banded = any(tag.runs.max() > 1 for tags in spreads.values() for tag in tags.values())
    title = "line: mean over seeds; band: lowest to highest" if banded else None
    if any(np.ptp(tag.runs) for tags in spreads.values() for tag in tags.values()):
        title = f"{title}; faint: not all runs" if title else "faint: not all runs"
    legend = figure.legend(
        lines, ["-"] * len(lines), loc="outside lower center", title=title, frameon=False
    )
    legend.get_title().set(fontsize="small", color="dimgrey")
    for number, (text, label) in enumerate(zip(legend.get_texts(), spreads, strict=True), 1):
        font = font_for(label)
        wording = textwrap.fill(label, 80) if font else f"no. {number} of the table"
        text.set(text=wording, fontproperties=font or text.get_fontproperties(), parse_math=False)
    return figure


def font_for(text: str) -> Path | None:
    """A font on this machine that has all these characters. Matplotlib's own has no Chinese."""
    plain_first = sorted(
        font_manager.fontManager.ttflist,
        key=lambda font: (font.name != "DejaVu Sans", font.style != "normal", font.weight != 400),
    )
    for font in plain_first:
        only_boxes = "lastresort" in font.name.lower().replace(" ", "")
        if not only_boxes and Path(font.fname).exists():
            glyph = font_manager.get_font(font.fname).get_char_index
            if all(glyph(ord(character)) for character in text if not character.isspace()):
                return Path(font.fname)
    return None


def _draw_panel(
    axes: Axes, panel: Panel, spreads: dict[str, dict[str, Spread]], colours: list[Any]
) -> None:
    key, drawn = [], []
    for number, tag in enumerate(panel.tags):
        dash = DASHES[number % len(DASHES)]
        if alone := len(spreads) == 1:  # then the colours are free to tell the tags apart
            colours = [f"C{number}"]
        key.append(Line2D([], [], color=colours[0] if alone else "black", linestyle=dash))
        for tags, colour in zip(spreads.values(), colours, strict=True):
            if curve := tags.get(tag):
                _draw_curve(axes, curve, colour, dash)
                drawn.append(curve.min)
    if len(panel.tags) > 1:
        axes.legend(key, panel.tags, fontsize="small")
    if panel.log:
        axes.set_yscale("symlog" if (np.concatenate(drawn) <= 0).any() else "log")
    axes.set_title(textwrap.fill(", ".join(panel.tags), 44), fontsize="medium")
    axes.set(xlabel="moves of training", xlim=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.3)


def _draw_curve(axes: Axes, curve: Spread, colour: Any, dash: Any) -> None:
    """Where some runs of the group are missing, the mean of the others is drawn faint and apart."""
    dot = "." if len(curve.moves) <= FEW_POINTS else None
    for part in np.split(np.arange(len(curve.moves)), np.flatnonzero(np.diff(curve.runs)) + 1):
        moves, alpha = curve.moves[part], 1 if curve.runs[part[0]] == curve.runs.max() else 0.4
        axes.plot(moves, curve.mean[part], color=colour, linestyle=dash, marker=dot, alpha=alpha)
        band = moves, curve.min[part], curve.max[part]
        axes.fill_between(*band, color=colour, alpha=0.18 * alpha, linewidth=0)


def _colours(count: int) -> list[Any]:
    if count <= 10:
        return [f"C{number}" for number in range(count)]
    return list(colormaps["turbo"](np.linspace(0, 1, count)))
