"""Greedy K-Means++: of six rows drawn by squared distance, keep the one that helps most."""

import math
from typing import NamedTuple

import numpy as np

from driftmeans.kernels.chunks import ChunkRunner
from driftmeans.kernels.compiler import inlined, lean_kernel
from driftmeans.kernels.data import PADDING, Array, Data, copy_row, round_up, zeros
from driftmeans.kernels.exact import squared_distance
from driftmeans.kernels.partition import pass_work
from driftmeans.kernels.random import draw, new_state, uniform
from driftmeans.kernels.simd import (
    STRIP,
    TILE,
    bits_not_above,
    fma,
    load,
    lowest_bit,
    maximum,
    narrow,
    splat,
    store,
    total,
)
from driftmeans.kernels.tiles import BLOCK, block_scores, load_tile, pack, score_error


class _Seeds(NamedTuple):
    state: Array
    chosen: Array  # (k, features in whole strips)
    tiles: Array  # every row, transposed once; each tile ends with its squared lengths
    weights: Array  # these and `closest` are zero past the last row
    closest: Array  # each row's squared distance from the nearest seed
    tile_odds: Array
    running_odds: Array
    candidates: Array
    packed: Array
    norms: Array
    squared: Array  # (candidates, rows), from the float32 scores
    gains: Array


def seed(data: Data, k: int, rng: np.random.Generator, runner: ChunkRunner) -> Array:
    padded, width = round_up(data.n, TILE), round_up(data.d, STRIP)
    weights = np.zeros(padded)
    weights[: data.n] = data.row_weights()
    seeds = _Seeds(
        state=new_state(rng),
        chosen=np.zeros((k, width)),
        tiles=zeros((padded // TILE, width + 1, TILE), np.float32),
        weights=weights / weights.max(),
        closest=np.zeros(padded),
        tile_odds=np.zeros(padded // TILE),
        running_odds=np.zeros(padded // TILE),
        candidates=np.zeros(BLOCK, np.int64),
        packed=zeros((BLOCK, width), np.float32),
        norms=np.zeros(BLOCK, np.float32),
        squared=zeros((BLOCK, padded), np.float32),
        gains=zeros((BLOCK, TILE), np.float32),
    )
    queue = np.minimum(np.arange(padded + PADDING), data.n - 1)
    _begin(data, seeds, queue, int(rng.choice(padded, p=weights / weights.sum())))
    runner.run(_add_seeds, (data, seeds), k - 1, pass_work(data.n, data.d, BLOCK), 1)
    return seeds.chosen[:, : data.d].copy()


@inlined
def _total_odds(seeds: _Seeds, tile: int) -> None:
    first = tile * TILE
    seeds.tile_odds[tile] = total(load(seeds.weights, first) * load(seeds.closest, first))


@lean_kernel
def _begin(data: Data, seeds: _Seeds, queue: Array, first_seed: int) -> None:
    copy_row(data, first_seed, seeds.chosen[0])
    for row in range(data.n):
        seeds.closest[row] = squared_distance(data, row, seeds.chosen, 0)
    for tile in range(len(seeds.tiles)):
        store(seeds.tiles[tile, -1], 0, load_tile(data, queue, tile * TILE, seeds.tiles[tile]))
        _total_odds(seeds, tile)


@inlined
def _draw_row(data: Data, seeds: _Seeds) -> int:
    tile = draw(seeds.state, seeds.running_odds)
    ticket = uniform(seeds.state) * seeds.tile_odds[tile]
    row, last = tile * TILE, min(data.n, (tile + 1) * TILE) - 1
    while row < last and ticket >= seeds.weights[row] * seeds.closest[row]:
        ticket -= seeds.weights[row] * seeds.closest[row]
        row += 1
    return row


@inlined
def _best_candidate(data: Data, seeds: _Seeds) -> int:
    for i in range(BLOCK):
        store(seeds.gains, i * TILE, splat(np.float32(0)))
    for tile in range(len(seeds.tiles)):
        first, lengths = tile * TILE, load(seeds.tiles[tile, -1], 0)
        closest = narrow(load(seeds.closest, first) * data.scale * data.scale)
        weights = narrow(load(seeds.weights, first))
        scores = block_scores(seeds.tiles[tile], data.d, seeds.packed, seeds.norms, 0)
        for i in range(BLOCK):
            squared = scores[i] + lengths
            store(seeds.squared[i], first, squared)
            gain = fma(maximum(closest - squared, 0.0), weights, load(seeds.gains, i * TILE))
            store(seeds.gains, i * TILE, gain)
    best = 0
    for i in range(BLOCK):
        if total(load(seeds.gains, i * TILE)) > total(load(seeds.gains, best * TILE)):
            best = i
    return best


@inlined
def _draw_closer(data: Data, seeds: _Seeds, slot: int, candidate: int) -> None:
    """Lower `closest`, in float64, for the rows that the scores say the new seed may be nearer."""
    for tile in range(len(seeds.tiles)):
        first, lengths = tile * TILE, load(seeds.tiles[tile, -1], 0)
        squared = load(seeds.squared[candidate], first)
        at_least = squared - score_error(data.d, lengths, squared, math.inf)
        closest = narrow(load(seeds.closest, first) * data.scale * data.scale)
        nearer = bits_not_above(at_least, closest) & ((1 << min(TILE, data.n - first)) - 1)
        if nearer:
            while nearer:
                row = first + lowest_bit(nearer)
                nearer &= nearer - 1
                exact = squared_distance(data, row, seeds.chosen, slot)
                seeds.closest[row] = min(seeds.closest[row], exact)
            _total_odds(seeds, tile)


@lean_kernel
def _add_seeds(data: Data, seeds: _Seeds, _chunk: int, start: int, stop: int) -> None:
    for slot in range(start + 1, stop + 1):
        running = 0.0
        for tile in range(len(seeds.tiles)):
            running += seeds.tile_odds[tile]
            seeds.running_odds[tile] = running
        for i in range(BLOCK):
            seeds.candidates[i] = _draw_row(data, seeds)
            copy_row(data, seeds.candidates[i], seeds.chosen[slot])
            pack(data, seeds.chosen[slot], seeds.packed, seeds.norms, i)
        best = _best_candidate(data, seeds)
        copy_row(data, seeds.candidates[best], seeds.chosen[slot])
        _draw_closer(data, seeds, slot, best)
