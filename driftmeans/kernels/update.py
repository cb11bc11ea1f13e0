"""The update step of K-Means: move each centroid to the mean of its rows.

Invariant: no label changes here. The means come from `totals`, of (chunks, k, width + STRIP), so
an update does not read the rows.
"""

from driftmeans.kernels import costs
from driftmeans.kernels.chunks import FIRST, ChunkRunner
from driftmeans.kernels.compiler import inlined, jitable, lean_kernel
from driftmeans.kernels.data import Array, Data, copy_row, prefetch_strip, weight_of
from driftmeans.kernels.partition import Partition, add_work, merge_chunks, move_centroid
from driftmeans.kernels.simd import STRIP, fill, lane_sum, load_strip
from driftmeans.kernels.solution import (
    CHANGED,
    COUNT,
    INERTIA,
    WEIGHT,
    Solution,
    add_row,
    find_mean,
    has_empty_cluster,
    label_of,
)

# A squared shift below this share of a cluster's variance is only rounding, and is not made.
_NEGLIGIBLE_SHIFT = 1e-24
# Rows are prefetched about this many values ahead.
_PREFETCH_CELLS = 512


@lean_kernel
def _add_rows(data: Data, part: Partition, chunk: int, start: int, stop: int) -> None:
    solution, ahead = part.solution, 2 + _PREFETCH_CELLS // data.d
    for row in range(start, stop):
        for feature in range(0, data.d, STRIP):
            prefetch_strip(data, row + ahead, feature)
        solution.squared[row] = add_row(data, solution, chunk, row, label_of(solution, row), 1)
    add_work(part.scratch, chunk, (stop - start) * costs.add_row(data.d))


@jitable
def recompute_totals(data: Data, part: Partition, runner: ChunkRunner | None) -> None:
    """Add up the totals afresh from the rows, and note each row's squared distance.

    This removes the rounding that running totals pick up, above all when an outlier passes through.
    """
    if runner is None:
        fill(part.solution.totals[0], 0.0)
        _add_rows(data, part, FIRST, FIRST, data.n)
    else:
        part.solution.totals[0] = 0
        runner.run(_add_rows, (data, part), data.n, costs.add_row(data.d), part.chunks)
    merge_chunks(part)


@inlined
def _is_off_centre(data: Data, solution: Solution, cluster: int, mean: Array) -> bool:
    """Whether a centroid differs from its rows' mean, which is also written to `mean`."""
    totals = solution.totals[0, cluster]
    find_mean(data, solution, cluster, mean)
    shift = 0.0
    for feature in range(0, data.d, STRIP):
        offset = load_strip(mean, feature) - load_strip(solution.centroids[cluster], feature)
        shift += lane_sum(offset * offset)
    return shift > 0 and bool(shift * totals[WEIGHT] > _NEGLIGIBLE_SHIFT * totals[INERTIA])


@lean_kernel
def is_converged(data: Data, part: Partition) -> bool:
    """Whether no cluster is empty, and each centroid is the mean of its rows."""
    for cluster in range(part.k):
        if _is_off_centre(data, part.solution, cluster, part.scratch.point[0]):
            return False
    return not has_empty_cluster(part.solution)


@lean_kernel
def update_centroids(data: Data, part: Partition) -> None:
    totals, mean = part.solution.totals[0], part.scratch.point[0]
    for cluster in range(part.k):
        if totals[cluster, CHANGED]:
            if _is_off_centre(data, part.solution, cluster, mean):
                move_centroid(data, part, cluster, mean)
            totals[cluster, CHANGED] = 0
            add_work(part.scratch, 0, costs.update_centroid(data.d))


@lean_kernel
def overshoot_centroids(data: Data, part: Partition, share: float) -> None:
    """Move each centroid past its rows' mean, by this share of the way there (over-relaxation).

    Below a share of 1 that still lowers the inertia. On the sphere it only goes to the mean.
    """
    solution, point = part.solution, part.scratch.point[0]
    for cluster in range(part.k):
        if _is_off_centre(data, solution, cluster, point):
            for feature in range(0 if data.spherical else data.d):
                point[feature] += share * (point[feature] - solution.centroids[cluster, feature])
            move_centroid(data, part, cluster, point)
            add_work(part.scratch, 0, costs.update_centroid(data.d))


@lean_kernel
def move_empty_centroids(data: Data, part: Partition) -> bool:
    """Move each empty cluster's centroid onto the farthest row of another cluster, one from each.

    This needs `recompute_totals` first. It returns whether there was any row to move to.
    """
    solution, farthest, point = part.solution, part.scratch.farthest, part.scratch.point[0]
    for cluster in range(part.k):
        farthest[cluster]["squared"] = 0
    for row in range(data.n):
        own = farthest[solution.labels[row]]
        if solution.squared[row] > own["squared"] and weight_of(data, row) > 0:
            own["row"], own["squared"] = row, solution.squared[row]
    found = False
    for cluster in range(solution.fixed, part.k):
        if solution.totals[0, cluster, COUNT] == 0:
            donor = farthest[0]
            for other in range(part.k):
                if farthest[other]["squared"] > donor["squared"]:
                    donor = farthest[other]
            if donor["squared"] > 0:
                copy_row(data, donor["row"], point)
                move_centroid(data, part, cluster, point)
                donor["squared"], found = 0, True
    return found
