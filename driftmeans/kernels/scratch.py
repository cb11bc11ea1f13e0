"""Working memory, allocated once so that kernels allocate nothing.

Invariant: a thread writes only to its own chunk's part. Arrays without a chunk axis are written by
one thread at a time, or by several at different clusters.
"""

from typing import NamedTuple

import numpy as np

from driftmeans.kernels.data import (
    PADDING,
    Array,
    Data,
    Float32,
    Float64,
    Int32,
    Int64,
    aligned_zeros,
    round_up,
)
from driftmeans.kernels.simd import TILE
from driftmeans.kernels.solution import count_slots
from driftmeans.kernels.tiles import BLOCK

# This many rows wait in a queue before they are scored.
BATCH = 1024
# Rows of `lane_bounds`. The bounds by group start at GROUPS.
UPPER, LOWER, CUTOFF, GROUPS = 0, 1, 2, 3

_COUNTERS = np.dtype(
    [
        ("moves", np.int64),  # rows that changed cluster since the chunks were merged
        ("work", np.int64),  # since `reset_work`
        ("earlier_work", np.int64),
        ("padding", np.int64, 13),  # keeps two threads' counters on different cache lines
    ]
)
_NEIGHBOUR = np.dtype(
    [
        ("weight", np.float64),  # the cluster's own
        ("separation", np.float64),  # the squared distance to the nearest other centroid
        ("partner", np.int64),  # the cluster that it would merge with most cheaply
        ("merge_cost", np.float64),
    ]
)
_FARTHEST = np.dtype([("row", np.int64), ("squared", np.float64)])


class Scratch(NamedTuple):
    counters: Array  # (chunks,) of _COUNTERS
    queue: Int64  # (chunks, BATCH + padding): rows whose bounds leave their label in doubt
    tile: Float32  # (chunks, d padded, TILE): some of those rows, transposed
    lane_labels: Int32  # (chunks, TILE): the best-scoring centroid of each row of the tile
    lane_bounds: Float32  # (chunks, GROUPS + groups, TILE): their distance bounds
    lane_scores: Float32  # (chunks, k + BLOCK, TILE): their int8 scores, for wide data only
    point: Float64  # (chunks, d padded): one row or centroid
    distances: Float64  # (chunks, slots): one point's squared distance from every centroid
    rival_shifts: Float64  # (slots,): see `hamerly`
    hartigan_weights: Float64  # (slots,): the clusters' weights, laid out for vector loads
    neighbours: Array  # (k,) of _NEIGHBOUR, as of `find_neighbours`
    farthest: Array  # (k,) of _FARTHEST: each cluster's farthest row


def new_scratch(data: Data, k: int, *, chunks: int, group_columns: int) -> Scratch:
    slots = count_slots(k)
    return Scratch(
        counters=np.zeros(chunks, _COUNTERS),
        queue=np.zeros((chunks, BATCH + 3 * PADDING), np.int64),
        tile=aligned_zeros((chunks, round_up(data.d), TILE), np.float32),
        lane_labels=np.zeros((chunks, TILE), np.int32),
        lane_bounds=aligned_zeros((chunks, GROUPS + group_columns, TILE), np.float32),
        lane_scores=aligned_zeros((chunks, k + BLOCK if group_columns else 0, TILE), np.float32),
        point=aligned_zeros((chunks, round_up(data.d))),
        distances=aligned_zeros((chunks, slots)),
        rival_shifts=aligned_zeros(slots),
        hartigan_weights=np.ones(slots),
        neighbours=np.zeros(k, _NEIGHBOUR),
        farthest=np.zeros(k, _FARTHEST),
    )
