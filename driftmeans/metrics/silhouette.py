"""The silhouette: exact on small data, and from a sample of every cluster on large data.

Invariant: a cluster is passed over only if its lower bound shows that it is not the row's nearest.

`rows` is (n, d) in cluster order, which `starts` (k + 1,) divides. `labels`, `hits` and `scores`
are (n,), `means` is (k, d) and `slack` is (k,).
"""

import numpy as np

from driftmeans.kernels.chunks import ChunkRunner, OutOfTime
from driftmeans.kernels.compiler import inlined, kernel
from driftmeans.kernels.control import Control
from driftmeans.kernels.simd import TILE, Vec, fma, load, splat, sqrt, store
from driftmeans.kernels.threads import run_parallel
from driftmeans.metrics.groups import ClusterGroups, Floats, Indices
from driftmeans.metrics.sampling import Sample, sample

SAMPLE_ROWS = 2_000
# Data of up to NARROW features is scored whole up to EXACT_ROWS.
NARROW, EXACT_ROWS = 64, 5_000
# Distances, times features, that one call may work out before cancel is looked at again.
TASK_WORK = 3_000_000


def silhouette_sample(groups: ClusterGroups) -> Sample:
    k, features = groups.centroids.shape
    rows = len(groups.order)
    size = SAMPLE_ROWS
    if features <= NARROW:
        # With many clusters most pairs are never looked at, which pays for a larger sample.
        size = rows if rows <= EXACT_ROWS else round(size * min(max(k / 4, 1), 16) ** 0.5)
    return sample(groups, size=size, at_least=max(10, min(50, 2 * size // k)))


def silhouettes(groups: ClusterGroups, drawn: Sample, control: Control) -> Floats | None:
    """Each cluster's mean silhouette. None if it is undefined, or if the time ran out."""
    if not groups.has_silhouette:
        return None
    filled = groups.mass > 0
    # The mean distance to a cluster's rows is at least the distance to their mean, which rules
    # most clusters out exactly. For an estimate, the spread at right angles is added to that.
    across = 0 if drawn.whole else 1 - 1 / drawn.rows.shape[1]
    slack = np.where(filled, across * groups.spreads**2, np.inf)
    labels = drawn.labels
    scores = np.zeros(len(labels))

    step = TILE * max(1, TASK_WORK // (TILE * len(labels) * (drawn.rows.shape[1] + 16)))

    def score(task: int) -> None:
        ChunkRunner(control).check()
        first, last = task * step, min((task + 1) * step, len(labels))
        _score(
            first, last, drawn.rows, labels, drawn.starts, drawn.hits, groups.means, slack, scores
        )

    try:
        run_parallel(score, -(-len(labels) // step), control.threads)
    except OutOfTime:
        return None
    totals = np.bincount(labels, scores * drawn.copies, len(filled))
    return np.asarray(totals / np.where(filled, groups.mass, 1))


@inlined
def squared_to_tile(tile: Floats, points: Floats, i: int) -> Vec:
    # Direct subtraction: expanding the square would lose near neighbours far from zero.
    total = splat(0.0)
    for j in range(points.shape[1]):
        gap = load(tile, j * TILE) - points[i, j]
        total = fma(gap, gap, total)
    return total


@kernel
def _score(
    first: int,
    last: int,
    rows: Floats,
    labels: Indices,
    starts: Indices,
    hits: Floats,
    means: Floats,
    slack: Floats,
    scores: Floats,
) -> None:
    """Score rows a tile at a time, one to a lane, visiting only clusters that may be nearest."""
    k, width = means.shape
    tile, lower_bounds = np.zeros((width, TILE)), np.zeros((k, TILE))
    inside, outside, totals = np.zeros(TILE), np.zeros(TILE), np.zeros(TILE)
    for top in range(first, last, TILE):
        count = min(TILE, last - top)
        for lane in range(count):
            for j in range(width):
                tile[j, lane] = rows[top + lane, j]
        for c in range(k):
            store(lower_bounds, c * TILE, squared_to_tile(tile, means, c) + slack[c])
        for lane in range(count):
            lower_bounds[labels[top + lane], lane], outside[lane] = -1.0, np.inf

        for wanted_lane in range(count):
            while True:
                c = 0
                for other in range(k):
                    if lower_bounds[other, wanted_lane] < lower_bounds[c, wanted_lane]:
                        c = other
                if not lower_bounds[c, wanted_lane] < outside[wanted_lane] ** 2:
                    break
                total, weight = splat(0.0), 0.0
                for i in range(starts[c], starts[c + 1]):
                    total = fma(sqrt(squared_to_tile(tile, rows, i)), hits[i], total)
                    weight += hits[i]
                store(totals, 0, total)
                store(lower_bounds, c * TILE, splat(np.inf))
                for lane in range(count):
                    if c == labels[top + lane]:
                        others = weight - min(hits[top + lane], 1.0)
                        inside[lane] = totals[lane] / others if others > 0 else -1.0
                    else:
                        outside[lane] = min(outside[lane], totals[lane] / weight)

        for lane in range(count):
            larger = max(inside[lane], outside[lane])
            if inside[lane] >= 0 and larger > 0:  # a row alone in its cluster scores 0
                scores[top + lane] = (outside[lane] - inside[lane]) / larger
