"""The silhouettes of several clusterings of the same rows, from one pass over the pairs of rows.

Rows that share a cluster in every clustering form a cell. A row's distances are summed by cell,
and each clustering adds up its own cells. Large data is sampled once for all clusterings, evenly
through the cells, so that the error of sampling hardly touches their order.

Invariant: the rows of a cell are consecutive, and `cell_ends` marks the last of each.

`rows` is (n, d), and `copies`, `own` and `cell_ends` are (n,). `slots` and `scores` are
(n, clusterings). `masses` has an entry for each cluster of each clustering.
"""

import math

import numpy as np

from driftmeans.kernels.chunks import ChunkRunner
from driftmeans.kernels.compiler import kernel
from driftmeans.kernels.simd import TILE, fma, load, splat, sqrt, store
from driftmeans.kernels.threads import run_parallel
from driftmeans.metrics.groups import ClusterGroups, Floats, Indices
from driftmeans.metrics.silhouette import TASK_WORK, squared_to_tile

# Pairs times features that a sample may cost. Wide rows' silhouettes vary less, and need fewer.
WORK, FEWEST_ROWS = 6e7, 500
ROWS_PER_CLUSTER = 10


def silhouette_curve(clusterings: list[ClusterGroups], runner: ChunkRunner) -> list[float | None]:
    """Each clustering's silhouette. None with one cluster, or with a cluster for each row."""
    finest = clusterings[-1]
    labels = np.array([groups.labels for groups in clusterings], np.intp)
    index, copies, own = _sample(clusterings, labels)
    rows = finest.rows[index].astype(np.float64)
    # Each cluster of each clustering gets a slot of its own.
    firsts = np.cumsum([0] + [len(groups.centroids) for groups in clusterings])
    slots = np.ascontiguousarray(labels[:, index].T + firsts[:-1])
    cell_ends = np.append((slots[1:] != slots[:-1]).any(axis=1), True)
    masses = np.bincount(slots.ravel(), np.repeat(copies, len(clusterings)), firsts[-1]).astype(
        float
    )
    scores = np.zeros(slots.shape)
    step = TILE * max(1, TASK_WORK // (TILE * len(rows) * (rows.shape[1] + 16)))

    def score(task: int) -> None:
        runner.check()
        first, last = task * step, min((task + 1) * step, len(rows))
        _score(first, last, rows, copies, own, slots, cell_ends, firsts, masses, scores)

    run_parallel(score, -(-len(rows) // step), runner.control.threads)
    means = np.einsum("i,ij", copies / copies.sum(), scores)
    return [
        float(mean) if groups.has_silhouette else None
        for mean, groups in zip(means, clusterings, strict=True)
    ]


def _sample(clusterings: list[ClusterGroups], labels: Indices) -> tuple[Indices, Floats, Floats]:
    """Rows in cell order, how many rows each stands for, and how much of that is itself."""
    finest = clusterings[-1]
    k, width = finest.centroids.shape
    # The sort is stable, so within a cell the rows stay in order of distance from their centroid.
    order = finest.order[np.argsort(finest.squared[finest.order])]
    order = order[np.lexsort(labels[::-1, order].astype(np.min_scalar_type(k)))]
    copies = np.ones(len(order)) if finest.copies is None else finest.copies[order]
    size = max(math.sqrt(WORK / (width + 16)), FEWEST_ROWS, ROWS_PER_CLUSTER * k)
    if len(order) <= size:
        return order, copies, np.minimum(copies, 1)
    smallest = np.min([groups.sizes[groups.labels] for groups in clusterings], axis=0)[order]
    chances = np.maximum(copies * (size / copies.sum()), ROWS_PER_CLUSTER / smallest).clip(max=1)
    chosen = np.diff(np.floor(np.cumsum(chances) + 0.5), prepend=0) > 0
    copies = copies[chosen] / chances[chosen]
    return order[chosen], copies, copies


@kernel
def _score(
    first: int,
    last: int,
    rows: Floats,
    copies: Floats,
    own: Floats,
    slots: Indices,
    cell_ends: Indices,
    firsts: Indices,
    masses: Floats,
    scores: Floats,
) -> None:
    """Score rows a tile at a time, one to a lane, in every clustering."""
    tile, totals = np.zeros((rows.shape[1], TILE)), np.zeros((len(masses), TILE))
    for top in range(first, last, TILE):
        count = min(TILE, last - top)
        for lane in range(count):
            for j in range(rows.shape[1]):
                tile[j, lane] = rows[top + lane, j]
        totals[:] = 0
        total = splat(0.0)
        for i in range(len(rows)):
            total = fma(sqrt(squared_to_tile(tile, rows, i)), copies[i], total)
            if cell_ends[i]:
                for clustering in range(slots.shape[1]):
                    place = slots[i, clustering] * TILE
                    store(totals, place, load(totals, place) + total)
                total = splat(0.0)

        for row in range(top, top + count):
            for clustering in range(slots.shape[1]):
                home, outside = slots[row, clustering], math.inf
                for slot in range(firsts[clustering], firsts[clustering + 1]):
                    if slot != home and masses[slot] > 0:
                        outside = min(outside, totals[slot, row - top] / masses[slot])
                others = masses[home] - own[row]
                if others > 0 and 0 < outside < math.inf:  # a row alone in its cluster scores 0
                    inside = totals[home, row - top] / others
                    scores[row, clustering] = (outside - inside) / max(inside, outside)
