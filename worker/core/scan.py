"""Finds the nearest centroid of queued rows, a tile at a time, and renews their bounds."""

import math

import numpy as np

from worker.core.compiler import inlined, lean_kernel
from worker.core.data import Array, Data, copy_row
from worker.core.partition import WORK, Partition, distances_from, nearest_two, pass_work, relabel
from worker.core.simd import TILE, Vec, maximum, minimum, splat, sqrt, store, where_less
from worker.core.tiles import BLOCK, OUT_OF_REACH, TRUSTED, block_scores, load_tile, score_error

# Widens a bound by more than one float32 operation can round it.
SLACK = 2.0**-22
# Rows of a chunk's tile that follow the features, and hold a result for each lane.
_UPPER, _LOWER, _FLOORS = 0, 1, 8


@inlined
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
def settle_exactly(data: Data, part: Partition, chunk: int, row: int) -> tuple[int, float, float]:
    """A close call, decided in float64: the nearest centroid, and the upper and lower bound."""
    copy_row(data, row, part.point[chunk])
    distances_from(part.point[chunk], part.columns, part.k, part.distances[chunk])
    nearest, best, second = nearest_two(part.distances[chunk], part.k)
    part.counters[chunk, WORK] += part.k * (data.d + 8) // 6
    upper, lower = math.sqrt(best) * data.scale, math.sqrt(second) * data.scale
    return nearest, upper * (1 + SLACK), min(lower * (1 - SLACK), math.sqrt(OUT_OF_REACH))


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
def _best_two(data: Data, part: Partition, tile: Array, lengths: Vec, longest: float) -> Vec:
    """Score a tile, keeping only the best two in registers. Bounds go to the tile's last rows."""
    results, size = part.packed.shape[1] * TILE, group_size(part)
    best = second = splat(np.float32(OUT_OF_REACH))
    nearest = splat(np.int32(0))
    for start in range(0, part.k, size):
        floor = splat(np.float32(OUT_OF_REACH))
        for first in range(start, min(start + size, part.k), BLOCK):
            scores = block_scores(tile, data.d, part.packed, part.norms, first)
            for i in range(BLOCK):
                second = minimum(maximum(best, scores[i]), second)
                nearest = where_less(scores[i], best, first + i, nearest)
                best = minimum(scores[i], best)
            if len(part.floors):
                for i in range(BLOCK):
                    floor = minimum(scores[i], floor)
        if len(part.floors):
            floor = distance_bounds(data.d, lengths, floor, floor, longest)[1]
            store(tile, results + (_FLOORS + start // size) * TILE, floor)
    upper, lower = distance_bounds(data.d, lengths, best, second, longest)
    store(tile, results + _UPPER * TILE, upper)
    store(tile, results + _LOWER * TILE, lower)
    return nearest


@lean_kernel
def scan_queue(data: Data, part: Partition, chunk: int, count: int) -> None:
    """Label the first `count` rows of a chunk's queue."""
    queue, tile, longest = part.queue[chunk], part.tile[chunk], longest_norm(part)
    results = tile[part.packed.shape[1] :]
    groups = -(-part.k // group_size(part))
    for spare in range(count, count + 2 * TILE):
        queue[spare] = queue[0]
    for first in range(0, count, TILE):
        lengths = load_tile(data, queue, first, tile)
        store(part.winners, chunk * TILE, _best_two(data, part, tile, lengths, longest))
        for lane in range(min(TILE, count - first)):
            row, nearest = queue[np.uintp(first + lane)], np.intp(part.winners[chunk, lane])
            upper, lower = np.float64(results[_UPPER, lane]), np.float64(results[_LOWER, lane])
            if not upper < lower:
                nearest, upper, lower = settle_exactly(data, part, chunk, row)
            record(data, part, chunk, row, nearest, upper, lower)
            if len(part.floors):
                floors = part.floors[row]
                for group in range(groups):
                    floors[group] = max(results[_FLOORS + group, lane], lower)
                for group in range(groups, len(floors) - 1):
                    floors[group] = math.inf
                floors[-1] = upper
    part.counters[chunk, WORK] += int(pass_work(count, data.d, part.k))
