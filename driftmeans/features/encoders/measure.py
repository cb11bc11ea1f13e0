"""Columns that give one number a row. Numbers, dates and ordered answers differ only in reading."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from driftmeans.features.encoders.base import (
    Block,
    ColumnEncoder,
    Flags,
    Members,
    Step,
    Training,
    Values,
)
from driftmeans.features.scaling import fit_scaling
from driftmeans.features.shapes import fit_automatically, fit_logarithm
from driftmeans.features.transform import Transform, Transforms
from driftmeans.tables.schema import Layout
from driftmeans.tables.table import Floats, Table

_GROUP_CELLS = 2**18


class Measure(Transform, ColumnEncoder):
    # Whether `scale=auto` may put it on a logarithmic scale.
    can_have_tail: ClassVar[bool] = False
    categories: ClassVar[None] = None

    @classmethod
    def steps(cls, run: Sequence[Any]) -> Sequence[Step]:
        return [Measures(run)]

    @classmethod
    def read_run(cls, run: Sequence[Any], table: Table, trained_on: Layout) -> "Numbers":
        return Numbers(np.array([part.read(table, trained_on) for part in run]).T)

    def linear_scaling(self) -> list[tuple[float, float] | None]:
        return [(self.offset, self.divisor / self.stretch) if self.is_linear else None]

    def _describe(self) -> str:
        return self.describe_transform(self.phrase)


@dataclass(frozen=True)
class Numbers:
    """The cells of a run of measures. `array` may be the table's own, and is not written to."""

    array: Floats
    columns: NDArray[np.intp] | None = None  # Which of `array` to take, or None for all in order.
    codes: Values | None = None  # The numbers that stand for missing, by measures; NaN pads.
    unknown: Flags | None = None  # The cells that are NaN for holding an unknown answer.

    @property
    def is_whole_matrix(self) -> bool:
        """Whether `array` already has the shape and order of the training matrix."""
        return self.columns is None and self.codes is None and self.array.flags.c_contiguous

    def take(self, rows: slice, parts: slice = slice(None), *, by_column: bool = False) -> Values:
        """A fresh copy of some numbers, with NaN wherever one is missing."""
        columns = parts if self.columns is None else self.columns[parts]
        values = self.array[rows, columns].astype(np.float64, order="F" if by_column else "C")
        for codes in () if self.codes is None else self.codes:
            values[values == codes[parts]] = np.nan
        return values

    def column(self, part: int, rows: slice | NDArray[np.intp]) -> Values:
        """Like `take`, for one measure in any rows."""
        values = self.array[rows, part if self.columns is None else self.columns[part]]
        values = values.astype(np.float64)
        if self.codes is not None:
            values[np.isin(values, self.codes[:, part])] = np.nan
        return values


