"""The assignment step for wide data, with one bound for each group of centroids (Yinyang K-Means).

With hundreds of features every centroid is nearly as far as the next, so Hamerly's single margin
is used up by almost any shift.

Invariant: `by_group[row, g]` is at most the row's distance from any centroid of group g but its
own, and `by_group[row, -1]` is at least the distance from its own. `by_group` is (n, groups
padded), and `group_losses` has one entry for each of its columns.
"""

import math

import numpy as np

from driftmeans.kernels import costs
from driftmeans.kernels.bounds import NEXT_ROUND, ROUNDING, group_size, lower_bound, upper_bound
from driftmeans.kernels.chunks import ChunkRunner
from driftmeans.kernels.compiler import inlined, lean_kernel
from driftmeans.kernels.data import Array, Data
from driftmeans.kernels.exact import squared_distance
from driftmeans.kernels.int8_filter import (
    QuantizedCentroids,
    block_products,
    quantize_centroids,
    quantize_tile,
)
from driftmeans.kernels.partition import Partition, add_work
from driftmeans.kernels.scan import (
    assign_exactly,
    assign_queue,
    distance_bounds,
    max_norm_of,
    pad_queue,
    read_lane,
    save_group_bounds,
    save_label,
    store_group_lanes,
    store_lanes,
    track_best_two,
)
from driftmeans.kernels.scratch import BATCH, CUTOFF
from driftmeans.kernels.simd import (
    HAS_DOT_BYTES,
    TILE,
    bits_not_above,
    count_bits,
    fma,
    lane_min,
    load,
    minimum,
    splat,
    sqrt,
    store,
)
from driftmeans.kernels.solution import label_of
from driftmeans.kernels.tiles import BLOCK, FAR_SCORE, load_tile, score_error


def assign_by_groups(data: Data, part: Partition, runner: ChunkRunner) -> None:
    """Loosen the bounds by the centroids' shifts, and label the rows that this leaves in doubt."""
    bounds, packed = part.bounds, part.solution.packed
    bounds.losses[:] = np.minimum(bounds.shifts * (1 + ROUNDING), FAR_SCORE)
    bounds.shifts[:], bounds.needs_hartigan[:] = 0, NEXT_ROUND
    starts = np.arange(0, part.k, group_size(bounds, part.k))
    # A loss of −∞ makes the columns after the last group infinite, so they are never in doubt.
    group_losses = np.full(bounds.by_group.shape[1], -np.inf, np.float32)
    group_losses[: len(starts)] = np.maximum.reduceat(bounds.losses, starts)
    args = (data, part, group_losses, quantize_centroids(packed))
    add_work(part.scratch, 0, costs.quantize_centroids(packed.size))
    runner.run(_assign_chunk, args, data.n, costs.float32_row(data.d, part.k), part.chunks)


@inlined
def _count_groups_in_doubt(by_group: Array, groups: int, upper: float) -> int:
    count = 0
    for group in range(np.uintp(groups)):
        count += not by_group[group] > np.float32(upper)
    return count


