"""Squared distances by direct float64 subtraction, which decide what the filters leave open.

Invariant: a row and a centroid give the same bits through every function here, and a tie goes to
the lowest index. `centroids` is (k, width), padded with zeros.
"""

import math

from driftmeans.kernels.compiler import inlined
from driftmeans.kernels.data import Array, Data, strip_of
from driftmeans.kernels.simd import STRIP, Vec, fma, lane_sum, load_strip, splat_strip
from driftmeans.kernels.tiles import BLOCK


@inlined
def _add_square(strip: Vec, centroids: Array, cluster: int, feature: int, squares: Vec) -> Vec:
    offset = strip - load_strip(centroids, cluster * centroids.shape[1] + feature)
    return fma(offset, offset, squares)


@inlined
def squared_distance(data: Data, row: int, centroids: Array, cluster: int) -> float:
    squares = splat_strip(0.0)
    for feature in range(0, data.d, STRIP):
        squares = _add_square(strip_of(data, row, feature), centroids, cluster, feature, squares)
    return float(lane_sum(squares))


@inlined
def _block_distances(data: Data, row: int, c: Array, first: int) -> tuple[float, ...]:
    """`squared_distance` for six centroids at once. Any beyond the end repeat the last."""
    last = len(c) - 1
    j1, j2, j3 = min(first + 1, last), min(first + 2, last), min(first + 3, last)
    j4, j5 = min(first + 4, last), min(first + 5, last)
    s0 = s1 = s2 = s3 = s4 = s5 = splat_strip(0.0)
    for f in range(0, data.d, STRIP):
        x = strip_of(data, row, f)
        s0, s1 = _add_square(x, c, first, f, s0), _add_square(x, c, j1, f, s1)
        s2, s3 = _add_square(x, c, j2, f, s2), _add_square(x, c, j3, f, s3)
        s4, s5 = _add_square(x, c, j4, f, s4), _add_square(x, c, j5, f, s5)
    return lane_sum(s0), lane_sum(s1), lane_sum(s2), lane_sum(s3), lane_sum(s4), lane_sum(s5)


@inlined
def nearest_two(
    data: Data, row: int, centroids: Array, start: int, stop: int
) -> tuple[int, float, float]:
    """The nearest of centroids[start:stop], and the two smallest squared distances."""
    nearest, best, second = start, math.inf, math.inf
    for first in range(start, stop, BLOCK):
        distances = _block_distances(data, row, centroids, first)
        for i in range(BLOCK):
            distance = distances[i] if first + i < stop else math.inf
            second = min(second, max(best, distance))
            nearest = first + i if distance < best else nearest
            best = min(best, distance)
    return nearest, best, second
