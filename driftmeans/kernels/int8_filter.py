"""A coarser, faster filter for wide data: scores from rows and centroids quantized to bytes.

Invariant: with x = x̂ + e and p = p̂ + f, the product x·p is within ‖e‖‖p̂‖ + ‖x‖‖f‖ of x̂·p̂.
That decides most rows, and leaves only a few centroids to look at for the rest.
"""

from typing import NamedTuple

import numpy as np

from driftmeans.kernels.compiler import inlined
from driftmeans.kernels.data import Array, Float32, Int32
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
# Covers the rounding in the error bound's own arithmetic.
_SAFETY_FACTOR = 1.01


class QuantizedCentroids(NamedTuple):
    """The packed centroids p = −2c, rounded to bytes. Each array has k + BLOCK entries."""

    words: Int32  # (…, d padded ÷ 4): four signed bytes in each
    offsets: Int32  # cancels the 128 that was added to the rows' bytes
    scales: Float32  # the value of one unit of a byte
    lengths: Float32  # ‖p̂‖
    errors: Float32  # ‖f‖


def quantize_centroids(packed: Array) -> QuantizedCentroids:
    scales = np.maximum(np.abs(packed).max(axis=1), np.float32(1e-20)) / 127
    whole = np.rint(packed / scales[:, None])
    errors = packed - whole * scales[:, None]
    lengths = np.sqrt(np.einsum("ij,ij->i", whole, whole)) * scales
    return QuantizedCentroids(
        words=whole.astype(np.int8).view(np.int32),
        offsets=(-128 * whole.sum(axis=1)).astype(np.int32),
        scales=scales,
        lengths=lengths * _SAFETY_FACTOR,
        errors=np.sqrt(np.einsum("ij,ij->i", errors, errors)) * _SAFETY_FACTOR + lengths * 1e-6,
    )


@inlined
def _round(tile: Array, feature: int, scales: Vec, inverse: Vec, errors: Vec) -> tuple[Vec, Vec]:
    """One feature as bytes, and `errors` plus its squared rounding error."""
    values = load(tile, feature * TILE)
    rounded = fma(values, inverse, _ROUNDER)
    error = fma(rounded - _ROUNDER, scales, values * -1.0)
    return rounded, fma(error, error, errors)


@inlined
def quantize_tile(tile: Array, d: int) -> tuple[Vec, Vec]:
    """Round a tile to bytes in place, four features to a word; return each row's scale and ‖e‖."""
    peak = splat(np.float32(1e-20))
    for feature in range(d):
        values = load(tile, feature * TILE)
        peak = maximum(maximum(values, values * -1.0), peak)
    # Two sums of errors, for even and odd features, halve the chain of dependent additions.
    scales, even = peak * (1 / 127), splat(np.float32(0))
    inverse, odd = splat(np.float32(1)) / scales, even
    for feature in range(0, d, 4):
        first, even = _round(tile, feature, scales, inverse, even)
        second, odd = _round(tile, feature + 1, scales, inverse, odd)
        third, even = _round(tile, feature + 2, scales, inverse, even)
        fourth, odd = _round(tile, feature + 3, scales, inverse, odd)
        store(tile, feature // 4 * TILE, pack_bytes(first, second, third, fourth))
    return scales, sqrt(even + odd)


@inlined
def block_products(
    tile: Array, d: int, quantized: QuantizedCentroids, first: int
) -> tuple[Vec, ...]:
    """x̂·p̂ before scaling, for a quantized tile and centroids `first` to `first + 5`."""
    c, o = quantized.words[first:], quantized.offsets[first:]
    s0, s1, s2 = splat(o[0]), splat(o[1]), splat(o[2])
    s3, s4, s5 = splat(o[3]), splat(o[4]), splat(o[5])
    for word in range(np.uintp((d + 3) // 4)):
        x = load(tile, np.intp(word) * TILE)
        s0, s1 = dot_bytes(s0, x, c[0, word]), dot_bytes(s1, x, c[1, word])
        s2, s3 = dot_bytes(s2, x, c[2, word]), dot_bytes(s3, x, c[3, word])
        s4, s5 = dot_bytes(s4, x, c[4, word]), dot_bytes(s5, x, c[5, word])
    return to_float(s0), to_float(s1), to_float(s2), to_float(s3), to_float(s4), to_float(s5)
