"""K-Means: label the rows, move each centroid to its rows' mean, and repeat."""

from worker.core.compiler import driver, lean_kernel
from worker.core.crew import Crew
from worker.core.data import Data, copy_row, weight_of
from worker.core.floors import spend_drift_by_group, sweep_by_floors
from worker.core.gaps import spend_drift, sweep_by_gaps
from worker.core.partition import (
    COST,
    COUNT,
    MASS,
    STALE,
    WORK,
    Partition,
    count_row,
    find_mean,
    has_empty,
    inertia_of,
    merge_chunks,
    pass_work,
    place,
)
from worker.core.simd import fill

# A squared shift below this share of a cluster's variance is rounding, and not worth a sweep.
_NEGLIGIBLE = 1e-24


@driver
def sweep(data: Data, part: Partition, crew: Crew | None) -> int:
    """Give every row its nearest centroid; return how many changed cluster."""
    if crew is None:
        spend_drift(data, part)
        sweep_by_gaps(data, part, 0, 0, data.n)
    else:
        if len(part.floors):
            spend_drift_by_group(part)
        else:
            spend_drift(data, part)
        crew.run(
            sweep_by_floors if len(part.floors) else sweep_by_gaps,
            (data, part),
            data.n,
            pass_work(1, data.d, part.k),
            len(part.tallies),
        )
    return merge_chunks(part)


@lean_kernel
def _measure_rows(data: Data, part: Partition, chunk: int, start: int, stop: int) -> None:
    for row in range(start, stop):
        part.squared[row] = count_row(data, part, chunk, row, part.labels[row], 1)
    part.counters[chunk, WORK] += (stop - start) * (14 + data.d // 2)


@lean_kernel
def _clear_tallies(part: Partition) -> None:
    fill(part.tallies[0], 0.0)


@driver
def measure(data: Data, part: Partition, crew: Crew | None) -> None:
    """Recount the tallies from the rows, and note each row's squared distance.

    This sheds the rounding that running totals pick up, above all when an outlier passes through.
    """
    _clear_tallies(part)
    if crew is None:
        _measure_rows(data, part, 0, 0, data.n)
    else:
        crew.run(_measure_rows, (data, part), data.n, 14 + data.d, len(part.tallies))
    merge_chunks(part)


@lean_kernel
def recentre(data: Data, part: Partition) -> bool:
    """Move each centroid to its rows' mean; return whether any had to move."""
    point, moved = part.point[0], False
    for cluster in range(part.k):
        tally = part.tallies[0, cluster]
        if tally[STALE]:
            find_mean(data, part, cluster, point)
            shift = 0.0
            for feature in range(data.d):
                shift += (point[feature] - part.centroids[cluster, feature]) ** 2
            if shift > 0 and shift * tally[MASS] > _NEGLIGIBLE * tally[COST]:
                place(data, part, cluster, point)
                moved = True
            tally[STALE] = 0
            part.counters[0, WORK] += 60 + 4 * data.d
    return moved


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
def step(data: Data, part: Partition, crew: Crew | None) -> int:
    """One K-Means iteration on labelled rows; return how many changed cluster."""
    if has_empty(part):
        measure(data, part, crew)
        refill(data, part)
    recentre(data, part)
    return sweep(data, part, crew)


@driver
def descend(
    data: Data,
    part: Partition,
    crew: Crew | None,
    max_iter: int,
    tolerance: float,
    target: float,
    hope: float,
) -> bool:
    """Iterate until no row moves, and return whether that happened.

    Stops early when an iteration gains less than `tolerance` of the inertia (0 never does), or
    so little that `target` is out of reach.
    """
    inertia = inertia_of(part)
    for _ in range(max_iter):
        if step(data, part, crew) == 0:
            return True
        gain, inertia = inertia - inertia_of(part), inertia_of(part)
        if (tolerance > 0 and gain < tolerance * inertia) or inertia - target > hope * max(
            gain, 0.0
        ):
            break
    return False


def converge(data: Data, part: Partition, crew: Crew, max_iter: int) -> bool:
    """Iterate on labelled rows until each centroid is its rows' mean by a fresh count too.

    Return whether that happened within `max_iter`. Either way the partition ends measured, with
    every row at its nearest centroid.
    """
    recounts = 0
    for _ in range(max_iter):
        if step(data, part, crew) == 0:
            measure(data, part, crew)
            recounts += 1
            if recounts == 3 or not recentre(data, part):
                return not has_empty(part)
            sweep(data, part, crew)
    measure(data, part, crew)
    return False


def occupy(data: Data, part: Partition, crew: Crew) -> bool:
    """Give each empty cluster of a measured partition a row; return whether that was possible."""
    while has_empty(part):
        if not refill(data, part):
            return False
        sweep(data, part, crew)
        measure(data, part, crew)
    return True
