"""What the last pass adds up by cluster, so that the report can be true of all rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftmeans.features.checks import Checks
from driftmeans.features.encoders.base import Values
from driftmeans.metrics.agreement import Agreement
from driftmeans.metrics.totals import Labels, Totals

# Every so many rows are ranked first, to rule out most of the others.
_STRIDE = 64


class Nearest(NamedTuple):
    """The rows that lie nearest to each centroid, by cluster and then nearest first."""

    labels: Labels
    squared: Values
    rows: NDArray[np.intp]
    ids: NDArray[np.object_]

    def best(self, count: int) -> "Nearest":
        order = _ranked(self.labels, self.squared, count)
        return Nearest(self.labels[order], self.squared[order], self.rows[order], self.ids[order])

    def joined(self, later: "Nearest", count: int) -> "Nearest":
        pairs: Iterator[tuple[Any, Any]] = zip(self, later, strict=True)
        return Nearest(*(np.concatenate(pair) for pair in pairs)).best(count)


def nearest_rows(
    labels: Labels, squared: Values, ids: pl.Series | None, *, k: int, count: int
) -> Nearest:
    """A label of -1 leaves its row out."""
    some = np.flatnonzero(labels[::_STRIDE] >= 0) * _STRIDE
    some = some[_ranked(labels[some], squared[some], count)]
    bounds = np.append(np.zeros(k), -1)
    np.maximum.at(bounds, labels[some], squared[some])
    bounds[:k][np.bincount(labels[some], minlength=k) < count] = np.inf
    rows = np.flatnonzero(squared <= bounds[labels])
    rows = rows[_ranked(labels[rows], squared[rows], count)]
    names = np.full(len(rows), None, object)
    if ids is not None:
        names[:] = ids.gather(rows).to_list()
    return Nearest(labels[rows], squared[rows], rows, names)


def _ranked(labels: Labels, squared: Values, count: int) -> NDArray[np.intp]:
    """Ties stay in the order of their rows."""
    order = np.lexsort((squared, labels))
    ordered = labels[order]
    return order[np.arange(len(order)) - np.searchsorted(ordered, ordered) < count]


@dataclass
class Tallies:
    totals: Totals
    weighty: Values  # Rows whose weight is above 0.
    farthest: Values  # The greatest squared distance.
    # For each tamed feature, by cluster: the sum of the values that are present, and their weight.
    tamed: dict[str, Values] = field(default_factory=dict)
    agreement: Agreement | None = None
    checks: Checks = field(default_factory=Checks)

    @classmethod
    def of_no_rows(cls, centroids: Values) -> "Tallies":
        return cls(Totals.of_no_rows(centroids), *np.zeros((2, len(centroids))))

    def add(self, later: "Tallies") -> None:
        self.totals += later.totals
        self.weighty += later.weighty
        self.farthest = np.maximum(self.farthest, later.farthest)
        for name, sums in later.tamed.items():
            self.tamed[name] = self.tamed.get(name, 0) + sums
        self.add_agreement(later.agreement)
        self.checks += later.checks

    def add_agreement(self, later: Agreement | None) -> None:
        if self.agreement and later:
            self.agreement.add(later)
        self.agreement = self.agreement or later