class Measures:
    """The step for a run of measures of one kind, which works on all of their columns at once."""

    def __init__(self, parts: Sequence[Measure]) -> None:
        self.parts = parts
        self.transforms = Transforms(parts, [part.stretch for part in parts])

    def read(self, table: Table, trained_on: Layout) -> Numbers:
        return self.parts[0].read_run(self.parts, table, trained_on)

    def fit(self, cells: Numbers, training: Training) -> list[Measure]:
        fits = self._fit_as_it_is(cells, training) or list(self._fit_by_column(cells, training))
        return [part.model_copy(update=fit) for part, fit in zip(self.parts, fits, strict=True)]

    def _fit_as_it_is(self, cells: Numbers, training: Training) -> list[dict[str, Any]] | None:
        """Walking a big matrix by columns is slow, and an unscaled one needs very little."""
        plain = training.scale == "none" and not training.log and training.weights is None
        if not (plain and cells.is_whole_matrix and training.fitted.all()):
            return None
        with np.errstate(over="ignore", invalid="ignore"):
            means = cells.array.mean(axis=0, dtype=np.float64)
        return [{"fill": mean} for mean in means.tolist()] if np.isfinite(means).all() else None

    def _fit_by_column(self, cells: Numbers, training: Training) -> Iterator[dict[str, Any]]:
        everything = bool(training.fitted.all())
        step = max(1, _GROUP_CELLS // len(training.fitted))
        for start in range(0, len(self.parts), step):
            training.check()
            group = slice(start, start + step)
            values = cells.take(slice(None), group, by_column=True).T
            values = values if everything else values.compress(training.fitted, axis=1)
            yield from _fit_group(self.parts[group], values, training)

    def gaps(self, cells: Numbers, rows: slice) -> Flags:
        return np.isnan(cells.take(rows, by_column=True))

    def encode(self, cells: Numbers, rows: slice) -> Block:
        values = cells.take(rows)
        gaps = np.isnan(values)
        if gaps.any():
            np.copyto(values, self.transforms.fill, where=gaps)
        return Block(self.transforms.apply(values), gaps)

    def unfamiliar(self, cells: Numbers, rows: slice) -> Flags:
        if cells.unknown is not None:
            return cells.unknown[rows]
        return self.transforms.lie_far_out(cells.take(rows))

    def to_data_units(self, points: Values) -> Values:
        return self.transforms.undo(points)

    def to_scaled(self, points: Values) -> Values:
        return self.transforms.apply(points.copy())

    def cluster_means(self, cells: Numbers, members: Members, centroids: Values) -> Values:
        means = self.transforms.undo(centroids)
        # Undoing the offset would leave 1e-17 where a whole cluster holds 0.
        means[np.abs(means) < 8 * np.spacing(np.abs(self.transforms.offset))] = 0
        for j, part in enumerate(self.parts):
            if not part.is_linear:
                means[:, j] = _means_by_cluster(cells, j, members, means[:, j])
        return means


def _fit_group(
    parts: Sequence[Measure], values: Values, training: Training
) -> list[dict[str, Any]]:
    """Fit to `values`, parts by rows, which it overwrites."""
    scale, weights = training.scale, training.weights
    lowest, highest = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    fits: dict[int, dict[str, Any]] = {}
    for j, part in enumerate(parts):
        if part.name in training.log:
            fits[j] = fit_logarithm(values[j], weights, scale)
        elif scale == "auto" and part.scale == "none":
            fits[j] = fit_automatically(values[j], weights, may_tame=part.can_have_tail)
    if len(fits) < len(parts):
        method = "standard" if scale == "auto" else scale
        linear = np.array(fit_scaling(values, weights, method)).T.tolist()
        for j, (fill, offset, divisor) in enumerate(linear):
            named = parts[j].scale if scale == "auto" else scale
            fits.setdefault(j, {"scale": named, "fill": fill, "offset": offset, "divisor": divisor})
    for j in np.flatnonzero(~np.isnan(lowest)).tolist():
        fits[j]["seen"] = (float(lowest[j]), float(highest[j]))
    return [fits[j] for j in range(len(parts))]


def _means_by_cluster(cells: Numbers, part: int, members: Members, otherwise: Values) -> Values:
    """The mean of the values that each cluster has, or `otherwise` where it has none."""
    k, count = len(otherwise), len(members.labels)
    whole = count if members.weights is None else members.weights.sum()
    sums, totals = np.zeros(k), np.zeros(k)
    for start in range(0, count, _GROUP_CELLS):
        chunk = slice(start, start + _GROUP_CELLS)
        rows = chunk if members.rows is None else members.rows[chunk]
        values = cells.column(part, rows)
        gaps, labels = np.isnan(values), members.labels[chunk].astype(np.intp)
        # As shares of all rows, so that no sum overflows.
        shares = np.where(gaps, 0, 1 if members.weights is None else members.weights[chunk]) / whole
        values[gaps] = 0
        sums += np.bincount(labels, values * shares, k)
        totals += np.bincount(labels, shares, k)
    return np.divide(sums, totals, out=otherwise.copy(), where=totals > 0)
