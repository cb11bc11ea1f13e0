"""Greedy K-Means++: of six rows drawn by squared distance, keep the one that helps most.

Invariant: `closest` is each row's exact squared distance from the nearest seed so far. The float32
scores only rank the candidates, and tell which rows to look at. The shapes are in `_Seeds`.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmeans.kernels import costs
from driftmeans.kernels.chunks import ChunkRunner
from driftmeans.kernels.compiler import inlined, lean_kernel
from driftmeans.kernels.data import (
    PADDING,
    Array,
    Data,
    Float32,
    Float64,
    Int64,
    aligned_zeros,
    copy_row,
    round_up,
)
from driftmeans.kernels.exact import squared_distance
from driftmeans.kernels.random import draw, new_state, uniform
from driftmeans.kernels.simd import (
    STRIP,
    TILE,
    bits_not_above,
    fma,
    lane_sum,
    load,
    lowest_bit,
    maximum,
    narrow,
    splat,
    store,
)
from driftmeans.kernels.tiles import BLOCK, block_scores, load_tile, pack, score_error

_MIN_ROWS, _ROWS_PER_CLUSTER = 3072, 6


class _Seeds(NamedTuple):
    random_state: NDArray[np.uint64]  # (1,)
    chosen: Float64  # (k, width)
    tiles: Float32  # (tiles, width + 1, TILE): every row, transposed, then its squared norm
    weights: Float64  # (n padded,), zero past the last row
    closest: Float64  # (n padded,), zero past the last row
    tile_odds: Float64  # (tiles,): the sum of weights·closest over a tile
    cumulative_odds: Float64  # (tiles,)
    candidates: Int64  # (BLOCK,): rows
    packed: Float32  # (BLOCK, width): the candidates as the scores need them
    norms: Float32  # (BLOCK,)
    squared: Float32  # (BLOCK, n padded): each row's squared distance from each candidate
    gains: Float32  # (BLOCK, TILE): by how much a candidate lowers the inertia, for each lane


def seeding_rows(k: int) -> int:
    """How many rows seeding needs to look at. Relocation mends what it misses."""
    return max(_MIN_ROWS, _ROWS_PER_CLUSTER * k)


def seeding_work(n: int, d: int) -> float:
    """The work of choosing one seed."""
    return costs.full_pass(n, d, BLOCK)


def kmeans_plus_plus(
    data: Data,
    k: int,
    rng: np.random.Generator,
    runner: ChunkRunner,
    *,
    fixed: Array | None = None,
    on_work: Callable[[float], None] = lambda work: None,
) -> Array:
    """(k, d) starting centroids, which are the `fixed` ones and then rows."""
    padded, width = round_up(data.n, TILE), round_up(data.d, STRIP)
    weights = np.zeros(padded)
    weights[: data.n] = data.row_weights()
    seeds = _Seeds(
        random_state=new_state(rng),
        chosen=np.zeros((k, width)),
        tiles=aligned_zeros((padded // TILE, width + 1, TILE), np.float32),
        weights=weights / weights.max(),
        closest=np.zeros(padded),
        tile_odds=np.zeros(padded // TILE),
        cumulative_odds=np.zeros(padded // TILE),
        candidates=np.zeros(BLOCK, np.int64),
        packed=aligned_zeros((BLOCK, width), np.float32),
        norms=np.zeros(BLOCK, np.float32),
        squared=aligned_zeros((BLOCK, padded), np.float32),
        gains=aligned_zeros((BLOCK, TILE), np.float32),
    )
    queue = np.minimum(np.arange(padded + PADDING), data.n - 1)
    if fixed is None or not len(fixed):
        fixed = data.rows[[rng.choice(padded, p=weights / weights.sum())]]
    given = len(fixed)
    seeds.chosen[:given, : data.d] = fixed
    _start_from_given(data, seeds, queue, given)
    work_each = seeding_work(data.n, data.d)

    def add_seeds(_chunk: int, start: int, stop: int) -> None:
        _add_seeds(data, seeds, given + start, given + stop)
        on_work((stop - start) * work_each)

    runner.run(add_seeds, (), k - given, work_each, chunks=1)
    return seeds.chosen[:, : data.d].copy()


@inlined
def _update_tile_odds(seeds: _Seeds, tile: int) -> None:
    first = tile * TILE
    seeds.tile_odds[tile] = lane_sum(load(seeds.weights, first) * load(seeds.closest, first))


@lean_kernel
def _start_from_given(data: Data, seeds: _Seeds, queue: Array, given: int) -> None:
    for row in range(data.n):
        closest = math.inf
        for slot in range(given):
            closest = min(closest, squared_distance(data, row, seeds.chosen, slot))
        seeds.closest[row] = closest
    for tile in range(len(seeds.tiles)):
        store(seeds.tiles[tile, -1], 0, load_tile(data, queue, tile * TILE, seeds.tiles[tile]))
        _update_tile_odds(seeds, tile)


@inlined
def _draw_row(data: Data, seeds: _Seeds) -> int:
    tile = draw(seeds.random_state, seeds.cumulative_odds)
    threshold = uniform(seeds.random_state) * seeds.tile_odds[tile]
    row, last = tile * TILE, min(data.n, (tile + 1) * TILE) - 1
    while row < last and threshold >= seeds.weights[row] * seeds.closest[row]:
        threshold -= seeds.weights[row] * seeds.closest[row]
        row += 1
    return row


@inlined
def _best_candidate(data: Data, seeds: _Seeds) -> int:
    for i in range(BLOCK):
        store(seeds.gains, i * TILE, splat(np.float32(0)))
    for tile in range(len(seeds.tiles)):
        first, row_norms = tile * TILE, load(seeds.tiles[tile, -1], 0)
        closest = narrow(load(seeds.closest, first) * data.scale * data.scale)
        weights = narrow(load(seeds.weights, first))
        scores = block_scores(seeds.tiles[tile], data.d, seeds.packed, seeds.norms, 0)
        for i in range(BLOCK):
            squared = scores[i] + row_norms
            store(seeds.squared[i], first, squared)
            gain = fma(maximum(closest - squared, 0.0), weights, load(seeds.gains, i * TILE))
            store(seeds.gains, i * TILE, gain)
    best = 0
    for i in range(BLOCK):
        if lane_sum(load(seeds.gains, i * TILE)) > lane_sum(load(seeds.gains, best * TILE)):
            best = i
    return best


@inlined
def _update_closest(data: Data, seeds: _Seeds, slot: int, candidate: int) -> None:
    """Lower `closest`, in float64, for the rows to which the new seed may be the nearest."""
    for tile in range(len(seeds.tiles)):
        first, row_norms = tile * TILE, load(seeds.tiles[tile, -1], 0)
        squared = load(seeds.squared[candidate], first)
        lower = squared - score_error(data.d, row_norms, squared, math.inf)
        closest = narrow(load(seeds.closest, first) * data.scale * data.scale)
        nearer = bits_not_above(lower, closest) & ((1 << min(TILE, data.n - first)) - 1)
        if nearer:
            while nearer:
                row = first + lowest_bit(nearer)
                nearer &= nearer - 1
                exact = squared_distance(data, row, seeds.chosen, slot)
                seeds.closest[row] = min(seeds.closest[row], exact)
            _update_tile_odds(seeds, tile)


@lean_kernel
def _add_seeds(data: Data, seeds: _Seeds, start: int, stop: int) -> None:
    for slot in range(start, stop):
        cumulative = 0.0
        for tile in range(len(seeds.tiles)):
            cumulative += seeds.tile_odds[tile]
            seeds.cumulative_odds[tile] = cumulative
        for i in range(BLOCK):
            seeds.candidates[i] = _draw_row(data, seeds)
            copy_row(data, seeds.candidates[i], seeds.chosen[slot])
            pack(data, seeds.chosen[slot], seeds.packed, seeds.norms, i)
        best = _best_candidate(data, seeds)
        copy_row(data, seeds.candidates[best], seeds.chosen[slot])
        _update_closest(data, seeds, slot, best)
