"""Skips work on wide data by one bound for each small group of centroids, after Yinyang K-Means.

With hundreds of features every centroid is nearly as far as the next, so a single bound that any
centroid can wear down skips nothing.
"""

import math

import numpy as np

from worker.core.compiler import inlined, lean_kernel
from worker.core.data import Array, Data, framed_strip_of
from worker.core.partition import BATCH, WORK, Partition
from worker.core.scan import (
    SLACK,
    distance_bounds,
    group_size,
    longest_norm,
    record,
    scan_queue,
    settle_exactly,
)
from worker.core.simd import (
    STRIP,
    TILE,
    fma,
    least,
    load,
    minimum,
    splat,
    splat_strip,
    store,
    total,
)
from worker.core.tiles import BLOCK, OUT_OF_REACH

# A row costs about this many times more against one group at a time than in a tile.
_SPARSE_COST = 3


@lean_kernel
def spend_drift_by_group(part: Partition) -> None:
    """Note each group's largest drift, and each centroid's own."""
    size = group_size(part)
    for group in range(part.floors.shape[1]):
        part.group_decay[group] = 0
    for cluster in range(part.k):
        part.decay[cluster] = part.drift[cluster] * (1 + SLACK)
        part.group_decay[cluster // size] = max(
            part.group_decay[cluster // size], part.decay[cluster]
        )
        part.stirred[cluster] = 1
        part.drift[cluster] = 0


@inlined
def _row_scores(row: Array, part: Partition, first: int) -> tuple[float, ...]:
    """The scores of one framed row against a block, with the features in the lanes."""
    pitch = part.packed.shape[1]
    c, n = part.packed[first:], part.norms[first:]
    s0 = s1 = s2 = s3 = s4 = s5 = splat(np.float32(0))
    for j in range(0, pitch, TILE):
        x = load(row, j)
        s0, s1 = fma(x, load(c, j), s0), fma(x, load(c, pitch + j), s1)
        s2, s3 = fma(x, load(c, 2 * pitch + j), s2), fma(x, load(c, 3 * pitch + j), s3)
        s4, s5 = fma(x, load(c, 4 * pitch + j), s4), fma(x, load(c, 5 * pitch + j), s5)
    return (
        n[0] + total(s0),
        n[1] + total(s1),
        n[2] + total(s2),
        n[3] + total(s3),
        n[4] + total(s4),
        n[5] + total(s5),
    )


@inlined
def _count_doubtful(floors: Array, upper: float) -> int:
    count = 0
    for group in range(len(floors) - 1):
        count += not floors[group] > upper
    return count


@inlined
def _rescore_doubtful(data: Data, part: Partition, chunk: int, row: int, longest: float) -> None:
    """Label a row from its own group and from those whose floor is not above its distance."""
    floors, framed, size = part.floors[row], part.tile[chunk], group_size(part)
    squares = splat_strip(np.float32(0))
    for feature in range(0, part.packed.shape[1], STRIP):
        strip = framed_strip_of(data, row, feature)
        store(framed, feature, strip)
        squares = fma(strip, strip, squares)
    lengths = splat(total(squares))
    groups, own = -(-part.k // size), part.labels[row] // size
    nearest, best, second = 0, np.float32(OUT_OF_REACH), np.float32(OUT_OF_REACH)
    upper, unseen = np.float32(math.inf), np.float32(math.inf)
    for turn in range(groups):
        # The own group goes first, and gives the distance that the others have to beat.
        group = own + turn if own + turn < groups else own + turn - groups
        if floors[group] > upper:
            unseen = min(unseen, floors[group])
            continue
        floor = np.float32(OUT_OF_REACH)
        for first in range(group * size, min((group + 1) * size, part.k), BLOCK):
            scores = _row_scores(framed, part, first)
            for i in range(BLOCK):
                floor, second = min(floor, scores[i]), min(second, max(best, scores[i]))
                if scores[i] < best:
                    nearest, best = first + i, scores[i]
        bounds = distance_bounds(data.d, lengths, splat(best), splat(floor), longest)
        upper, floors[group] = least(bounds[0]), least(bounds[1])
        part.counters[chunk, WORK] += 60 + size * data.d * _SPARSE_COST // 30
    runner_up = least(distance_bounds(data.d, lengths, splat(best), splat(second), longest)[1])
    bound, lower = np.float64(upper), np.float64(min(runner_up, unseen))
    if not bound < lower:
        nearest, bound, lower = settle_exactly(data, part, chunk, row)
    floors[nearest // size] = max(floors[nearest // size], lower)
    floors[-1] = bound
    record(data, part, chunk, row, nearest, bound, lower)


@lean_kernel
def sweep_by_floors(data: Data, part: Partition, chunk: int, start: int, stop: int) -> None:
    queue, longest = part.queue[chunk], longest_norm(part)
    groups = -(-part.k // group_size(part))
    count = 0
    for row in range(start, stop):
        doubtful, floors = groups, part.floors[row]
        if part.labels[row] < part.k:
            upper = np.float32((floors[-1] + part.decay[part.labels[row]]) * (1 + SLACK))
            floors[-1] = math.inf
            lowest = splat(np.float32(math.inf))
            for first in range(0, len(floors), TILE):
                worn = load(floors, first) * (1 - SLACK) - load(part.group_decay, first)
                store(floors, first, worn)
                lowest = minimum(lowest, worn)
            floors[-1] = upper
            part.gaps[row] = least(lowest) - upper
            if part.gaps[row] > 0:
                continue
            doubtful = _count_doubtful(floors, upper)
        if doubtful * _SPARSE_COST < groups:
            _rescore_doubtful(data, part, chunk, row, longest)
            continue
        queue[count] = row
        count += 1
        if count == BATCH:
            scan_queue(data, part, chunk, count)
            count = 0
    if count:
        scan_queue(data, part, chunk, count)
    part.counters[chunk, WORK] += (stop - start) * (20 + part.floors.shape[1] // 2)
