"""Hartigan's moves: send one row to another cluster when that pays once both means have shifted.

They reach optima that Lloyd's algorithm cannot, most of all where clusters hold few rows. A row of
weight w at distance r from the mean of a cluster of weight W saves w·r²·W/(W − w) by leaving it,
and costs w·r²·W/(W + w) by joining it.

Invariant: between moves, each free centroid is the mean of its rows, and `hartigan_weights`, of
(slots,), holds each cluster's W.
"""

import math

import numpy as np

from driftmeans.kernels import costs
from driftmeans.kernels.bounds import NEXT_ROUND, NOT_NEEDED, THIS_ROUND
from driftmeans.kernels.chunks import FIRST, ChunkRunner
from driftmeans.kernels.compiler import inlined, jitable, lean_kernel
from driftmeans.kernels.data import Data, copy_row, weight_of
from driftmeans.kernels.exact import squared_distance
from driftmeans.kernels.lloyd import assign_rows
from driftmeans.kernels.partition import Partition, add_work, move_centroid, relabel
from driftmeans.kernels.simd import TILE, fill, lane_min, load, minimum, splat, store
from driftmeans.kernels.solution import (
    CHANGED,
    COUNT,
    distances_from,
    effective_weight,
    find_mean,
    label_of,
)
from driftmeans.kernels.update import update_centroids

# A move must gain more than rounding could, or a tied row would go back and forth.
_MIN_GAIN = 1e-9


@lean_kernel
def _begin_round(part: Partition) -> None:
    """A round looks only at the clusters that have changed since the last one."""
    needed = part.bounds.needs_hartigan
    for cluster in range(part.k):
        part.scratch.hartigan_weights[cluster] = max(effective_weight(part.solution, cluster), 0.0)
        needed[cluster] = THIS_ROUND if needed[cluster] == NEXT_ROUND else NOT_NEEDED


@inlined
def _best_cluster(data: Data, part: Partition, row: int, weight: float, saving: float) -> int:
    """The cluster that the row joins most cheaply, if for less than `saving`, or else its own."""
    own, scratch = label_of(part.solution, row), part.scratch
    distances = scratch.distances[0]
    copy_row(data, row, scratch.point[0])
    distances_from(scratch.point[0], part.solution, distances)
    for cluster in range(part.k, len(distances)):
        distances[cluster] = math.inf
    distances[own] = math.inf
    lowest = splat(math.inf)
    for first in range(0, part.k, TILE):
        weights = load(scratch.hartigan_weights, first)
        adjusted = load(distances, first) * (weights / (weights + weight))
        store(distances, first, adjusted)
        lowest = minimum(adjusted, lowest)
    add_work(scratch, 0, costs.hartigan_search_row(data.d, part.k))
    cheapest = lane_min(lowest)
    if cheapest < saving * (1 - _MIN_GAIN):
        for cluster in range(part.k):
            if distances[cluster] == cheapest:
                return cluster
    return own


@inlined
def _move_row(data: Data, part: Partition, row: int, target: int) -> None:
    """Relabel a row and update both means. Its bounds are cleared, so it is scored again."""
    solution, mean = part.solution, part.scratch.point[0]
    source = label_of(solution, row)
    relabel(data, part, 0, row, target)
    for cluster in (source, target):
        find_mean(data, solution, cluster, mean)
        move_centroid(data, part, cluster, mean)
        part.scratch.hartigan_weights[cluster] = max(effective_weight(solution, cluster), 0.0)
        solution.totals[0, cluster, CHANGED] = 0
    part.bounds.margins[row] = 0
    if len(part.bounds.by_group):
        fill(part.bounds.by_group[row], 0.0)


@lean_kernel
def _move_rows(data: Data, part: Partition, _chunk: int, start: int, stop: int) -> None:
    solution, weights = part.solution, part.scratch.hartigan_weights
    lightest = math.inf
    for cluster in range(part.k):
        lightest = min(lightest, weights[cluster])
    for row in range(start, stop):
        own = label_of(solution, row)
        if part.bounds.needs_hartigan[np.uintp(own)] == NOT_NEEDED:
            continue
        weight = weight_of(data, row)
        if weight == 0 or solution.totals[0, own, COUNT] < 2 or weights[own] <= weight:
            continue
        leave_factor = weights[own] / (weights[own] - weight)
        squared = squared_distance(data, row, solution.centroids, own)
        distance = math.sqrt(squared) * data.scale
        add_work(part.scratch, 0, costs.hartigan_test_row(data.d))
        # Skip the row if even the lightest cluster, as near as its margin allows, costs too much.
        rival = distance + part.bounds.margins[row]
        if rival**2 * lightest > distance**2 * leave_factor * (lightest + weight):
            continue
        target = _best_cluster(data, part, row, weight, squared * leave_factor)
        if target != own:
            _move_row(data, part, row, target)
    add_work(part.scratch, 0, costs.HARTIGAN_VISIT_ROW * (stop - start))


@jitable
def hartigan_step(data: Data, part: Partition, runner: ChunkRunner | None) -> int:
    """A K-Means step with Hartigan's moves in between; return how many rows changed cluster."""
    update_centroids(data, part)
    _begin_round(part)
    if runner is None:
        _move_rows(data, part, FIRST, FIRST, data.n)
    else:
        runner.run(_move_rows, (data, part), data.n, costs.point_distances(data.d, part.k), 1)
    return assign_rows(data, part, None, runner)
