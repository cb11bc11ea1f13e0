"""The page's plots, as positions in percent of a frame.

The template draws them as SVG that has no scale of its own. The frame stretches with the page,
while dots, lines and lettering keep their size, on a phone and on paper alike.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from driftmeans.metrics.groups import Floats
from driftmeans.results.picture import COMPONENT_AXIS, STRIP_AXIS, Picture
from driftmeans.service.report.axes import Axis, data_axis, frame, linear_axis

# In pixels: a numbered badge, and the frame on a phone and on a larger screen or on paper.
BADGE, NARROW_FRAME, WIDE_FRAME = 23, 270, 560


class Badge(NamedTuple):
    """A cluster's number, at its centre or as near to it as other badges allow."""

    number: int
    x: float
    y: float
    centre_x: float
    centre_y: float


@dataclass(frozen=True)
class Plot:
    """Positions count from the left and from the top."""

    x_title: str = ""
    y_title: str = ""
    x_note: str = ""
    y_note: str = ""
    x_ticks: list[tuple[float, str]] = field(default_factory=list)
    y_ticks: list[tuple[float, str]] = field(default_factory=list)
    # The frame's height over its width, on a phone and elsewhere.
    heights: tuple[float, float] = (1.0, 0.62)
    grid: str = ""  # an SVG path, like `line` and each of `dots`
    line: str = ""
    dots: dict[int, str] = field(default_factory=dict)  # by cluster
    dot_size: int = 6
    narrow_badges: list[Badge] = field(default_factory=list)
    wide_badges: list[Badge] = field(default_factory=list)
    captions: list[tuple[float, float, str]] = field(default_factory=list)
    mark: float | None = None  # where a dashed line stands
    rows: int = 0
    outside: int = 0  # rows that lie beyond the frame


def scatter(picture: Picture, numbers: list[int], numbered: set[int]) -> Plot | None:
    if picture.axes is None or not picture.x:
        return None
    points = np.column_stack([picture.x, picture.y])
    (x_title, y_title), is_strips = picture.axes, picture.axes[1] == STRIP_AXIS
    if x_title.startswith(COMPONENT_AXIS):
        # The units of a projection mean nothing to a reader.
        across, up = (Axis(*frame(values), []) for values in points.T)
        x_title = y_title = ""
    else:
        across, up = data_axis(points[:, 0], x_title), data_axis(points[:, 1], y_title)
    if is_strips:
        up, y_title = Axis(min(numbers) - 0.7, max(numbers) + 0.7, []), ""
        points[:, 1] += np.random.default_rng(0).uniform(-0.3, 0.3, len(points))
    centres = dict(zip(numbers, picture.centres, strict=True))
    return dot_plot(
        points,
        picture.labels,
        {number: centre for number, centre in centres.items() if centre and number in numbered},
        axes=(across, up),
        titles=(x_title, y_title),
    )


def dot_plot(
    points: Floats,
    labels: list[int],
    centres: dict[int, tuple[float, float]],
    *,
    axes: tuple[Axis, Axis],
    titles: tuple[str, str] = ("", ""),
    heights: tuple[float, float] = Plot.heights,
) -> Plot:
    placed = place(points, axes)
    inside = ((placed >= 0) & (placed <= 100)).all(axis=1)
    dots: dict[int, list[str]] = {}
    for label, (x, y) in zip(np.compress(inside, labels).tolist(), placed[inside], strict=True):
        dots.setdefault(label, []).append(f"M{x:.1f} {y:.1f}h.001")
    # A cluster that lies beyond the frame is numbered at the edge.
    anchors = place(np.array(list(centres.values())).reshape(-1, 2), axes).clip(0, 100)
    x_ticks, y_ticks = _ticks(axes)
    return Plot(
        x_title=titles[0],
        y_title=titles[1],
        x_note=axes[0].note,
        y_note=axes[1].note,
        x_ticks=x_ticks,
        y_ticks=y_ticks,
        heights=heights,
        grid=_grid(x_ticks, y_ticks),
        dots={label: "".join(marks) for label, marks in dots.items()},
        dot_size=7 if len(points) < 500 else 4,
        narrow_badges=_badges(list(centres), anchors, NARROW_FRAME, heights[0]),
        wide_badges=_badges(list(centres), anchors, WIDE_FRAME, heights[1]),
        rows=len(points),
        outside=int((~inside).sum()),
    )


def curve(
    x: Sequence[int], y: Sequence[float | None], *, title: str, mark: int | None = None
) -> Plot | None:
    points = np.column_stack([x, np.array(y, np.float64)])
    points = points[np.isfinite(points[:, 1])]
    if len(np.unique(points[:, 1])) < 2:
        return None
    axes = (
        linear_axis(points[0, 0] - 0.5, points[-1, 0] + 0.5, whole=True),
        linear_axis(*frame(points[:, 1], far=math.inf)),
    )
    x_ticks, y_ticks = _ticks(axes)
    corners = [f"{x:.1f} {y:.1f}" for x, y in place(points, axes)]
    return Plot(
        x_title=title,
        y_note=axes[1].note,
        x_ticks=x_ticks,
        y_ticks=y_ticks,
        heights=(0.5, 0.55),
        grid=_grid([], y_ticks),
        line="M" + "L".join(corners),
        dots={0: "".join(f"M{corner}h.001" for corner in corners)} if len(corners) <= 40 else {},
        mark=None if mark is None else round(float(axes[0].place(mark)), 1),
    )


def place(points: Floats, axes: tuple[Axis, Axis]) -> Floats:
    return np.column_stack([axes[0].place(points[:, 0]), 100 - axes[1].place(points[:, 1])])


def _ticks(axes: tuple[Axis, Axis]) -> tuple[list[tuple[float, str]], list[tuple[float, str]]]:
    across, up = axes
    return (
        [(round(float(across.place(value)), 1), label) for value, label in across.ticks],
        [(round(100 - float(up.place(value)), 1), label) for value, label in up.ticks],
    )


def _grid(x_ticks: list[tuple[float, str]], y_ticks: list[tuple[float, str]]) -> str:
    return "".join([*(f"M{x} 0v100" for x, _ in x_ticks), *(f"M0 {y}h100" for y, _ in y_ticks)])


def _badges(numbers: list[int], anchors: Floats, width: int, height: float) -> list[Badge]:
    """Each badge stands on its anchor if it can, and else on the nearest free spot of a grid."""
    size = np.array([width, width * height])
    across, down = (np.arange(0, side + 1, BADGE / 3) for side in size)
    spots = np.stack(np.meshgrid(across, down), axis=-1).reshape(-1, 2)
    taken = np.empty((0, 2))
    badges = []
    for number, anchor in zip(numbers, anchors, strict=True):
        spot = anchor * size / 100
        if len(spots) and (np.hypot(*(taken - spot).T) < BADGE).any():
            spot = spots[np.hypot(*(spots - spot).T).argmin()]
        taken, spots = np.vstack([taken, spot]), spots[np.hypot(*(spots - spot).T) >= BADGE]
        x, y, centre_x, centre_y = np.append(100 * spot / size, anchor).round(1).tolist()
        badges.append(Badge(number, x, y, centre_x, centre_y))
    return badges