@inlined
def _nearest_candidate(
    data: Data, part: Partition, chunk: int, row: int, lane: int, upper: float
) -> tuple[int, float, float]:
    """Compare in float64 the few centroids whose int8 score is within the row's cutoff."""
    scores, cutoff = part.scratch.lane_scores[chunk], part.scratch.lane_bounds[chunk, CUTOFF, lane]
    nearest, best, second = 0, math.inf, math.inf
    size = group_size(part.bounds, part.k)
    for group in range(-(-part.k // size)):
        if part.bounds.by_group[row, group] > upper:
            continue
        for cluster in range(group * size, min((group + 1) * size, part.k)):
            if scores[cluster, lane] <= cutoff:
                distance = squared_distance(data, row, part.solution.centroids, cluster)
                second = min(second, max(best, distance))
                if distance < best:
                    nearest, best = cluster, distance
                add_work(part.scratch, chunk, costs.exact_row(data.d, 1))
    return nearest, upper_bound(data, best), min(lower_bound(data, second), upper)


@inlined
def _score_tile_in_int8(
    data: Data,
    part: Partition,
    quantized: QuantizedCentroids,
    chunk: int,
    head: int,
    max_norm: float,
) -> None:
    """Fill the `lane_` arrays for the queued rows from `head` on."""
    scratch, size = part.scratch, group_size(part.bounds, part.k)
    tile, lane_bounds = scratch.tile[chunk], scratch.lane_bounds[chunk]
    lane_scores = scratch.lane_scores[chunk]
    row_norms = load_tile(data, scratch.queue[chunk], head, tile)
    scales, errors = quantize_tile(tile, data.d)
    lengths = sqrt(row_norms)
    # Each score is an interval. `best` and `second` follow the low ends, and `high` the high ends.
    best = second = high = splat(np.float32(FAR_SCORE))
    winners = splat(np.int32(0))
    for group in range(-(-part.k // size)):
        group_best = splat(np.float32(FAR_SCORE))
        for first in range(group * size, min((group + 1) * size, part.k), BLOCK):
            products = block_products(tile, data.d, quantized, first)
            for i in range(BLOCK):
                j = np.uintp(first + i)
                score = fma(products[i], scales * quantized.scales[j], part.solution.norms[j])
                error = fma(errors, quantized.lengths[j], lengths * quantized.errors[j])
                high, low = minimum(score + error, high), score - error
                best, second, winners = track_best_two(low, first + i, best, second, winners)
                group_best = minimum(low, group_best)
                store(lane_scores, (first + i) * TILE, low)
        store_group_lanes(data.d, lane_bounds, group, row_norms, group_best, max_norm)
    store_lanes(scratch, chunk, distance_bounds(data.d, row_norms, high, second, max_norm), winners)
    # A centroid whose low end is above this cannot be the nearest.
    cutoff = fma(score_error(data.d, row_norms, row_norms + high, max_norm), 3.0, high)
    store(lane_bounds[CUTOFF], 0, cutoff)


@lean_kernel
def _assign_queue_in_int8(
    data: Data, part: Partition, quantized: QuantizedCentroids, chunk: int, count: int
) -> int:
    """Label the queued rows that int8 scores decide or nearly so; return how many stay queued."""
    scratch, by_group = part.scratch, part.bounds.by_group
    queue, lane_bounds = scratch.queue[chunk], scratch.lane_bounds[chunk]
    groups, left = -(-part.k // group_size(part.bounds, part.k)), 0
    max_in_doubt = min(costs.float32_row(data.d, part.k) / costs.exact_row(data.d, 1), groups // 2)
    max_norm = max_norm_of(part.solution)
    pad_queue(queue, count)
    for head in range(0, count, TILE):
        _score_tile_in_int8(data, part, quantized, chunk, head, max_norm)
        for lane in range(min(TILE, count - head)):
            row = queue[head + lane]
            nearest, upper, lower = read_lane(scratch, chunk, lane)
            save_group_bounds(by_group[row], groups, lane_bounds, lane, upper, lower)
            if not upper < lower:
                if _count_groups_in_doubt(by_group[row], groups, upper) > max_in_doubt:
                    queue[left] = row
                    left += 1
                    continue
                nearest, upper, lower = _nearest_candidate(data, part, chunk, row, lane, upper)
                save_group_bounds(by_group[row], groups, lane_bounds, lane, upper, lower)
            save_label(data, part, chunk, row, nearest, upper, lower)
    add_work(scratch, chunk, int(count * costs.int8_row(data.d, part.k)))
    return left


@inlined
def _loosen_bounds(part: Partition, group_losses: Array, row: int) -> int:
    """Apply the losses to a row's bounds; return how many groups are now in doubt."""
    by_group, own_loss = part.bounds.by_group[row], part.bounds.losses[label_of(part.solution, row)]
    upper = (by_group[-1] + own_loss) * np.float32(1 + ROUNDING)
    lowest, in_doubt = splat(np.float32(math.inf)), 0
    for first in range(0, len(by_group), TILE):
        loosened = load(by_group, first) * (1 - ROUNDING) - load(group_losses, first)
        store(by_group, first, loosened)
        lowest = minimum(lowest, loosened)
        in_doubt += count_bits(bits_not_above(loosened, upper))
    by_group[-1] = upper
    part.bounds.margins[row] = lane_min(lowest) - upper
    return in_doubt


@lean_kernel
def _assign_chunk(
    data: Data,
    part: Partition,
    group_losses: Array,
    quantized: QuantizedCentroids,
    chunk: int,
    start: int,
    stop: int,
) -> None:
    d, k, queue = data.d, part.k, part.scratch.queue[chunk]
    # From this many groups in doubt, scoring a row against all centroids in a tile is cheaper.
    tile_work = costs.int8_row(d, k) if HAS_DOT_BYTES else costs.float32_row(d, k)
    too_many = tile_work / costs.exact_row(d, group_size(part.bounds, k))
    count = 0
    for row in range(start, stop):
        label = label_of(part.solution, row)
        in_doubt = _loosen_bounds(part, group_losses, row) if label < k else k
        if in_doubt >= too_many:
            queue[count] = row
            count += 1
        elif in_doubt:
            assign_exactly(data, part, chunk, row, label)
        if count == BATCH or row == stop - 1:
            if HAS_DOT_BYTES:
                count = _assign_queue_in_int8(data, part, quantized, chunk, count)
            assign_queue(data, part, chunk, count)
            count = 0
    add_work(part.scratch, chunk, costs.check_group_bounds(stop - start, len(group_losses)))
