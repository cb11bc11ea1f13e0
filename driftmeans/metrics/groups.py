"""Rows grouped by cluster, with the sums that every score and profile starts from.

Invariant: `order` lists each row that has weight once, by cluster and then by position.

`rows` is (n, d), and `labels`, `squared` and `copies` are (n,). Arrays by cluster are (k,), and
those by cluster and feature are (k, d).
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from driftmeans.kernels.compiler import kernel
from driftmeans.kernels.control import Control
from driftmeans.metrics.totals import NO_COPIES, Floats, Labels, Matrix, read_only, totals

__all__ = ["ClusterGroups", "Floats", "Indices", "Labels", "Matrix", "group_rows"]

Indices: TypeAlias = NDArray[np.intp]

# A mean this close to its centroid, as a share of the cluster's spread, is the centroid.
ROUNDING = 1e-10


@dataclass(frozen=True)
class ClusterGroups:
    """A row of weight zero has a label, and takes no further part."""

    rows: Matrix
    labels: Labels
    squared: Floats  # each row's squared distance from its centroid
    centroids: Floats
    copies: Floats | None  # how many rows each row counts as, if not 1
    unit: float  # the weight of one copy
    # The rows by cluster: cluster c has those from starts[c] to starts[c + 1]. They are held as
    # 32-bit numbers, since this is the only array here that has an entry for every row.
    order: Indices
    starts: Indices
    sizes: Indices  # by cluster: its rows, of any weight
    mass: Floats  # by cluster: its copies
    squares: Floats  # by cluster: the sum of squared distances to the centroid, over its copies
    reaches: Floats  # by cluster: the average distance to the centroid
    # Centroids are not means under cosine, or when a search was cut short.
    means: Floats
    scatter: Floats  # by cluster and feature: the sum of squares about the mean
    spreads: Floats  # by cluster: the average distance to the mean

    @cached_property
    def members(self) -> list[Indices]:
        """By cluster: its rows, in order."""
        return [self.order[start:stop] for start, stop in pairwise(self.starts.tolist())]

    @cached_property
    def shares(self) -> Floats:
        return np.asarray(self.mass / self.mass.sum())

    @property
    def has_silhouette(self) -> bool:
        """It is undefined with one cluster, and with a cluster for each row."""
        filled = np.count_nonzero(self.mass)
        return bool(filled > 1 and (filled < len(self.order) or self.mass.max() > 1))

    @cached_property
    def grand_mean(self) -> Floats:
        return np.asarray((self.shares[:, None] * self.means).sum(axis=0))


def group_rows(
    rows: Matrix,
    labels: Labels,
    squared: Floats,
    centroids: Floats,
    *,
    weights: Floats | None,
    control: Control,
) -> ClusterGroups:
    rows = read_only(rows)
    copies, unit = (None, 1.0) if weights is None else _copies(weights)
    about_centroids = about_means = totals(rows, labels, copies, centroids, control)
    mass, squares = about_centroids.mass, about_centroids.squares.sum(axis=1)
    divisor = np.where(mass > 0, mass, 1)
    means, offsets = centroids, about_centroids.offsets / divisor[:, None]
    if ((offsets**2).sum(axis=1) > ROUNDING**2 * squares / divisor).any():
        means = centroids + offsets
        about_means = totals(rows, labels, copies, means, control)
    order, starts = _sort_by_cluster(labels, NO_COPIES if copies is None else copies, len(means))
    return ClusterGroups(
        rows=rows,
        labels=labels,
        squared=squared,
        centroids=centroids,
        copies=copies,
        unit=unit,
        order=order,
        starts=starts,
        sizes=about_centroids.sizes.astype(np.intp),
        mass=mass,
        squares=squares,
        reaches=about_centroids.distances / divisor,
        means=means,
        scatter=about_means.squares,
        spreads=about_means.distances / divisor,
    )


def _copies(weights: Floats) -> tuple[Floats, float]:
    """Weights count as repeated rows. Fractions that average under 1 are scaled up to it first,
    since scores that count rows or pairs mean nothing for less than a row."""
    positive = weights[weights > 0]
    # The clip undoes rounding, so that equal fractions come to exactly one row each.
    unit = min(1.0, float(positive.mean().clip(positive.min(), positive.max())))
    return read_only(weights if unit == 1 else weights / unit), unit


@kernel
def _sort_by_cluster(labels: Labels, copies: Floats, k: int) -> tuple[Indices, Indices]:
    """A counting sort of the rows that have weight."""
    cursors = np.zeros(k + 2, np.intp)
    for i in range(len(labels)):
        cursors[labels[i] + 2] += not len(copies) or copies[i] > 0
    for c in range(2, k + 2):
        cursors[c] += cursors[c - 1]
    order = np.empty(cursors[k + 1], np.int32)
    for i in range(len(labels)):
        if not len(copies) or copies[i] > 0:
            order[cursors[labels[i] + 1]] = i
            cursors[labels[i] + 1] += 1
    return order, cursors[: k + 1]
