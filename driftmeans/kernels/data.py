"""The rows as the kernels see them: an (n, d) array of float32 or float64.

Invariant: the rows are read in place. They are never copied or changed.

float32 arithmetic works on normalised values, (x − origin)·scale, which are near 1 for a typical
row. That keeps it accurate for data that is huge, tiny or far from zero.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from driftmeans.kernels.compiler import inlined
from driftmeans.kernels.simd import STRIP, Vec, load_strip, load_widened, narrow, prefetch, store

Array = NDArray[Any]
Float32 = NDArray[np.float32]
Float64 = NDArray[np.float64]
Int32 = NDArray[np.int32]
Int64 = NDArray[np.int64]

# Arrays are padded to the widest tile of any CPU, so that a vector never runs off their end.
PADDING = 32
# The origin and the scale are estimated from at most this many rows and cells.
_PROBE_ROWS, _PROBE_CELLS, _MEDIAN_ROWS = 1024, 400_000, 63


class Data(NamedTuple):
    # One of the two is empty. A run-time branch spares us a copy of each kernel per dtype.
    single: Float32  # (n, d)
    double: Float64  # (n, d)
    weights: Float64  # (n,), or empty when every row weighs 1
    sizes: Float64  # (n,): what each row adds to its cluster's size; empty without size limits
    n: int
    d: int
    origin: Float64  # (d, padded)
    scale: float
    spherical: bool  # whether rows and centroids have unit length, for the cosine metric

    @property
    def rows(self) -> Array:
        return self.single if len(self.single) else self.double

    def row_weights(self) -> Array:
        """A read-only (n,) array, which takes no memory when every row weighs 1."""
        return self.weights if len(self.weights) else np.broadcast_to(1.0, self.n)

    def with_sizes(self, sizes: Array) -> "Data":
        return self._replace(sizes=_read_only(sizes, np.float64))


def wrap(
    rows: Array, weights: Array | None = None, *, spherical: bool = False, normalise: bool = True
) -> Data:
    """Describe rows to the kernels. Only the float32 scores need `normalise`."""
    n, d = rows.shape
    is_single = rows.dtype == np.float32
    origin = np.zeros(round_up(d))
    origin[:d], scale = _origin_and_scale(rows) if normalise else (0.0, 1.0)
    return Data(
        single=_read_only(rows if is_single else rows[:0], np.float32),
        double=_read_only(rows[:0] if is_single else rows, np.float64),
        weights=_read_only(np.empty(0) if weights is None else weights, np.float64),
        sizes=_read_only(np.empty(0), np.float64),
        n=n,
        d=d,
        origin=origin,
        scale=scale,
        spherical=spherical,
    )


def _origin_and_scale(rows: Array) -> tuple[Array, float]:
    """The centre and scale of the ordinary rows, which an outlier cannot drag away.

    Both are exact in the rows' own type, and the scale is a power of two.
    """
    probe = rows[:: max(len(rows) // _PROBE_ROWS, rows.size // _PROBE_CELLS) + 1].astype(np.float64)
    median = np.sort(probe[:: len(probe) // _MEDIAN_ROWS + 1], axis=0)
    median = median[len(median) // 2]
    probe -= median
    extents = np.abs(probe).max(axis=1)
    positive = np.sort(extents[extents > 1e-150])
    typical = float(positive[len(positive) // 2]) if len(positive) else 1.0
    centre = median + probe[extents <= 4 * typical].mean(axis=0)
    widest = np.finfo(rows.dtype).maxexp - 2
    return centre.astype(rows.dtype), 2.0 ** -max(-widest, min(math.frexp(typical)[1], widest))


def _read_only(array: Array, dtype: DTypeLike) -> Array:
    """numba would compile anew for each mix of writable and read-only arrays."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def round_up(count: int, multiple: int = PADDING) -> int:
    return -(-count // multiple) * multiple


def aligned_zeros(shape: int | tuple[int, ...], dtype: DTypeLike = np.float64) -> Array:
    """Zeros that start on a cache line. A vector that spans two lines loads half as fast."""
    size = shape if isinstance(shape, int) else math.prod(shape)
    raw = np.zeros(size + 16, dtype)
    skip = -raw.__array_interface__["data"][0] % 64 // raw.itemsize
    return raw[skip : skip + size].reshape(shape)


@inlined
def weight_of(data: Data, row: int) -> float:
    return data.weights[row] if len(data.weights) else 1.0


@inlined
def value_of(data: Data, row: int, feature: int) -> float:
    if len(data.single):
        return np.float64(data.single[np.uintp(row), np.uintp(feature)])
    return np.float64(data.double[np.uintp(row), np.uintp(feature)])


@inlined
def strip_of(data: Data, row: int, feature: int) -> Vec:
    """Eight features of a row as float64, with zeros past its end."""
    if len(data.single):
        return load_widened(data.single, row * data.d + feature, data.d - feature)
    return load_widened(data.double, row * data.d + feature, data.d - feature)


@inlined
def normalised_strip_of(data: Data, row: int, feature: int) -> Vec:
    origin = load_strip(data.origin, feature)
    if len(data.single):  # The origin and the scale are exact in float32.
        strip = load_widened(data.single, row * data.d + feature, data.d - feature)
        return (narrow(strip) - narrow(origin)) * data.scale
    return narrow((strip_of(data, row, feature) - origin) * data.scale)


@inlined
def copy_row(data: Data, row: int, point: Array) -> None:
    for feature in range(0, data.d, STRIP):
        store(point, feature, strip_of(data, row, feature))


@inlined
def prefetch_strip(data: Data, row: int, feature: int) -> None:
    if len(data.single):
        prefetch(data.single, row * data.d + feature)
    else:
        prefetch(data.double, row * data.d + feature)
