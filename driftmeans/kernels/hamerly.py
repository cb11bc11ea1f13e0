"""Skips settled rows by one bound each, after Hamerly. Only nearby centroids wear it down."""

import math

import numpy as np

from driftmeans.kernels.compiler import lean_kernel
from driftmeans.kernels.data import Data
from driftmeans.kernels.partition import (
    BATCH,
    WORK,
    Partition,
    distances_from,
    point_work,
    row_work,
)
from driftmeans.kernels.scan import SLACK, scan_queue
from driftmeans.kernels.simd import (
    TILE,
    bits_not_above,
    load,
    look_up,
    lowest_bit,
    maximum,
    minimum,
    store,
)

# `spend_drift` runs on one thread and cannot be canceled.
_MOST_WORK = 3e8


@lean_kernel
def spend_drift(data: Data, part: Partition) -> None:
    """Work out what the centroids' movement costs the gaps of each cluster's rows.

    A row's gap shrinks by its own centroid's drift, and by the drift of another, but by no more
    than how far that other now lies inside the cluster's reach. A change in one corner of the
    data therefore leaves the rest alone.
    """
    k, reach, slots = part.k, part.reach[0], len(part.drift)
    distances, threat = part.distances[0, :slots], part.distances[0, slots:]
    movers, farthest, work_each = 0, 0.0, point_work(data.d, k)
    for cluster in range(k):
        reach[cluster] = (reach[cluster] + part.drift[cluster]) * (1 + SLACK)
        movers, farthest = movers + (part.drift[cluster] > 0), max(farthest, part.drift[cluster])
    # With few rows to a cluster, telling near from far can cost more than the scan it spares.
    worthwhile = movers * work_each < min(data.n * row_work(data.d, k) / 2, _MOST_WORK)
    for cluster in range(k):
        threat[cluster] = 0 if worthwhile else farthest
    for mover in range(k):
        if worthwhile and part.drift[mover] > 0:
            distances_from(part.centroids[mover], part.columns, k, distances)
            distances[mover] = math.inf
            for first in range(0, k, TILE):
                near = load(reach, first)
                # r − d²/r is at least r − d within the reach, and needs no root.
                inside = near - load(distances, first) * data.scale * data.scale / near
                cost = minimum(part.drift[mover], inside)
                store(threat, first, maximum(cost, load(threat, first)))
            part.counters[0, WORK] += work_each
    for cluster in range(k):
        decay = (part.drift[cluster] + threat[cluster]) * (1 + SLACK)
        if decay > 0:
            part.stirred[cluster] = 1
        if not decay < reach[cluster]:  # every row is about to be scanned, and will say anew
            decay, reach[cluster] = math.inf, 0
        part.decay[cluster] = decay
        part.drift[cluster] = 0


@lean_kernel
def sweep_by_gaps(data: Data, part: Partition, chunk: int, start: int, stop: int) -> None:
    queue = part.queue[chunk]
    count = 0
    for first in range(start, stop, TILE):
        gaps = load(part.gaps, first) * (1 - SLACK) - look_up(part.decay, part.labels, first)
        store(part.gaps, first, gaps)
        doubtful = bits_not_above(gaps, 0.0) & ((1 << min(TILE, stop - first)) - 1)
        while doubtful:
            queue[np.uintp(count)] = first + lowest_bit(doubtful)
            doubtful &= doubtful - 1
            count += 1
        if count >= BATCH or (count and first + TILE >= stop):
            scan_queue(data, part, chunk, count)
            count = 0
    part.counters[chunk, WORK] += 300 + (stop - start) * 3 // 2
