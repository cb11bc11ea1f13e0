"""K-Means: label the rows, move each centroid to its rows' mean, and repeat."""

import numpy as np

from driftmeans.kernels.chunks import FIRST, ChunkRunner
from driftmeans.kernels.compiler import driver, inlined, lean_kernel
from driftmeans.kernels.data import Array, Data, copy_row, prefetch_strip, weight_of
from driftmeans.kernels.hamerly import spend_drift, sweep_by_gaps
from driftmeans.kernels.partition import (
    COST,
    COUNT,
    MASS,
    STALE,
    WORK,
    Partition,
    allocate,
    count_row,
    find_mean,
    has_empty,
    label_of,
    merge_chunks,
    place,
    restart,
    row_work,
)
from driftmeans.kernels.simd import STRIP, fill, load_strip, total
from driftmeans.kernels.yinyang import sweep_wide

# A squared shift below this share of a cluster's variance is rounding, and not worth a sweep.
_NEGLIGIBLE = 1e-24
# Each recount gains float64's sixteen digits; what is left after these is its last bit flickering.
_RECOUNTS = 4


@driver
def sweep(data: Data, part: Partition, runner: ChunkRunner | None) -> int:
    """Give every row its nearest centroid; return how many changed cluster."""
    if runner is None:
        spend_drift(data, part)
        sweep_by_gaps(data, part, FIRST, FIRST, data.n)
    elif len(part.floors):
        sweep_wide(data, part, runner)
    else:
        spend_drift(data, part)
        runner.run(sweep_by_gaps, (data, part), data.n, row_work(data.d, part.k), len(part.tallies))
    return merge_chunks(part)


def label_around(data: Data, centroids: Array, runner: ChunkRunner) -> Partition:
    """A new partition in which every row has the nearest of these centroids."""
    part = allocate(data, len(centroids), shared=True)
    restart(data, part, np.array(centroids, np.float64, order="C"))
    sweep(data, part, runner)
    return part


@lean_kernel
def _measure_rows(data: Data, part: Partition, chunk: int, start: int, stop: int) -> None:
    ahead = 2 + 512 // data.d
    for row in range(start, stop):
        for feature in range(0, data.d, STRIP):
            prefetch_strip(data, row + ahead, feature)
        part.squared[row] = count_row(data, part, chunk, row, label_of(part, row), 1)
    part.counters[chunk, WORK] += (stop - start) * (14 + data.d // 2)


@lean_kernel
def _clear_tallies(part: Partition) -> None:
    fill(part.tallies[0], 0.0)


@driver
def measure(data: Data, part: Partition, runner: ChunkRunner | None) -> None:
    """Recount the tallies from the rows, and note each row's squared distance.

    This sheds the rounding that running totals pick up, above all when an outlier passes through.
    """
    _clear_tallies(part)
    if runner is None:
        _measure_rows(data, part, FIRST, FIRST, data.n)
    else:
        runner.run(_measure_rows, (data, part), data.n, 14 + data.d, len(part.tallies))
    merge_chunks(part)


@inlined
def _is_off_centre(data: Data, part: Partition, cluster: int) -> bool:
    """Also leaves the mean in the scratch point."""
    point, tally = part.point[0], part.tallies[0, cluster]
    find_mean(data, part, cluster, point)
    shift = 0.0
    for feature in range(0, data.d, STRIP):
        offset = load_strip(point, feature) - load_strip(part.centroids[cluster], feature)
        shift += total(offset * offset)
    return shift > 0 and bool(shift * tally[MASS] > _NEGLIGIBLE * tally[COST])


@lean_kernel
def _at_rest(data: Data, part: Partition) -> bool:
    for cluster in range(part.k):
        if part.tallies[0, cluster, COUNT] == 0 or _is_off_centre(data, part, cluster):
            return False
    return True


@lean_kernel
def recentre(data: Data, part: Partition) -> None:
    """Move each centroid to its rows' mean."""
    for cluster in range(part.k):
        if part.tallies[0, cluster, STALE]:
            if _is_off_centre(data, part, cluster):
                place(data, part, cluster, part.point[0])
            part.tallies[0, cluster, STALE] = 0
            part.counters[0, WORK] += 60 + 4 * data.d


@lean_kernel
def refill(data: Data, part: Partition) -> bool:
    """Send each empty cluster to a far row, one from each other cluster. Needs `measure` first.

    Return whether there was any row to go to.
    """
    slots = len(part.drift)
    farthest, rows = part.distances[0, :slots], part.distances[0, slots:]
    fill(farthest, 0.0)
    for row in range(data.n):
        if part.squared[row] > farthest[part.labels[row]] and weight_of(data, row) > 0:
            farthest[part.labels[row]], rows[part.labels[row]] = part.squared[row], row
    found = False
    for cluster in range(part.k):
        if part.tallies[0, cluster, COUNT] == 0:
            donor = 0
            for other in range(part.k):
                donor = other if farthest[other] > farthest[donor] else donor
            if farthest[donor] > 0:
                copy_row(data, int(rows[donor]), part.point[0])
                place(data, part, cluster, part.point[0])
                farthest[donor], found = 0, True
    return found


@driver
def step(data: Data, part: Partition, runner: ChunkRunner | None) -> int:
    """One K-Means iteration on labelled rows; return how many changed cluster."""
    if has_empty(part):
        measure(data, part, runner)
        refill(data, part)
    recentre(data, part)
    return sweep(data, part, runner)


def converge(data: Data, part: Partition, runner: ChunkRunner, max_iter: int, work: float) -> bool:
    """Iterate on labelled rows until each centroid is its rows' mean, by a fresh count too.

    Return whether that happened within `max_iter` and `work`. Either way the partition ends
    measured, with every row at its nearest centroid.
    """
    part.counters[0, WORK] = 0
    for _ in range(_RECOUNTS):
        moved = True
        while moved and max_iter > 0 and part.counters[0, WORK] < work:
            moved, max_iter = step(data, part, runner) > 0, max_iter - 1
        measure(data, part, runner)
        if _at_rest(data, part):
            return True
        if moved:
            return False
    return not has_empty(part)


def occupy(data: Data, part: Partition, runner: ChunkRunner) -> bool:
    """Give each empty cluster of a measured partition a row; return whether that was possible."""
    while has_empty(part):
        if not refill(data, part):
            return False
        sweep(data, part, runner)
        measure(data, part, runner)
    return True
