"""The page's plots, as SVG. No text of the user's comes here: the template sets it, escaped."""

import io
from dataclasses import dataclass

import matplotlib as mpl
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import NDArray

from driftmeans.results.picture import Picture
from driftmeans.service.report.colours import FIRST, cluster_colour
from driftmeans.service.report.wording import figure

INK, RULE = "#1d2733", "#d9dee5"
MAX_NUMBERED, MAX_BARS = 120, 200
# How far outside the bulk of the rows, in widths of that bulk, the frame stops following them.
FAR = 3

# Set once, since a context would change these under the other threads that are drawing.
mpl.rcParams.update(
    {
        "svg.fonttype": "none",
        "svg.hashsalt": "driftmeans",
        "font.size": 9,
        "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": RULE,
        "axes.labelcolor": INK,
        "xtick.color": "#5b6673",
        "ytick.color": "#5b6673",
    }
)


@dataclass(frozen=True)
class Scatter:
    svg: Markup
    outside: int  # sampled rows that lie beyond the frame


def scatter(picture: Picture, numbers: list[int]) -> Scatter:
    axes = _axes(7.4, 4.6, bottom=0.3)
    points, labels = np.column_stack([picture.x, picture.y]), np.array(picture.labels)
    (left, right), (low, high) = _frame(points[:, 0]), _frame(points[:, 1])
    axes.set(xlim=(left, right), ylim=(low, high))

    def framed(places: NDArray[np.float64]) -> NDArray[np.bool_]:
        return np.asarray(((places >= (left, low)) & (places <= (right, high))).all(axis=1))

    inside = framed(points)
    size = 22 if len(points) < 500 else 9
    colours = [cluster_colour(label) for label in labels[inside].tolist()]
    x, y = points[inside].T
    axes.scatter(x, y, s=size, c=colours, alpha=0.65, linewidths=0)
    centres, lettering = np.array(picture.centres), 9 if len(numbers) <= 30 else 6
    visible = np.flatnonzero(framed(centres))[:MAX_NUMBERED]
    for i in visible[_uncrowded(axes.transData.transform(centres[visible]), 2.4 * lettering)]:
        _badge(axes, centres[i], numbers[i], size=lettering)
    return Scatter(_svg(axes), outside=int((~inside).sum()))


def sizes(numbers: list[int], counts: list[int]) -> Markup:
    axes = _axes(3.6, 2.1)
    if len(numbers) > MAX_BARS:
        axes.stairs(sorted(counts, reverse=True), fill=True, color=FIRST[0])
        axes.set_xlabel("clusters, largest first")
        return _svg(axes)
    axes.bar(range(len(numbers)), counts, color=[cluster_colour(number) for number in numbers])
    step = -(-len(numbers) // 12)
    axes.set_xticks(range(0, len(numbers), step), map(str, numbers[::step]))
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.set_xlabel("cluster")
    return _svg(axes)


def curve(x: list[int], y: list[float | None], *, label: str, mark: int | None = None) -> Markup:
    axes = _axes(3.6, 2.1)
    values = np.array(y, np.float64)
    axes.plot(x, values, color=FIRST[0], marker="o" if len(x) <= 40 else "", markersize=3)
    if mark is not None:
        axes.axvline(mark, color=FIRST[1], linewidth=1, linestyle="--")
    axes.xaxis.set_major_locator(MaxNLocator(9, integer=True, min_n_ticks=1))
    axes.set_xlabel(label)
    return _svg(axes)


def _axes(width: float, height: float, *, bottom: float = 0.45) -> Axes:
    # Fixed margins, in inches: an automatic layout would draw everything twice.
    left, pad = 0.8, 0.12
    frame = (left / width, bottom / height, 1 - (left + pad) / width, 1 - (bottom + pad) / height)
    axes = Figure(figsize=(width, height)).add_axes(frame)
    for axis, ticks in ((axes.xaxis, 6), (axes.yaxis, 2 + int(height))):
        axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda value, _: figure(value, digits=7)))
    return axes


def _frame(values: NDArray[np.float64]) -> tuple[float, float]:
    """Limits that leave out a few far rows, if they would squeeze all others into a corner."""
    low, high = np.quantile(values, [0.02, 0.98], method="nearest")
    reach = FAR * (high - low)
    near = values[(values >= low - reach) & (values <= high + reach)]
    low, high = (near.min(), near.max()) if high > low else (values.min(), values.max())
    margin = max(0.05 * (high - low), 1e-12 * abs(high)) if high > low else abs(high) / 10 or 1
    return float(low - margin), float(high + margin)


def _uncrowded(pixels: NDArray[np.float64], gap: float) -> list[int]:
    """Which marks to draw so that none covers another. The earlier one has the right of way."""
    kept: list[int] = []
    for i, place in enumerate(pixels):
        if (np.hypot(*(pixels[kept] - place).T) >= gap).all():
            kept.append(i)
    return kept


def _badge(axes: Axes, place: NDArray[np.float64], number: int, *, size: int) -> None:
    ring = {"boxstyle": "circle,pad=0.25", "fc": "#ffffffdd", "ec": cluster_colour(number)}
    x, y = place
    axes.text(x, y, str(number), size=size, color=INK, ha="center", va="center", bbox=ring)


def _svg(axes: Axes) -> Markup:
    out = io.StringIO()
    canvas = axes.get_figure(root=True)
    assert canvas is not None
    canvas.savefig(out, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return Markup("<svg" + out.getvalue().partition("<svg")[2])
