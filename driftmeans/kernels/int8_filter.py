"""A coarser, faster filter for wide data: scores from rows and centroids rounded to bytes.

With x = x̂ + e and p = p̂ + f, the product x·p is within ‖e‖‖p̂‖ + ‖x‖‖f‖ of x̂·p̂. Most rows are
decided within that margin, and for the rest it leaves only a few centroids to look at.
"""

from typing import NamedTuple

import numpy as np

from driftmeans.kernels.compiler import inlined
from driftmeans.kernels.data import Array
from driftmeans.kernels.simd import (
    TILE,
    Vec,
    dot_bytes,
    fma,
    load,
    maximum,
    pack_bytes,
    splat,
    sqrt,
    store,
    to_float,
)

# Adding this rounds a float32 of at most 127 to a whole number, and leaves that number plus 128
# in the lowest byte.
_ROUNDER = 1.5 * 2**23 + 128
# Covers the rounding in the margin's own arithmetic.
_CAUTION = 1.01


class Codes(NamedTuple):
    """The packed centroids p = −2c, rounded to bytes."""

    words: Array  # four signed bytes in each int32
    offsets: Array  # takes the rows' 128 out of the sums again
    steps: Array
    lengths: Array  # ‖p̂‖
    errors: Array  # ‖f‖


def encode_centroids(packed: Array) -> Codes:
    steps = np.maximum(np.abs(packed).max(axis=1), np.float32(1e-20)) / 127
    whole = np.rint(packed / steps[:, None])
    errors = packed - whole * steps[:, None]
    lengths = np.sqrt(np.einsum("ij,ij->i", whole, whole)) * steps
    return Codes(
        words=whole.astype(np.int8).view(np.int32),
        offsets=(-128 * whole.sum(axis=1)).astype(np.int32),
        steps=steps,
        lengths=lengths * _CAUTION,
        errors=np.sqrt(np.einsum("ij,ij->i", errors, errors)) * _CAUTION + lengths * 1e-6,
    )


@inlined
def _round(tile: Array, feature: int, steps: Vec, inverse: Vec, errors: Vec) -> tuple[Vec, Vec]:
    values = load(tile, feature * TILE)
    code = fma(values, inverse, _ROUNDER)
    error = fma(code - _ROUNDER, steps, values * -1.0)
    return code, fma(error, error, errors)


@inlined
def encode_tile(tile: Array, d: int) -> tuple[Vec, Vec]:
    """Round a tile to bytes in place, four features to a row; return each lane's step and ‖e‖."""
    peak = splat(np.float32(1e-20))
    for feature in range(d):
        values = load(tile, feature * TILE)
        peak = maximum(maximum(values, values * -1.0), peak)
    steps, even = peak * (1 / 127), splat(np.float32(0))
    inverse, odd = splat(np.float32(1)) / steps, even
    for feature in range(0, d, 4):
        first, even = _round(tile, feature, steps, inverse, even)
        second, odd = _round(tile, feature + 1, steps, inverse, odd)
        third, even = _round(tile, feature + 2, steps, inverse, even)
        fourth, odd = _round(tile, feature + 3, steps, inverse, odd)
        store(tile, feature // 4 * TILE, pack_bytes(first, second, third, fourth))
    return steps, sqrt(even + odd)


@inlined
def block_products(tile: Array, d: int, codes: Codes, first: int) -> tuple[Vec, ...]:
    """x̂·p̂ in whole steps, for an encoded tile and centroids `first` to `first + 5`."""
    c, o = codes.words[first:], codes.offsets[first:]
    s0, s1, s2 = splat(o[0]), splat(o[1]), splat(o[2])
    s3, s4, s5 = splat(o[3]), splat(o[4]), splat(o[5])
    for word in range(np.uintp((d + 3) // 4)):
        x = load(tile, np.intp(word) * TILE)
        s0, s1 = dot_bytes(s0, x, c[0, word]), dot_bytes(s1, x, c[1, word])
        s2, s3 = dot_bytes(s2, x, c[2, word]), dot_bytes(s3, x, c[3, word])
        s4, s5 = dot_bytes(s4, x, c[4, word]), dot_bytes(s5, x, c[5, word])
    return to_float(s0), to_float(s1), to_float(s2), to_float(s3), to_float(s4), to_float(s5)
