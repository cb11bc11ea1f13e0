"""Hartigan's moves: send one row to another cluster when that pays once both means have shifted.

They reach optima that K-Means cannot, most of all where clusters hold few rows.
"""

import math

import numpy as np

from driftmeans.kernels.chunks import FIRST, ChunkRunner
from driftmeans.kernels.compiler import driver, inlined, lean_kernel
from driftmeans.kernels.data import Data, copy_row, weight_of
from driftmeans.kernels.exact import squared_distance
from driftmeans.kernels.lloyd import recentre, sweep
from driftmeans.kernels.partition import (
    COUNT,
    MASS,
    STALE,
    WORK,
    Partition,
    distances_from,
    find_mean,
    label_of,
    place,
    point_work,
    relabel,
)
from driftmeans.kernels.simd import TILE, fill, least, load, minimum, splat, store

# A move must gain more than rounding could, or a tied row would go back and forth.
_MARGIN = 1 - 1e-9


@lean_kernel
def _note_masses(part: Partition) -> None:
    """Begin a round: only clusters that were stirred since the last one are looked at."""
    for cluster in range(part.k):
        part.masses[cluster] = max(part.tallies[0, cluster, MASS], 0.0)
        part.stirred[cluster] = 2 if part.stirred[cluster] == 1 else 0


@inlined
def _best_home(data: Data, part: Partition, row: int, weight: float, saved: float) -> int:
    """The cluster that takes the row for less than its own saves by losing it, or else its own."""
    own, costs = label_of(part, row), part.distances[0]
    copy_row(data, row, part.point[0])
    distances_from(part.point[0], part.columns, part.k, costs)
    for cluster in range(part.k, len(part.masses)):
        costs[cluster] = math.inf
    costs[own] = math.inf
    lowest = splat(math.inf)
    for first in range(0, part.k, TILE):
        masses = load(part.masses, first)
        added = load(costs, first) * (masses / (masses + weight))
        store(costs, first, added)
        lowest = minimum(added, lowest)
    part.counters[0, WORK] += 100 + point_work(data.d, part.k)
    cheapest = least(lowest)
    if cheapest < saved * _MARGIN:
        for cluster in range(part.k):
            if costs[cluster] == cheapest:
                return cluster
    return own


@lean_kernel
def _move_rows(data: Data, part: Partition, _chunk: int, start: int, stop: int) -> None:
    lightest = math.inf
    for cluster in range(part.k):
        lightest = min(lightest, part.masses[cluster])
    for row in range(start, stop):
        own = label_of(part, row)
        if not part.stirred[np.uintp(own)]:
            continue
        weight, mass = weight_of(data, row), part.masses[own]
        if weight == 0 or part.tallies[0, own, COUNT] < 2 or mass <= weight:
            continue
        # To be worth a move, another centroid must be within this ratio of the own one's distance.
        relief = mass / (mass - weight)
        squared = squared_distance(data, row, part.centroids, own)
        distance = math.sqrt(squared) * data.scale
        part.counters[0, WORK] += 30 + data.d // 2
        if (distance + part.gaps[row]) ** 2 * lightest > distance**2 * relief * (lightest + weight):
            continue
        home = _best_home(data, part, row, weight, squared * relief)
        if home != own:
            relabel(data, part, 0, row, home)
            for cluster in (own, home):
                find_mean(data, part, cluster, part.point[0])
                place(data, part, cluster, part.point[0])
                part.masses[cluster] = max(part.tallies[0, cluster, MASS], 0.0)
                part.tallies[0, cluster, STALE] = 0
            part.gaps[row] = 0
            if len(part.floors):
                fill(part.floors[row], 0.0)
    part.counters[0, WORK] += 2 * (stop - start)


@driver
def move_rows(data: Data, part: Partition, runner: ChunkRunner | None) -> int:
    """A K-Means step with Hartigan's moves in between; return how many rows changed cluster."""
    recentre(data, part)
    _note_masses(part)
    if runner is None:
        _move_rows(data, part, FIRST, FIRST, data.n)
    else:
        runner.run(_move_rows, (data, part), data.n, point_work(data.d, part.k), 1)
    return sweep(data, part, runner)
