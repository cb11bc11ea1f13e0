"""Centroids, labels, and running totals for each cluster.

Invariant: `totals`, summed over the chunks, describe the labelled rows about the current centroids.
They are kept about each centroid and not about zero, so that they stay accurate far from zero.
`centroids`, `transposed`, `packed` and `norms` always hold the same points.
"""

import math
from typing import NamedTuple

import numpy as np

from driftmeans.kernels.compiler import inlined, lean_kernel
from driftmeans.kernels.data import (
    Array,
    Data,
    Float32,
    Float64,
    Int32,
    aligned_zeros,
    round_up,
    strip_of,
    weight_of,
)
from driftmeans.kernels.simd import (
    STRIP,
    TILE,
    copy,
    fma,
    lane_sum,
    load,
    load_strip,
    splat,
    splat_strip,
    store,
)
from driftmeans.kernels.tiles import BLOCK, FAR_SCORE, pack

# A cluster's totals are the vector Σw·(x − c), followed by one strip that holds Σw, the number of
# rows that have weight, Σw·‖x − c‖², and whether anything changed since the centroid's update.
WEIGHT, COUNT, INERTIA, CHANGED = -8, -7, -6, -5
_IMMOVABLE = 1e100


class Solution(NamedTuple):
    fixed: int  # the first this many centroids never move
    centroids: Float64  # (k, width)
    transposed: Float64  # (d, slots)
    packed: Float32  # (k + BLOCK, d padded): see `tiles`
    norms: Float32  # (slots,): see `tiles`
    prices: Float64  # (slots,): only for size limits, see `flow`
    labels: Int32  # (n padded,): k for a row that has no cluster yet
    squared: Float64  # (n,): each row's squared distance, as of `recompute_totals`
    totals: Float64  # (chunks, k, width + STRIP): chunk 0's, and changes not yet merged into them


def count_slots(k: int) -> int:
    return round_up(k + BLOCK)


def new_solution(data: Data, k: int, *, chunks: int, fixed: int) -> Solution:
    width, slots = round_up(data.d, STRIP), count_slots(k)
    return Solution(
        fixed=fixed,
        centroids=aligned_zeros((k, width)),
        transposed=aligned_zeros((data.d, slots)),
        packed=aligned_zeros((k + BLOCK, round_up(data.d)), np.float32),
        norms=np.full(slots, FAR_SCORE, np.float32),
        prices=aligned_zeros(slots),
        labels=np.zeros(round_up(data.n), np.int32),
        squared=np.empty(data.n),
        totals=aligned_zeros((chunks, k, width + STRIP)),
    )


def centroids_of(data: Data, solution: Solution) -> Array:
    """A (k, d) copy."""
    return solution.centroids[:, : data.d].copy()


@inlined
def copy_solution(source: Solution, target: Solution) -> None:
    """Copy all but `squared`, which is only valid after `recompute_totals`."""
    copy(source.centroids, target.centroids)
    copy(source.transposed, target.transposed)
    copy(source.packed, target.packed)
    copy(source.norms, target.norms)
    copy(source.prices, target.prices)
    copy(source.labels, target.labels)
    copy(source.totals[0], target.totals[0])


@inlined
def label_of(solution: Solution, row: int) -> int:
    # An unsigned index spares numba's test for a negative one.
    return np.intp(solution.labels[np.uintp(row)])  # type: ignore[return-value]


@inlined
def effective_weight(solution: Solution, cluster: int) -> float:
    """A cluster's weight, or for a fixed centroid one so large that no row could shift it."""
    return _IMMOVABLE if cluster < solution.fixed else solution.totals[0, cluster, WEIGHT]


@inlined
def add_row(data: Data, solution: Solution, chunk: int, row: int, cluster: int, sign: int) -> float:
    """Add a row to a cluster's totals, or with sign −1 remove it; return its squared distance."""
    weight, centroids = weight_of(data, row) * sign, solution.centroids
    totals = solution.totals[np.uintp(chunk), np.uintp(cluster)]
    squares = splat_strip(0.0)
    for feature in range(0, data.d, STRIP):
        centroid = load_strip(centroids, cluster * centroids.shape[1] + feature)
        offset = strip_of(data, row, feature) - centroid
        store(totals, feature, fma(offset, weight, load_strip(totals, feature)))
        squares = fma(offset, offset, squares)
    squared: float = lane_sum(squares)
    if weight != 0:
        totals[WEIGHT] += weight
        totals[COUNT] += sign
        totals[INERTIA] += weight * squared
        totals[CHANGED] = 1
    return squared


@inlined
def set_centroid(data: Data, solution: Solution, cluster: int, point: Array) -> float:
    """Put a centroid at `point` and restate its totals; return the normalised distance moved."""
    totals, centroid = solution.totals[0, cluster], solution.centroids[cluster]
    weight = totals[WEIGHT]
    products, squares = splat_strip(0.0), splat_strip(0.0)
    for feature in range(0, data.d, STRIP):
        offsets, target = load_strip(totals, feature), load_strip(point, feature)
        shift = target - load_strip(centroid, feature)
        products, squares = fma(shift, offsets, products), fma(shift, shift, squares)
        store(totals, feature, fma(shift, -weight, offsets))
        store(centroid, feature, target)
    totals[INERTIA] += weight * lane_sum(squares) - 2 * lane_sum(products)
    totals[CHANGED] = 1
    for feature in range(data.d):
        solution.transposed[feature, cluster] = point[feature]
    pack(data, point, solution.packed, solution.norms, cluster)
    return math.sqrt(lane_sum(squares)) * data.scale


@inlined
def find_mean(data: Data, solution: Solution, cluster: int, point: Array) -> None:
    """Write a cluster's mean to `point`. For a fixed or an empty one, write its centroid."""
    totals, centroid = solution.totals[0, cluster], solution.centroids[cluster]
    free = cluster >= solution.fixed
    share = 1 / totals[WEIGHT] if free and totals[COUNT] > 0 and totals[WEIGHT] > 0 else 0.0
    squares = splat_strip(0.0)
    for feature in range(0, data.d, STRIP):
        mean = fma(load_strip(totals, feature), share, load_strip(centroid, feature))
        store(point, feature, mean)
        squares = fma(mean, mean, squares)
    if data.spherical and free:
        length = math.sqrt(lane_sum(squares))
        for feature in range(data.d):
            point[feature] = point[feature] / length if length > 1e-12 else centroid[feature]


@inlined
def distances_from(point: Array, solution: Solution, out: Array) -> None:
    """Write the float64 squared distance of a point from every centroid to `out`, of (slots,)."""
    transposed = solution.transposed
    for first in range(0, len(solution.centroids), TILE):
        squares = splat(0.0)
        for feature in range(len(transposed)):
            offset = load(transposed, feature * transposed.shape[1] + first) - point[feature]
            squares = fma(offset, offset, squares)
        store(out, first, squares)


@lean_kernel
def inertia_of(solution: Solution) -> float:
    """From the running totals: exact after `recompute_totals`, and close to it in between."""
    inertia = 0.0
    for cluster in range(len(solution.centroids)):
        inertia += solution.totals[0, cluster, INERTIA]
    return inertia


@lean_kernel
def has_empty_cluster(solution: Solution) -> bool:
    """A fixed centroid does not count, since it may rightly have no rows."""
    # numba has no generator expressions.
    for cluster in range(solution.fixed, len(solution.centroids)):
        if solution.totals[0, cluster, COUNT] == 0:
            return True
    return False
