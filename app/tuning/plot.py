"""Draw a curve with matplotlib, which is slow to import and holds the GIL: only helper processes load this module."""

import io
import math
import textwrap
from collections.abc import Callable
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, NullFormatter

from core.evaluate.curve import Curve, CurveLine, is_number, value_order, value_text
from core.metrics.scores import METRICS

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_INK, _GREY = "#222222", "#666666"
_FONTS = ("DejaVu Sans", "Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Microsoft YaHei")
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A $ in a user's text is a dollar sign.
    "svg.fonttype": "none",
    "svg.hashsalt": "curve",  # The same curve gives the same bytes.
    "font.size": 10,
    "text.color": _INK,
    "axes.edgecolor": _GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "figure.constrained_layout.h_pad": 0.12,
    "figure.constrained_layout.w_pad": 0.12,
}
_BAND_OPACITY = 0.14
_MOST_TICKS = 12
_MOST_MARKERS = 25

Place = Callable[[Any], float]  # from a parameter's value to its position along the axis


def draw_curve(curve: Curve, title: str, image_format: str) -> bytes:
    installed = font_manager.get_font_names()
    fonts = [font for font in _FONTS if font in installed]
    with mpl.rc_context(_STYLE | {"font.family": [*fonts, "sans-serif"]}):
        image = io.BytesIO()
        _figure(curve, title).savefig(image, format=image_format, dpi=160, metadata={"Date": None})
    return image.getvalue()


def _figure(curve: Curve, title: str) -> Figure:
    lines = _best_lines(curve)
    figure = Figure(figsize=(8, 4.8 + 0.2 * len(lines)), layout="constrained")
    axes = figure.add_subplot()
    place = _lay_out_values(axes, [point.value for line in lines for point in line.points])
    for line, colour in zip(lines, _COLOURS, strict=False):
        _draw_line(axes, line, place, colour, _BAND_OPACITY * min(1, 3 / len(lines)))
    best = _mark_best(axes, curve, place)
    shown = f"; the best {len(lines)} of {len(curve.lines)} lines" if len(lines) < len(curve.lines) else ""
    axes.set_title(_label(title, 44), loc="left", fontsize=13, pad=24)
    axes.text(0, 1.03, _label(curve.method, 50) + shown, transform=axes.transAxes, color=_GREY)
    axes.set_xlabel(curve.param)
    axes.set_ylabel(curve.scoring + " (lower is better)" * METRICS[curve.scoring].is_loss)
    axes.grid(axis="y", color="#E6E6E6")
    axes.set_axisbelow(True)
    _add_legend(figure, lines, best)
    return figure


def _best_lines(curve: Curve) -> list[CurveLine]:
    """As many as there are colours, in the grid's order."""

    def merit(position: int) -> tuple[bool, int]:
        points = curve.lines[position].points
        return curve.best not in points, min(point.rank for point in points)

    return [curve.lines[position] for position in sorted(sorted(range(len(curve.lines)), key=merit)[: len(_COLOURS)])]


def _lay_out_values(axes: Axes, values: list[Any]) -> Place:
    """Numbers go on a linear axis, or a logarithmic one if they crowd its start. Failing both, in even steps."""
    distinct = sorted({value_text(value): value for value in values}.values(), key=value_order)
    if len(distinct) > 1 and all(map(is_number, distinct)):
        low, middle, high = distinct[0], distinct[(len(distinct) - 1) // 2], distinct[-1]
        if len(distinct) < 4 or middle - low >= (high - low) / 8:
            are_whole = all(isinstance(value, int) for value in distinct)
            axes.xaxis.set_major_locator(MaxNLocator(steps=[1, 2, 5, 10], integer=are_whole))
            return float
        if low > 0:
            axes.set_xscale("log")
            if len(distinct) <= _MOST_TICKS:
                axes.set_xticks(distinct)
                axes.set_xticks([], minor=True)
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter(NullFormatter())
            return float
    ticks = range(0, len(distinct), math.ceil(len(distinct) / _MOST_TICKS))
    width = max(8, 72 // len(ticks))
    axes.set_xticks(ticks, [textwrap.fill(_label(distinct[tick], 3 * width), width) for tick in ticks])
    axes.set_xlim(-0.4, len(distinct) - 0.6)
    steps = {value_text(value): step for step, value in enumerate(distinct)}
    return lambda value: steps[value_text(value)]


def _draw_line(axes: Axes, line: CurveLine, place: Place, colour: str, opacity: float) -> None:
    points = sorted(line.points, key=lambda point: place(point.value))
    x = [place(point.value) for point in points]
    mean, std, train_mean, train_std = np.array([(p.mean, p.std, p.train_mean, p.train_std) for p in points], float).T
    marks: dict[str, Any] = {"color": colour, "marker": "o" if len(x) <= _MOST_MARKERS else "", "markersize": 4}
    axes.plot(x, mean, linewidth=2, **marks)
    axes.plot(x, train_mean, "--", linewidth=1.2, markerfacecolor="white", **marks)
    for centre, spread in (mean, std), (train_mean, train_std):
        axes.fill_between(x, centre - spread, centre + spread, color=colour, alpha=opacity, linewidth=0)


def _mark_best(axes: Axes, curve: Curve, place: Place) -> list[Line2D]:
    best = curve.best
    if best.mean is None:
        return []
    label = f"best{'' if best.rank == 1 else ' here'}: {best.mean:.4g} at {curve.param} = {_label(best.value, 24)}"
    axes.axvline(place(best.value), color=_GREY, linewidth=0.8, linestyle=":", zorder=1)
    return axes.plot(place(best.value), best.mean, "*", markersize=16, color="#F0E442", mec=_INK, label=label, zorder=5)


def _add_legend(figure: Figure, lines: list[CurveLine], best: list[Line2D]) -> None:
    colour = _COLOURS[0] if len(lines) == 1 else _GREY
    key: list[Artist] = [
        Line2D([], [], color=colour, linewidth=2, label="validation"),
        Line2D([], [], color=colour, linewidth=1.2, linestyle="--", label="training"),
    ]
    if any(point.std for line in lines for point in line.points):
        key.append(Patch(color=colour, alpha=_BAND_OPACITY, linewidth=0, label="± one standard deviation over folds"))
    key += best
    named: list[Artist] = [
        Line2D([], [], color=colour, linewidth=2, label=_line_name(line))
        for line, colour in zip(lines, _COLOURS, strict=False)
        if len(lines) > 1 or line.params
    ]
    # A legend fills column by column, so blanks keep the lines' names in a column of their own.
    height = max(len(key), len(named)) if named else 2
    blanks = [Patch(visible=False, label=" ")] * height
    handles = [*key, *blanks][:height] + [*named, *blanks][:height] if named else key
    figure.legend(handles=handles, loc="outside lower center", ncols=2, fontsize=9)


def _line_name(line: CurveLine) -> str:
    settings = ", ".join(f"{name} = {_label(value, 30)}" for name, value in line.params.items())
    return textwrap.fill(_label(settings, 140), 48) or "no other parameter"


def _label(value: Any, longest: int) -> str:
    """On one line, cut to length, and free of the control characters that XML cannot hold."""
    text = value if isinstance(value, str) else f"{value:.4g}" if isinstance(value, float) else value_text(value)
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= longest else text[: longest - 1] + "…"
