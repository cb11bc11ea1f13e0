"""Rows grouped by cluster, with the sums that every score and profile starts from."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from driftmeans.kernels.compiler import inlined, kernel
from driftmeans.kernels.control import Control
from driftmeans.kernels.threads import spread

Matrix: TypeAlias = NDArray[np.floating]
Floats: TypeAlias = NDArray[np.float64]
Labels: TypeAlias = NDArray[np.int32]
Indices: TypeAlias = NDArray[np.intp]

# Chunks follow from the data's shape alone, so the thread count cannot change a sum.
CHUNK_CELLS = 250_000
MAX_CHUNKS = 16
# A mean this close to its centroid, as a share of the cluster's spread, is the centroid.
ROUNDING = 1e-10


@dataclass(frozen=True)
class ClusterGroups:
    """A row of weight zero has a label, and takes no further part."""

    rows: Matrix
    labels: Labels
    centroids: Floats
    copies: Floats | None  # how many rows each row counts as, if not 1
    unit: float  # the weight of one copy
    order: Indices  # the rows by cluster: cluster c has those from starts[c] to starts[c + 1]
    starts: Indices
    members: list[Indices]  # by cluster: its rows, in order
    distances: list[Floats]  # by cluster: from each member to the centroid
    sizes: Indices  # by cluster: its rows, of any weight
    mass: Floats  # by cluster: its copies
    squares: Floats  # by cluster: the sum of squared distances to the centroid, over its copies
    reaches: Floats  # by cluster: the average distance to the centroid
    # Centroids are not means under cosine, or when a search was cut short.
    means: Floats
    scatter: Floats  # by cluster and feature: the sum of squares about the mean
    spreads: Floats  # by cluster: the average distance to the mean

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
    k = len(centroids)
    # Some rows come read-only, which numba would compile anew. So all of them are made so.
    rows = rows.view()
    rows.flags.writeable = False
    copies, unit = _copies(weights)
    mass, squares, lengths = totals = np.zeros((3, k))
    order, grouped, starts = _group(labels, copies, squared, totals)
    divisor = np.where(mass > 0, mass, 1)
    sums, scatter = _moments(rows, labels, copies, centroids, control)
    offsets = sums / divisor[:, None]
    means, reaches = centroids, lengths / divisor
    if ((offsets**2).sum(axis=1) > ROUNDING**2 * squares / divisor).any():
        means = centroids + offsets
        scatter = _moments(rows, labels, copies, means, control)[1]
        *_, lengths = totals = np.zeros((3, k))
        _group(labels, copies, _squared_to(rows, labels, means, control), totals)
    spans = list(pairwise(starts.tolist()))
    return ClusterGroups(
        rows=rows,
        labels=labels,
        centroids=centroids,
        copies=None if weights is None else copies,
        unit=unit,
        order=order,
        starts=starts,
        members=[order[start:stop] for start, stop in spans],
        distances=[grouped[start:stop] for start, stop in spans],
        sizes=np.diff(starts) if weights is None else np.bincount(labels, minlength=k),
        mass=mass,
        squares=squares,
        reaches=reaches,
        means=means,
        scatter=scatter,
        spreads=lengths / divisor,
    )


def _copies(weights: Floats | None) -> tuple[Floats, float]:
    """Weights count as repeated rows. Fractions that average under 1 are scaled up to it first,
    since scores that count rows or pairs mean nothing for less than a row."""
    if weights is None:
        return np.empty(0), 1.0
    positive = weights[weights > 0]
    # The clip undoes rounding, so that equal fractions come to exactly one row each.
    unit = min(1.0, float(positive.mean().clip(positive.min(), positive.max())))
    return weights / unit, unit


def _chunks(rows: Matrix, k: int) -> list[slice]:
    # Each chunk has k sums of its own, which must stay small beside the rows.
    count = max(1, min(rows.size // CHUNK_CELLS, len(rows) // (16 * k), MAX_CHUNKS))
    return [slice(len(rows) * i // count, len(rows) * (i + 1) // count) for i in range(count)]


def _moments(
    rows: Matrix, labels: Labels, copies: Floats, centres: Floats, control: Control
) -> Floats:
    """Sums of differences from the own centre, and of their squares, by cluster and feature."""
    chunks = _chunks(rows, len(centres))
    sums = np.zeros((len(chunks), 2, *centres.shape))

    def add(i: int) -> None:
        control.check()
        span = chunks[i]
        _add_moments(rows[span], labels[span], copies[span], centres, sums[i, 0], sums[i, 1])

    spread(add, len(chunks), control.threads)
    return np.asarray(sums.sum(axis=0))


def _squared_to(rows: Matrix, labels: Labels, centres: Floats, control: Control) -> Floats:
    chunks = _chunks(rows, 1)
    squared = np.empty(len(rows))

    def fill(i: int) -> None:
        control.check()
        _fill_squared(rows[chunks[i]], labels[chunks[i]], centres, squared[chunks[i]])

    spread(fill, len(chunks), control.threads)
    return squared


@inlined
def _copies_of(copies: Floats, i: int) -> float:
    return copies[i] if len(copies) else 1.0


@kernel
def _group(
    labels: Labels, copies: Floats, squared: Floats, totals: Floats
) -> tuple[Indices, Floats, Indices]:
    """A counting sort of the rows and their distances: cluster c's are from starts[c] to
    starts[c + 1]. Adds up each cluster's copies, squared distances and distances on the way."""
    k = totals.shape[1]
    cursors = np.zeros(k + 2, np.intp)
    for i in range(len(labels)):
        cursors[labels[i] + 2] += _copies_of(copies, i) > 0
    for c in range(2, k + 2):
        cursors[c] += cursors[c - 1]
    order, distances = np.empty(cursors[k + 1], np.intp), np.empty(cursors[k + 1])
    for i in range(len(labels)):
        c, weight, distance = labels[i], _copies_of(copies, i), np.sqrt(squared[i])
        if weight > 0:
            order[cursors[c + 1]], distances[cursors[c + 1]] = i, distance
            cursors[c + 1] += 1
            totals[0, c] += weight
            totals[1, c] += weight * squared[i]
            totals[2, c] += weight * distance
    return order, distances, cursors[: k + 1]


@kernel
def _add_moments(
    rows: Matrix, labels: Labels, copies: Floats, centres: Floats, sums: Floats, squares: Floats
) -> None:
    for i in range(len(rows)):
        c, weight = labels[i], _copies_of(copies, i)
        for j in range(rows.shape[1]):
            difference = rows[i, j] - centres[c, j]
            sums[c, j] += weight * difference
            squares[c, j] += weight * difference * difference


@kernel
def _fill_squared(rows: Matrix, labels: Labels, centres: Floats, squared: Floats) -> None:
    for i in range(len(rows)):
        c, total = labels[i], 0.0
        for j in range(rows.shape[1]):
            total += (rows[i, j] - centres[c, j]) ** 2
        squared[i] = total
