"""Finds the nearest centroid of queued rows, a tile at a time, and renews their bounds."""

import math

import numpy as np

from driftmeans.kernels.compiler import driver, inlined, lean_kernel
from driftmeans.kernels.data import Array, Data
from driftmeans.kernels.exact import nearest_two
from driftmeans.kernels.partition import WORK, Partition, relabel, row_work
from driftmeans.kernels.simd import TILE, Vec, maximum, minimum, splat, sqrt, store, where_less
from driftmeans.kernels.tiles import (
    BLOCK,
    OUT_OF_REACH,
    TRUSTED,
    block_scores,
    load_tile,
    score_error,
)

# Widens a bound by more than one float32 operation can round it.
SLACK = 2.0**-22
# Rows of a chunk's tile that follow the features, and hold a result for each lane.
_UPPER, _LOWER, _FLOORS = 0, 1, 8


@driver
def group_size(part: Partition) -> int:
    """Centroids that share a floor: a whole number of blocks, or all if there are no floors."""
    return BLOCK * -(-part.k // (BLOCK * max(1, part.floors.shape[1] - 1)))


@inlined
def longest_norm(part: Partition) -> float:
    longest = 0.0
    for cluster in range(part.k):
        longest = max(longest, part.norms[cluster])
    return longest


@inlined
def distance_bounds(
    d: int, lengths: Vec, best: Vec, second: Vec, longest: float
) -> tuple[Vec, Vec]:
    """From the two best scores: the most that the nearest is away, and the least for the rest."""
    best, second = lengths + best, lengths + second
    upper = sqrt(maximum(best + score_error(d, lengths, best, longest), 0.0))
    lower = sqrt(maximum(second - score_error(d, lengths, second, longest), 0.0))
    return where_less(lengths + best, TRUSTED, upper, splat(np.float32(math.inf))), lower


@inlined
def exact_work(d: int, k: int) -> int:
    """Rough cycles to measure one row against k centroids in float64."""
    return 30 + k * (d + 14) // 3


@inlined
def at_most(data: Data, squared: float) -> float:
    """A bound in the data's frame, from a float64 squared distance."""
    return math.sqrt(squared) * data.scale * (1 + SLACK)


@inlined
def at_least(data: Data, squared: float) -> float:
    return min(math.sqrt(squared) * data.scale * (1 - SLACK), math.sqrt(OUT_OF_REACH))


@lean_kernel
def settle_exactly(data: Data, part: Partition, chunk: int, row: int, likely: int) -> None:
    """Decide a close call in float64, looking only at groups whose floors leave them a chance."""
    size, floored = group_size(part), len(part.floors) > 0
    groups, home = -(-part.k // size), likely // size
    nearest, best, second, upper, unseen = part.k, math.inf, math.inf, math.inf, math.inf
    for turn in range(groups):
        # The likely group goes first, and sets the distance that the others have to beat.
        group = home + turn if home + turn < groups else home + turn - groups
        if floored and part.floors[row, group] > upper:
            unseen = min(unseen, part.floors[row, group])
            continue
        start = group * size
        winner, closest, runner_up = nearest_two(
            data, row, part.centroids, start, min(start + size, part.k)
        )
        second = min(second, runner_up, max(best, closest))
        if closest < best or (closest == best and winner < nearest):
            nearest, best, upper = winner, closest, at_most(data, closest)
        if floored:
            part.floors[row, group] = at_least(data, closest)
        part.counters[chunk, WORK] += exact_work(data.d, size)
    lower = min(at_least(data, second), unseen)
    if floored:
        part.floors[row, nearest // size], part.floors[row, -1] = lower, upper
    record(data, part, chunk, row, nearest, upper, lower)


@inlined
def record(
    data: Data, part: Partition, chunk: int, row: int, nearest: int, upper: float, lower: float
) -> None:
    part.gaps[np.uintp(row)] = lower - upper
    reach = part.reach[np.uintp(chunk)]
    reach[np.uintp(nearest)] = max(reach[np.uintp(nearest)], lower + upper)
    if nearest != part.labels[np.uintp(row)]:
        relabel(data, part, chunk, row, nearest)


@inlined
def rank(score: Vec, cluster: int, best: Vec, second: Vec, nearest: Vec) -> tuple[Vec, Vec, Vec]:
    """Enter one centroid's scores into the running best, second best and winner."""
    second = minimum(maximum(best, score), second)
    return minimum(score, best), second, where_less(score, best, cluster, nearest)


@inlined
def post_bounds(part: Partition, chunk: int, bounds: tuple[Vec, Vec], winners: Vec) -> None:
    """Lay a tile's results out in memory, to be read lane by lane."""
    results = part.tile[chunk, part.packed.shape[1] :]
    store(results[_UPPER], 0, bounds[0])
    store(results[_LOWER], 0, bounds[1])
    store(part.winners[chunk], 0, winners)


@inlined
def posted(part: Partition, chunk: int, lane: int) -> tuple[int, float, float]:
    results = part.tile[chunk, part.packed.shape[1] :]
    nearest = np.intp(part.winners[chunk, np.uintp(lane)])
    return nearest, np.float64(results[_UPPER, lane]), np.float64(results[_LOWER, lane])  # type: ignore[return-value]


@inlined
def post_floor(
    data: Data, results: Array, group: int, lengths: Vec, floor: Vec, longest: float
) -> None:
    store(results[_FLOORS + group], 0, distance_bounds(data.d, lengths, floor, floor, longest)[1])


@inlined
def keep_floors(
    floors: Array, groups: int, results: Array, lane: int, upper: float, lower: float
) -> None:
    """A row's own centroid does not count towards its group's floor, but the second best does."""
    for group in range(np.uintp(groups)):
        floors[group] = max(results[np.uintp(_FLOORS) + group, np.uintp(lane)], np.float32(lower))
    floors[-1] = upper


@inlined
def pad_queue(queue: Array, count: int) -> None:
    for spare in range(count, count + 2 * TILE):
        queue[spare] = queue[0]


@lean_kernel
def scan_queue(data: Data, part: Partition, chunk: int, count: int) -> None:
    """Label the first `count` rows of a chunk's queue. No distance matrix is ever stored."""
    queue, tile, longest = part.queue[chunk], part.tile[chunk], longest_norm(part)
    results, size = tile[part.packed.shape[1] :], group_size(part)
    groups = -(-part.k // size)
    pad_queue(queue, count)
    for head in range(0, count, TILE):
        lengths = load_tile(data, queue, head, tile)
        best = second = splat(np.float32(OUT_OF_REACH))
        winners = splat(np.int32(0))
        for group in range(groups):
            floor = splat(np.float32(OUT_OF_REACH))
            for first in range(group * size, min((group + 1) * size, part.k), BLOCK):
                scores = block_scores(tile, data.d, part.packed, part.norms, first)
                for i in range(BLOCK):
                    best, second, winners = rank(scores[i], first + i, best, second, winners)
                if len(part.floors):
                    for i in range(BLOCK):
                        floor = minimum(scores[i], floor)
            if len(part.floors):
                post_floor(data, results, group, lengths, floor, longest)
        post_bounds(part, chunk, distance_bounds(data.d, lengths, best, second, longest), winners)
        for lane in range(min(TILE, count - head)):
            row = queue[np.uintp(head + lane)]
            nearest, upper, lower = posted(part, chunk, lane)
            if len(part.floors):
                keep_floors(part.floors[row], groups, results, lane, upper, lower)
            if upper < lower:
                record(data, part, chunk, row, nearest, upper, lower)
            else:
                settle_exactly(data, part, chunk, row, min(nearest, part.k - 1))
    part.counters[chunk, WORK] += int(count * row_work(data.d, part.k))
