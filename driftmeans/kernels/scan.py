"""Finds the nearest centroid of queued rows, a tile at a time, and renews their bounds.

Invariant: a row gets the label that float64 would give it. The float32 scores decide only when the
upper bound for the best centroid is below the lower bound for all others. No (n, k) matrix is ever
stored: a tile's results go to the `lane_` arrays of `Scratch`, which have TILE columns.
"""

import math

import numpy as np

from driftmeans.kernels import costs
from driftmeans.kernels.bounds import group_size, lower_bound, upper_bound
from driftmeans.kernels.compiler import inlined, lean_kernel
from driftmeans.kernels.data import Array, Data
from driftmeans.kernels.exact import nearest_two
from driftmeans.kernels.partition import Partition, add_work, relabel
from driftmeans.kernels.scratch import GROUPS, LOWER, UPPER, Scratch
from driftmeans.kernels.simd import TILE, Vec, maximum, minimum, splat, sqrt, store, where_less
from driftmeans.kernels.solution import Solution
from driftmeans.kernels.tiles import (
    BLOCK,
    FAR_SCORE,
    MAX_TRUSTED,
    block_scores,
    load_tile,
    score_error,
)


@inlined
def max_norm_of(solution: Solution) -> float:
    largest = 0.0
    for cluster in range(len(solution.centroids)):
        largest = max(largest, solution.norms[cluster])
    return largest


@inlined
def distance_bounds(
    d: int, row_norms: Vec, best: Vec, second: Vec, max_norm: float
) -> tuple[Vec, Vec]:
    """From the two best scores: an upper bound for the nearest, and a lower bound for the rest."""
    best, second = row_norms + best, row_norms + second
    upper = sqrt(maximum(best + score_error(d, row_norms, best, max_norm), 0.0))
    lower = sqrt(maximum(second - score_error(d, row_norms, second, max_norm), 0.0))
    return where_less(row_norms + best, MAX_TRUSTED, upper, splat(np.float32(math.inf))), lower


@inlined
def track_best_two(
    score: Vec, cluster: int, best: Vec, second: Vec, nearest: Vec
) -> tuple[Vec, Vec, Vec]:
    """Update the best score, the second best and the best one's cluster with one more centroid."""
    second = minimum(maximum(best, score), second)
    return minimum(score, best), second, where_less(score, best, cluster, nearest)


@inlined
def store_lanes(scratch: Scratch, chunk: int, bounds: tuple[Vec, Vec], nearest: Vec) -> None:
    """Write a tile's results to memory, where `read_lane` reads them row by row."""
    store(scratch.lane_bounds[chunk, UPPER], 0, bounds[0])
    store(scratch.lane_bounds[chunk, LOWER], 0, bounds[1])
    store(scratch.lane_labels[chunk], 0, nearest)


@inlined
def read_lane(scratch: Scratch, chunk: int, lane: int) -> tuple[int, float, float]:
    """One row's best-scoring cluster, upper bound and lower bound."""
    bounds = scratch.lane_bounds[chunk]
    nearest = np.intp(scratch.lane_labels[chunk, np.uintp(lane)])
    return nearest, np.float64(bounds[UPPER, lane]), np.float64(bounds[LOWER, lane])  # type: ignore[return-value]


@inlined
def store_group_lanes(
    d: int, lane_bounds: Array, group: int, row_norms: Vec, best: Vec, max_norm: float
) -> None:
    """Write a tile's lower bounds for one group, from the group's best scores."""
    store(lane_bounds[GROUPS + group], 0, distance_bounds(d, row_norms, best, best, max_norm)[1])


@inlined
def save_group_bounds(
    by_group: Array, groups: int, lane_bounds: Array, lane: int, upper: float, lower: float
) -> None:
    """Copy one row's bounds out of the tile. `lower` holds for every centroid but the row's own."""
    for group in range(np.uintp(groups)):
        bound = lane_bounds[np.uintp(GROUPS) + group, np.uintp(lane)]
        by_group[group] = max(bound, np.float32(lower))
    by_group[-1] = upper


