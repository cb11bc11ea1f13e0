"""All the bootstrap refits of a small table in one compiled call.

The search's own kernels take longer to set up than such a table takes to fit. This is textbook
K-Means on weighted rows, from a few greedy K-Means++ starts, which is enough for a few clusters.

Invariant: all random numbers come in `odds`, so the same arguments give the same labels.

`columns` is (d, n), and `weights` and the labels are (refits, n). `odds` is
(refits, starts, k, CANDIDATES).
"""

import math

import numpy as np

from driftmeans.kernels.compiler import inlined, kernel
from driftmeans.metrics.groups import Floats, Indices

MOST_CLUSTERS, MOST_CELLS = 8, 20_000  # cells are rows × features × clusters
CANDIDATES, MAX_ITER = 4, 30


def suits(rows: Floats, k: int) -> bool:
    return k <= MOST_CLUSTERS and rows.size * k <= MOST_CELLS


def refit(rows: Floats, weights: Floats, k: int, rng: np.random.Generator) -> Indices:
    """The rows' labels in a fit with each row of `weights`."""
    odds = rng.random((len(weights), 2 + k // 4, k, CANDIDATES))
    return _refit(np.array(rows.T, np.float64, order="C"), weights, odds)


@kernel
def _refit(columns: Floats, weights: Floats, odds: Floats) -> Indices:
    (width, count), (refits, starts, k, _) = columns.shape, odds.shape
    found, labels = np.zeros((refits, count), np.intp), np.zeros(count, np.intp)
    centroids, sums, masses = np.empty((k, width)), np.empty((k, width)), np.empty(k)
    closest, squared = np.empty(count), np.empty(count)
    for r in range(refits):
        least = math.inf
        for start in range(starts):
            _seed(columns, weights[r], odds[r, start], centroids, closest, squared)
            inertia = math.inf
            for _ in range(MAX_ITER):
                before = inertia
                inertia = _assign(columns, weights[r], centroids, labels, closest, squared)
                if not inertia < before:
                    break
                _update(columns, weights[r], labels, centroids, sums, masses)
            if inertia < least:
                least = inertia
                for i in range(count):
                    found[r, i] = labels[i]
    return found


@inlined
def _distances(columns: Floats, centroids: Floats, c: int, squared: Floats) -> None:
    for i in range(len(squared)):
        squared[i] = 0
    for j in range(len(columns)):
        centre = centroids[c, j]
        for i in range(len(squared)):
            squared[i] += (columns[j, i] - centre) ** 2


@inlined
def _seed(
    columns: Floats,
    weights: Floats,
    odds: Floats,
    centroids: Floats,
    closest: Floats,
    squared: Floats,
) -> None:
    """Each seed is the best of a few rows, drawn by weight times squared distance."""
    total = 0.0
    for i in range(len(weights)):
        closest[i] = 1  # so that the first seed goes by weight alone
        total += weights[i]
    for c in range(len(centroids)):
        best, least = 0, math.inf
        for candidate in range(CANDIDATES if c else 1):
            row, left = 0, odds[c, candidate] * total - weights[0] * closest[0]
            while left > 0 and row + 1 < len(weights):
                row += 1
                left -= weights[row] * closest[row]
            _place(columns, row, centroids, c, squared)
            inertia = 0.0
            for i in range(len(weights)):
                inertia += weights[i] * (min(closest[i], squared[i]) if c else squared[i])
            if inertia < least:
                best, least = row, inertia
        _place(columns, best, centroids, c, squared)
        for i in range(len(weights)):
            closest[i] = min(closest[i], squared[i]) if c else squared[i]
        total = least


@inlined
def _place(columns: Floats, row: int, centroids: Floats, c: int, squared: Floats) -> None:
    for j in range(len(columns)):
        centroids[c, j] = columns[j, row]
    _distances(columns, centroids, c, squared)


@inlined
def _assign(
    columns: Floats,
    weights: Floats,
    centroids: Floats,
    labels: Indices,
    closest: Floats,
    squared: Floats,
) -> float:
    for c in range(len(centroids)):
        _distances(columns, centroids, c, squared)
        for i in range(len(labels)):
            nearer = (c == 0) | (squared[i] < closest[i])
            labels[i] = c if nearer else labels[i]
            closest[i] = squared[i] if nearer else closest[i]
    inertia = 0.0
    for i in range(len(labels)):
        inertia += weights[i] * closest[i]
    return inertia


@inlined
def _update(
    columns: Floats,
    weights: Floats,
    labels: Indices,
    centroids: Floats,
    sums: Floats,
    masses: Floats,
) -> None:
    """An empty cluster keeps its centroid."""
    for c in range(len(centroids)):
        masses[c] = 0
        for j in range(len(columns)):
            sums[c, j] = 0
    for i in range(len(labels)):
        masses[labels[i]] += weights[i]
        for j in range(len(columns)):
            sums[labels[i], j] += weights[i] * columns[j, i]
    for c in range(len(centroids)):
        for j in range(len(columns)):
            centroids[c, j] = sums[c, j] / masses[c] if masses[c] else centroids[c, j]
