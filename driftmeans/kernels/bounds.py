"""What is known about each row's distances without computing them, so that it can be skipped.

Invariant: the bounds hold for the centroids as they were when the rows were last assigned, and
`shifts` says how far each has moved since. All distances here are normalised and not squared.
"""

import math
from typing import NamedTuple

import numpy as np

from driftmeans.kernels.compiler import inlined, jitable
from driftmeans.kernels.data import PADDING, Data, Float32, Float64, Int32, aligned_zeros, round_up
from driftmeans.kernels.simd import copy
from driftmeans.kernels.solution import count_slots
from driftmeans.kernels.tiles import BLOCK, FAR_SCORE

# Widens a bound by more than one float32 operation can round it.
ROUNDING = 2.0**-22
# From this many features on, rows keep a bound for each group of centroids as well as a margin.
WIDE = 64
# Values of `needs_hartigan`.
NOT_NEEDED, NEXT_ROUND, THIS_ROUND = 0, 1, 2


class Bounds(NamedTuple):
    # (n padded,): at least how much nearer a row's own centroid is than any other.
    margins: Float32
    # (n, groups padded), for wide data only: a lower bound on a row's distance from the other
    # centroids of each group. The last column is an upper bound on the distance from its own.
    by_group: Float32
    # (chunks, slots): no centroid farther than this from a cluster's own can affect its margins.
    # It is at least 2·distance + margin for each of the cluster's rows.
    radii: Float64
    # (slots,): how far each centroid has moved since the rows were last assigned.
    shifts: Float64
    # (slots,): what the current assignment step takes off the bounds of each cluster's rows.
    losses: Float32
    # (k,): whether a cluster or one near it changed, so that Hartigan's moves may pay again.
    needs_hartigan: Int32


def new_bounds(data: Data, k: int, *, chunks: int, group_columns: int) -> Bounds:
    slots = count_slots(k)
    return Bounds(
        margins=aligned_zeros(round_up(data.n), np.float32),
        by_group=aligned_zeros((data.n if group_columns else 0, group_columns), np.float32),
        radii=np.zeros((chunks, slots)),
        shifts=np.zeros(slots),
        losses=np.zeros(slots, np.float32),
        needs_hartigan=np.zeros(k, np.int32),
    )


def count_group_columns(d: int, k: int) -> int:
    """The columns of `by_group`: none on narrow data, and about a third of d at most."""
    if d < WIDE or k < 4 * BLOCK:
        return 0
    return min(round_up(-(-k // BLOCK) + 1), max(PADDING, d // 3 // PADDING * PADDING))


@jitable
def group_size(bounds: Bounds, k: int) -> int:
    """The centroids in one group: a whole number of blocks, or all of them on narrow data."""
    return BLOCK * -(-k // (BLOCK * max(1, bounds.by_group.shape[1] - 1)))


@inlined
def copy_bounds(source: Bounds, target: Bounds) -> None:
    copy(source.margins, target.margins)
    copy(source.by_group, target.by_group)
    copy(source.radii, target.radii)
    copy(source.shifts, target.shifts)
    copy(source.needs_hartigan, target.needs_hartigan)


@inlined
def upper_bound(data: Data, squared: float) -> float:
    """A bound from a float64 squared distance."""
    return math.sqrt(squared) * data.scale * (1 + ROUNDING)


@inlined
def lower_bound(data: Data, squared: float) -> float:
    """A bound from a float64 squared distance."""
    return min(math.sqrt(squared) * data.scale * (1 - ROUNDING), math.sqrt(FAR_SCORE))