@inlined
def save_label(
    data: Data, part: Partition, chunk: int, row: int, nearest: int, upper: float, lower: float
) -> None:
    """Give a row its label and its margin."""
    part.bounds.margins[np.uintp(row)] = lower - upper
    radii = part.bounds.radii[np.uintp(chunk)]
    radii[np.uintp(nearest)] = max(radii[np.uintp(nearest)], lower + upper)
    if nearest != part.solution.labels[np.uintp(row)]:
        relabel(data, part, chunk, row, nearest)


@inlined
def pad_queue(queue: Array, count: int) -> None:
    """Repeat a row past the end, since `load_tile` reads whole tiles and prefetches the next."""
    for spare in range(count, count + 2 * TILE):
        queue[spare] = queue[0]


@lean_kernel
def assign_exactly(data: Data, part: Partition, chunk: int, row: int, likely: int) -> None:
    """Label one row in float64, skipping the groups that its bounds rule out."""
    by_group, size = part.bounds.by_group, group_size(part.bounds, part.k)
    grouped, groups, likely_group = len(by_group) > 0, -(-part.k // size), likely // size
    nearest, best, second, upper, skipped = part.k, math.inf, math.inf, math.inf, math.inf
    # The likely group goes first, and sets the distance that the others have to beat.
    for index in range(likely_group, likely_group + groups):
        group = index if index < groups else index - groups
        if grouped and by_group[row, group] > upper:
            skipped = min(skipped, by_group[row, group])
            continue
        start = group * size
        winner, closest, runner_up = nearest_two(
            data, row, part.solution.centroids, start, min(start + size, part.k)
        )
        second = min(second, runner_up, max(best, closest))
        if closest < best or (closest == best and winner < nearest):
            nearest, best, upper = winner, closest, upper_bound(data, closest)
        if grouped:
            by_group[row, group] = lower_bound(data, closest)
        add_work(part.scratch, chunk, costs.exact_row(data.d, size))
    lower = min(lower_bound(data, second), skipped)
    if grouped:
        by_group[row, nearest // size], by_group[row, -1] = lower, upper
    save_label(data, part, chunk, row, nearest, upper, lower)


@lean_kernel
def assign_queue(data: Data, part: Partition, chunk: int, count: int) -> None:
    """Label the first `count` rows of a chunk's queue."""
    solution, scratch, by_group = part.solution, part.scratch, part.bounds.by_group
    queue, tile, lane_bounds = scratch.queue[chunk], scratch.tile[chunk], scratch.lane_bounds[chunk]
    max_norm, size = max_norm_of(solution), group_size(part.bounds, part.k)
    groups = -(-part.k // size)
    pad_queue(queue, count)
    for head in range(0, count, TILE):
        row_norms = load_tile(data, queue, head, tile)
        best = second = splat(np.float32(FAR_SCORE))
        winners = splat(np.int32(0))
        for group in range(groups):
            group_best = splat(np.float32(FAR_SCORE))
            for first in range(group * size, min((group + 1) * size, part.k), BLOCK):
                scores = block_scores(tile, data.d, solution.packed, solution.norms, first)
                for i in range(BLOCK):
                    best, second, winners = track_best_two(
                        scores[i], first + i, best, second, winners
                    )
                if len(by_group):
                    for i in range(BLOCK):
                        group_best = minimum(scores[i], group_best)
            if len(by_group):
                store_group_lanes(data.d, lane_bounds, group, row_norms, group_best, max_norm)
        bounds = distance_bounds(data.d, row_norms, best, second, max_norm)
        store_lanes(scratch, chunk, bounds, winners)
        for lane in range(min(TILE, count - head)):
            row = queue[np.uintp(head + lane)]
            nearest, upper, lower = read_lane(scratch, chunk, lane)
            if len(by_group):
                save_group_bounds(by_group[row], groups, lane_bounds, lane, upper, lower)
            if upper < lower:
                save_label(data, part, chunk, row, nearest, upper, lower)
            else:
                assign_exactly(data, part, chunk, row, min(nearest, part.k - 1))
    add_work(scratch, chunk, int(costs.full_pass(count, data.d, part.k)))
