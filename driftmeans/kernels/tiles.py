"""The fast filter: float32 scores of a tile of rows against six centroids at a time.

A score is ‖c‖² − 2x·c on normalised values, so the squared distance is ‖x‖² plus the score.

Invariant: that squared distance is within `score_error` of the true one. The expansion cancels
digits when points are close together but far from the origin, so closer calls than that are
decided in float64.

    tile     (d padded, TILE)        rows, transposed: one row in each lane
    packed   (k + BLOCK, d padded)   −2c
    norms    (slots,)                ‖c‖²
"""

import numpy as np

from driftmeans.kernels.compiler import inlined
from driftmeans.kernels.data import Array, Data, normalised_strip_of, prefetch_strip, value_of
from driftmeans.kernels.simd import (
    STRIP,
    TILE,
    Vec,
    fma,
    lane_sum,
    load,
    load_strip,
    minimum,
    narrow,
    splat,
    splat_strip,
    store,
    transpose,
)

# Six centroids against two registers of rows: twelve accumulators, which fit AVX2 too.
BLOCK = 6
# float32 cannot safely hold a squared norm above MAX_NORM. Such a centroid, like the padding of
# the last block, gets FAR_SCORE, which understates its distance from any row within MAX_TRUSTED.
MAX_NORM, FAR_SCORE, MAX_TRUSTED = 1e30, 1e28, 1e26


@inlined
def pack(data: Data, point: Array, packed: Array, norms: Array, slot: int) -> None:
    """Write a centroid as the scores need it: −2c and ‖c‖², normalised."""
    squares = splat_strip(0.0)
    for feature in range(0, data.d, STRIP):
        normalised = (load_strip(point, feature) - load_strip(data.origin, feature)) * data.scale
        store(packed, slot * packed.shape[1] + feature, narrow(normalised * -2.0))
        squares = fma(normalised, normalised, squares)
    norms[slot] = lane_sum(squares)
    if not norms[slot] < MAX_NORM:
        norms[slot] = FAR_SCORE
        for feature in range(data.d):
            packed[slot, feature] = 0


@inlined
def load_tile(data: Data, queue: Array, first: int, tile: Array) -> Vec:
    """Transpose the rows queue[first:first + TILE] into `tile`; return their squared norms.

    The next tile's rows are fetched meanwhile, so the queue must reach that far.
    """
    if data.d <= 3:
        for feature in range(data.d):
            origin = data.origin[feature]
            for lane in range(TILE):
                value = value_of(data, queue[np.uintp(first + lane)], feature)
                tile[np.uintp(feature), lane] = (value - origin) * data.scale
    else:
        for lane in range(0, TILE, STRIP):
            rows = queue[first + lane :]
            for feature in range(0, data.d, STRIP):
                strips = (
                    normalised_strip_of(data, rows[0], feature),
                    normalised_strip_of(data, rows[1], feature),
                    normalised_strip_of(data, rows[2], feature),
                    normalised_strip_of(data, rows[3], feature),
                    normalised_strip_of(data, rows[4], feature),
                    normalised_strip_of(data, rows[5], feature),
                    normalised_strip_of(data, rows[6], feature),
                    normalised_strip_of(data, rows[7], feature),
                )
                columns = transpose(strips)
                for i in range(STRIP):
                    store(tile, (feature + i) * TILE + lane, columns[i])
                    prefetch_strip(data, rows[TILE + i], feature)
            for i in range(STRIP):  # A row's end may lie on one more cache line.
                prefetch_strip(data, rows[TILE + i], data.d - 1)
    row_norms = splat(np.float32(0))
    for feature in range(data.d):
        values = load(tile, feature * TILE)
        row_norms = fma(values, values, row_norms)
    return row_norms


@inlined
def block_scores(tile: Array, d: int, packed: Array, norms: Array, first: int) -> tuple[Vec, ...]:
    """The scores of a tile against centroids `first` to `first + 5`."""
    c, n = packed[first:], norms[first:]
    s0, s1, s2 = splat(n[0]), splat(n[1]), splat(n[2])
    s3, s4, s5 = splat(n[3]), splat(n[4]), splat(n[5])
    for feature in range(np.uintp(d)):
        x = load(tile, np.intp(feature) * TILE)
        s0, s1, s2 = fma(x, c[0, feature], s0), fma(x, c[1, feature], s1), fma(x, c[2, feature], s2)
        s3, s4, s5 = fma(x, c[3, feature], s3), fma(x, c[4, feature], s4), fma(x, c[5, feature], s5)
    return s0, s1, s2, s3, s4, s5


@inlined
def score_error(d: int, row_norms: Vec, squared: Vec, max_norm: float) -> Vec:
    """How far a squared distance from the scores may be off.

    Rounding costs at most (d + 12)·2⁻²⁴·(‖x‖ + ‖c‖)². ‖c‖² is at most `max_norm`, and also at most
    2‖x‖² + 2·distance², which keeps one far centroid from spoiling every row's bound.
    """
    centroid = minimum((row_norms + squared) * 2.0, max_norm)
    return fma(row_norms + centroid, (d + 12) * 2.04 * 2.0**-24, 1e-30)
