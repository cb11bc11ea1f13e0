"""From the caller's arrays to rows that are safe for the kernels, which check nothing."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_array, validate_data

from driftmeans.features.magnitudes import (
    HEAVIEST_WEIGHT,
    LIGHTEST_WEIGHT,
    largest_safe,
    normalise_rows,
    unit_for_tiny,
)
from driftmeans.kernels.data import Array
from driftmeans.kernels.threads import run_parallel

_BLOCK_CELLS = 2**18
_FLOATS = (np.float64, np.float32)


class Rows(NamedTuple):
    values: Array  # finite and C-contiguous; of length 1 for cosine
    weights: Array | None
    # Which of the caller's rows these are, or None for all. Cosine leaves out rows of zeros.
    kept: Array | None

    def for_all(self, results: Array, blank: float) -> Array:
        """One result for each of the caller's rows, with `blank` for those that were left out."""
        if self.kept is None:
            return results
        everywhere = np.full((len(self.kept), *results.shape[1:]), blank, results.dtype)
        everywhere[self.kept] = results
        return everywhere


def checked_rows(estimator: Any, data: Any, weights: Any, *, cosine: bool, reset: bool) -> Rows:
    """With `reset`, the estimator learns the data's width and names; without, they must match."""
    if np.ma.is_masked(data):
        raise ValueError("Input X has masked values. Fill them in, or drop their rows.")
    values = validate_data(
        estimator, data, reset=reset, dtype=_FLOATS, order="C", ensure_all_finite=False
    )
    weights = None if weights is None else _one_per_row(weights, "sample_weight", len(values))
    total = len(values) * (1 if weights is None else max(1, weights.max()))
    _check_magnitudes(values, "X", np.inf if cosine else largest_safe(values.shape[1], total))
    if not cosine:
        return Rows(values, weights, None)
    values, kept = _unit_rows(values)
    if kept.all():
        return Rows(values, weights, None)
    return Rows(values[kept], None if weights is None else weights[kept], kept)


def checked_centroids(centroids: Any, name: str, rows: Rows, *, cosine: bool) -> Array:
    count, width = rows.values.shape
    points: Array = check_array(centroids, dtype=np.float64, order="C", input_name=name)
    if points.shape[1] != width:
        raise ValueError(f"{name} has {points.shape[1]} features, but X has {width}.")
    _check_magnitudes(points, name, largest_safe(width, max(count, 1)))
    if cosine:
        points, directed = _unit_rows(points)
        if not directed.all():
            raise ValueError(f"With cosine, each of {name} needs a direction, but one is 0.")
    return points


def checked_sizes(sizes: Any, rows: Rows) -> Array:
    """What each row adds to its cluster's size."""
    count = len(rows.values if rows.kept is None else rows.kept)
    checked = _one_per_row(sizes, "sizes", count)
    return checked if rows.kept is None else np.asarray(checked[rows.kept])


def check_spread(values: Array) -> None:
    """Refuse rows that are so close together that their squared distances would vanish."""
    ends = values[[0, -1]].astype(np.float64)
    apart = float(np.ptp(ends, axis=0).max())
    # Two rows that lie well apart settle it, and spare most data the pass over all rows.
    if (not apart or unit_for_tiny(apart)) and unit_for_tiny(float(np.ptp(values, axis=0).max())):
        raise ValueError("The values in X are too small to square. Scale them up.")


def _one_per_row(given: Any, name: str, count: int) -> Array:
    """Weights or sizes: none is negative, and their sums neither overflow nor vanish."""
    values: Array = check_array(
        np.full(count, given) if np.isscalar(given) else given,
        dtype=np.float64,
        order="C",
        ensure_2d=False,
        ensure_non_negative=True,
        input_name=name,
    )
    if values.shape != (count,):
        raise ValueError(f"{name} has the shape {values.shape}, but X has {count} rows.")
    if not (largest := values.max()):
        raise ValueError(f"{name} must hold at least one value that is not zero.")
    if not LIGHTEST_WEIGHT < largest < HEAVIEST_WEIGHT:
        raise ValueError(f"In {name}, values of {largest:g} overflow or vanish in sums.")
    return values


def _blocks(values: Array) -> list[slice]:
    step = max(1, _BLOCK_CELLS // values.shape[1])
    return [slice(start, start + step) for start in range(0, len(values), step)]


def _check_magnitudes(values: Array, name: str, bound: float) -> None:
    """One pass on all cores finds NaN, infinities and values that would overflow when squared."""
    blocks = _blocks(values)
    peaks = np.empty(len(blocks))

    def measure(index: int) -> None:
        block = values[blocks[index]]
        peaks[index] = np.maximum(block.max(), -block.min())

    run_parallel(measure, len(blocks))
    if np.isfinite(peak := peaks.max()) and peak <= bound:
        return
    row, column = np.argwhere(np.isnan(values) if np.isnan(peak) else np.abs(values) == peak)[0]
    place = f"at row {row}, column {column}"
    if np.isnan(peak):
        raise ValueError(
            f"Input {name} contains NaN, {place}. Fill the gaps first, for example with "
            "sklearn.impute.SimpleImputer."
        )
    if np.isinf(peak):
        raise ValueError(f"Input {name} contains infinity, {place}.")
    raise ValueError(
        f"Input {name} holds {values[row, column]:g} {place}, which is too large: squared "
        "distances would overflow. Scale the data."
    )


def _unit_rows(values: Array) -> tuple[Array, Array]:
    """A copy whose rows have length 1, and which of them have a direction."""
    blocks = _blocks(values)
    unit, directed = np.empty_like(values), np.empty(len(values), np.bool_)

    def normalise(index: int) -> None:
        block = values[blocks[index]].astype(np.float64)
        directed[blocks[index]] = normalise_rows(block)
        unit[blocks[index]] = block

    run_parallel(normalise, len(blocks))
    return unit, directed
