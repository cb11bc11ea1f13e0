"""The assignment step with one bound for each row, after Hamerly.

Invariant: a row's own centroid is nearer than any other by at least `margins[row]`. A row whose
margin is still positive after the centroids have moved keeps its label without being read.

    margins                        (n padded,)
    shifts, rival_shifts, losses   (slots,)
"""

import math

import numpy as np

from driftmeans.kernels import costs
from driftmeans.kernels.bounds import NEXT_ROUND, ROUNDING
from driftmeans.kernels.compiler import inlined, lean_kernel
from driftmeans.kernels.data import Data
from driftmeans.kernels.partition import Partition, add_work
from driftmeans.kernels.scan import assign_queue
from driftmeans.kernels.scratch import BATCH
from driftmeans.kernels.simd import (
    TILE,
    bits_not_above,
    fill,
    load,
    look_up,
    lowest_bit,
    maximum,
    minimum,
    store,
)
from driftmeans.kernels.solution import distances_from


@inlined
def _find_rival_shifts(data: Data, part: Partition) -> None:
    """For each cluster, the most that another centroid's shift can take off its rows' margins.

    Hamerly charges every row with the largest shift. Here a shift counts for no more than how far
    that centroid now lies inside the cluster's radius, so a local change leaves far rows alone.
    """
    k, radii, shifts = part.k, part.bounds.radii[0], part.bounds.shifts
    distances, rival_shifts = part.scratch.distances[0], part.scratch.rival_shifts
    moved, largest, work_each = 0, 0.0, costs.point_distances(data.d, k)
    for cluster in range(k):
        moved, largest = moved + (shifts[cluster] > 0), max(largest, shifts[cluster])
    # With few rows in a cluster, telling near from far can cost more than the scoring it saves.
    if moved * work_each >= min(costs.full_pass(data.n, data.d, k) / 2, costs.MAX_RIVAL_SEARCH):
        fill(rival_shifts, largest)
        return
    fill(rival_shifts, 0.0)
    for rival in range(k):
        if shifts[rival] > 0:
            distances_from(part.solution.centroids[rival], part.solution, distances)
            distances[rival] = math.inf
            for first in range(0, k, TILE):
                radius = load(radii, first)
                # Within the radius, r − d²/r is at least r − d, and it needs no square root.
                inside = radius - load(distances, first) * data.scale * data.scale / radius
                shift = minimum(shifts[rival], inside)
                store(rival_shifts, first, maximum(shift, load(rival_shifts, first)))
            add_work(part.scratch, 0, work_each)


@lean_kernel
def charge_shifts(data: Data, part: Partition) -> None:
    """Turn the centroids' shifts into what each cluster's rows lose from their margins."""
    bounds, radii = part.bounds, part.bounds.radii[0]
    for cluster in range(part.k):
        radii[cluster] = (radii[cluster] + bounds.shifts[cluster]) * (1 + ROUNDING)
    _find_rival_shifts(data, part)
    for cluster in range(part.k):
        loss = (bounds.shifts[cluster] + part.scratch.rival_shifts[cluster]) * (1 + ROUNDING)
        if loss > 0:
            bounds.needs_hartigan[cluster] = NEXT_ROUND
        # If no margin can survive, all the rows are scored again, and that gives a new radius.
        if not loss < radii[cluster]:
            loss, radii[cluster] = math.inf, 0
        bounds.losses[cluster] = loss
        bounds.shifts[cluster] = 0


@lean_kernel
def assign_chunk(data: Data, part: Partition, chunk: int, start: int, stop: int) -> None:
    """Take the losses off the rows' margins, and label the rows whose margin is used up."""
    bounds, queue = part.bounds, part.scratch.queue[chunk]
    count = 0
    for first in range(start, stop, TILE):
        losses = look_up(bounds.losses, part.solution.labels, first)
        margins = load(bounds.margins, first) * (1 - ROUNDING) - losses
        store(bounds.margins, first, margins)
        in_doubt = bits_not_above(margins, 0.0) & ((1 << min(TILE, stop - first)) - 1)
        while in_doubt:
            queue[np.uintp(count)] = first + lowest_bit(in_doubt)
            in_doubt &= in_doubt - 1
            count += 1
        if count >= BATCH or (count and first + TILE >= stop):
            assign_queue(data, part, chunk, count)
            count = 0
    add_work(part.scratch, chunk, costs.check_margins(stop - start))
