"""Skips work on wide data by one bound for each small group of centroids, after Yinyang K-Means.

With hundreds of features every centroid is nearly as far as the next, so a single bound that any
centroid can wear down skips nothing.
"""

import math

import numpy as np

from driftmeans.kernels.chunks import ChunkRunner
from driftmeans.kernels.compiler import inlined, lean_kernel
from driftmeans.kernels.data import Array, Data
from driftmeans.kernels.exact import squared_distance
from driftmeans.kernels.int8_filter import Codes, block_products, encode_centroids, encode_tile
from driftmeans.kernels.partition import BATCH, WORK, Partition, label_of, row_work
from driftmeans.kernels.scan import (
    SLACK,
    at_least,
    at_most,
    distance_bounds,
    exact_work,
    group_size,
    keep_floors,
    longest_norm,
    pad_queue,
    post_bounds,
    post_floor,
    posted,
    rank,
    record,
    scan_queue,
    settle_exactly,
)
from driftmeans.kernels.simd import (
    HAS_DOT_BYTES,
    TILE,
    bits_not_above,
    count_bits,
    fma,
    least,
    load,
    minimum,
    splat,
    sqrt,
    store,
)
from driftmeans.kernels.tiles import BLOCK, OUT_OF_REACH, load_tile, score_error


def sweep_wide(data: Data, part: Partition, runner: ChunkRunner) -> None:
    """Spend the centroids' drift, and label the rows that it leaves in doubt."""
    part.decay[:] = np.minimum(part.drift * (1 + SLACK), OUT_OF_REACH)
    part.drift[:], part.stirred[:] = 0, 1
    starts = np.arange(0, part.k, group_size(part))
    # The slots after the last group rise out of the way instead of wearing down.
    group_decay = np.full(part.floors.shape[1], -np.inf, np.float32)
    group_decay[: len(starts)] = np.maximum.reduceat(part.decay, starts)
    args = (data, part, group_decay, encode_centroids(part.packed))
    part.counters[0, WORK] += 200_000 + 12 * part.packed.size
    runner.run(_sweep_rows, args, data.n, row_work(data.d, part.k), len(part.tallies))


@inlined
def _coarse_work(d: int, k: int) -> float:
    return 100 + 1.3 * d + k * (d + 30) / 115


@inlined
def _count_doubtful(floors: Array, groups: int, upper: float) -> int:
    count = 0
    for group in range(np.uintp(groups)):
        count += not floors[group] > np.float32(upper)
    return count


@inlined
def _settle_rivals(
    data: Data, part: Partition, chunk: int, row: int, scores: Array, lane: int, upper: float
) -> tuple[int, float, float]:
    """Measure in float64 the few centroids whose least score is within the last row of `scores`."""
    nearest, best, second = 0, math.inf, math.inf
    size = group_size(part)
    for group in range(-(-part.k // size)):
        if part.floors[row, group] > upper:
            continue
        for cluster in range(group * size, min((group + 1) * size, part.k)):
            if scores[cluster, lane] <= scores[-1, lane]:
                distance = squared_distance(data, row, part.centroids, cluster)
                second = min(second, max(best, distance))
                if distance < best:
                    nearest, best = cluster, distance
                part.counters[chunk, WORK] += exact_work(data.d, 1)
    return nearest, at_most(data, best), min(at_least(data, second), upper)


@lean_kernel
def _scan_coarsely(data: Data, part: Partition, codes: Codes, chunk: int, count: int) -> int:
    """Label the queued rows that bytes can decide or nearly so; return how many stay queued."""
    queue, tile, longest = part.queue[chunk], part.tile[chunk], longest_norm(part)
    results, size = tile[part.packed.shape[1] :], group_size(part)
    scores = tile[-(part.k + BLOCK + 1) :]
    groups, left = -(-part.k // size), 0
    affordable = row_work(data.d, part.k) / exact_work(data.d, 1)
    pad_queue(queue, count)
    for head in range(0, count, TILE):
        lengths = load_tile(data, queue, head, tile)
        steps, errors = encode_tile(tile, data.d)
        extents = sqrt(lengths)
        best = second = ceiling = splat(np.float32(OUT_OF_REACH))
        winners = splat(np.int32(0))
        for group in range(groups):
            floor = splat(np.float32(OUT_OF_REACH))
            for first in range(group * size, min((group + 1) * size, part.k), BLOCK):
                products = block_products(tile, data.d, codes, first)
                for i in range(BLOCK):
                    j = np.uintp(first + i)
                    score = fma(products[i], steps * codes.steps[j], part.norms[j])
                    margin = fma(errors, codes.lengths[j], extents * codes.errors[j])
                    ceiling, score = minimum(score + margin, ceiling), score - margin
                    best, second, winners = rank(score, first + i, best, second, winners)
                    floor = minimum(score, floor)
                    store(scores, (first + i) * TILE, score)
            post_floor(data, results, group, lengths, floor, longest)
        post_bounds(
            part, chunk, distance_bounds(data.d, lengths, ceiling, second, longest), winners
        )
        store(
            scores[-1],
            0,
            fma(score_error(data.d, lengths, lengths + ceiling, longest), 3.0, ceiling),
        )
        for lane in range(min(TILE, count - head)):
            row = queue[head + lane]
            nearest, upper, lower = posted(part, chunk, lane)
            keep_floors(part.floors[row], groups, results, lane, upper, lower)
            if not upper < lower:
                if _count_doubtful(part.floors[row], groups, upper) > min(affordable, groups // 2):
                    queue[left] = row
                    left += 1
                    continue
                nearest, upper, lower = _settle_rivals(data, part, chunk, row, scores, lane, upper)
                keep_floors(part.floors[row], groups, results, lane, upper, lower)
            record(data, part, chunk, row, nearest, upper, lower)
    part.counters[chunk, WORK] += int(count * _coarse_work(data.d, part.k))
    return left


@inlined
def _wear_down(part: Partition, group_decay: Array, row: int) -> int:
    """Charge a row's bounds with the drift; return how many groups are now in doubt."""
    floors = part.floors[row]
    upper = (floors[-1] + part.decay[label_of(part, row)]) * np.float32(1 + SLACK)
    lowest, doubtful = splat(np.float32(math.inf)), 0
    for first in range(0, len(floors), TILE):
        worn = load(floors, first) * (1 - SLACK) - load(group_decay, first)
        store(floors, first, worn)
        lowest = minimum(lowest, worn)
        doubtful += count_bits(bits_not_above(worn, upper))
    floors[-1] = upper
    part.gaps[row] = least(lowest) - upper
    return doubtful


@lean_kernel
def _sweep_rows(
    data: Data, part: Partition, group_decay: Array, codes: Codes, chunk: int, start: int, stop: int
) -> None:
    queue = part.queue[chunk]
    tiled_work = _coarse_work(data.d, part.k) if HAS_DOT_BYTES else row_work(data.d, part.k)
    affordable = tiled_work / exact_work(data.d, group_size(part))
    count = 0
    for row in range(start, stop):
        doubtful = _wear_down(part, group_decay, row) if part.labels[row] < part.k else part.k
        if doubtful >= affordable:
            queue[count] = row
            count += 1
        elif doubtful:
            settle_exactly(data, part, chunk, row, label_of(part, row))
        if count == BATCH or row == stop - 1:
            if HAS_DOT_BYTES:
                count = _scan_coarsely(data, part, codes, chunk, count)
            scan_queue(data, part, chunk, count)
            count = 0
    part.counters[chunk, WORK] += (stop - start) * (20 + part.floors.shape[1] // 2)
