"""Labels each row with the cluster for which unit cost × squared distance + price is least.

Invariant: the label is the one that float64 gives, except that a row on a border keeps its present
cluster. Labels and margins go to the network, of (n,) each, and the solution is left as it is.
"""

import math

import numpy as np

from driftmeans.kernels import costs
from driftmeans.kernels.compiler import inlined, lean_kernel
from driftmeans.kernels.data import Data, copy_row
from driftmeans.kernels.network import Network
from driftmeans.kernels.partition import Partition, add_work
from driftmeans.kernels.scan import max_norm_of, read_lane, store_lanes, track_best_two
from driftmeans.kernels.simd import TILE, Vec, copy, fma, load, splat, where_less
from driftmeans.kernels.solution import distances_from, label_of
from driftmeans.kernels.tiles import (
    BLOCK,
    FAR_SCORE,
    MAX_TRUSTED,
    block_scores,
    load_tile,
    score_error,
)

# Two costs that differ by less than this share of their terms are a tie.
_TIE = 1e-12
# Adding a price in float32 rounds by less than this share of the result.
_PRICE_ROUNDING = 2.0**-21


@lean_kernel
def pack_prices(data: Data, part: Partition, network: Network) -> None:
    """Note the prices. For the scores they are shifted so that none is negative."""
    prices, lowest = part.solution.prices, math.inf
    copy(prices, network.start_prices)
    for cluster in range(part.k):
        lowest = min(lowest, prices[cluster])
    for cluster in range(part.k):
        normalised = (prices[cluster] - lowest) * data.scale * data.scale
        network.packed_prices[cluster] = min(normalised, FAR_SCORE)


@inlined
def _label_exactly(data: Data, part: Partition, network: Network, chunk: int, row: int) -> None:
    distances, prices = part.scratch.distances[chunk], part.solution.prices
    copy_row(data, row, part.scratch.point[chunk])
    distances_from(part.scratch.point[chunk], part.solution, distances)
    unit_cost, label, best, second = network.unit_costs[row], 0, math.inf, math.inf
    for cluster in range(part.k):
        cost = unit_cost * distances[cluster] + prices[cluster]
        second = min(second, max(best, cost))
        if cost < best:
            label, best = cluster, cost
    own = label_of(part.solution, row)
    if own != label and own < part.k:
        terms = unit_cost * (distances[own] + distances[label]) + abs(prices[own])
        if unit_cost * distances[own] + prices[own] - best <= _TIE * terms:
            label, second = own, best
    network.labels[row], network.margins[row] = label, second - best
    add_work(part.scratch, chunk, costs.find_neighbour(data.d, part.k))


@inlined
def _error(d: int, row_norms: Vec, priced: Vec, max_norm: float) -> Vec:
    return fma(priced + row_norms, _PRICE_ROUNDING, score_error(d, row_norms, priced, max_norm))


@lean_kernel
def label_by_price(
    data: Data, part: Partition, network: Network, chunk: int, start: int, stop: int
) -> None:
    solution, scratch = part.solution, part.scratch
    queue, tile, max_norm = scratch.queue[chunk], scratch.tile[chunk], max_norm_of(solution)
    to_squared = 1 / data.scale / data.scale
    for head in range(start, stop, TILE):
        for lane in range(2 * TILE):
            queue[lane] = min(head + lane, data.n - 1)
        row_norms, inverse_costs = (
            load_tile(data, queue, 0, tile),
            load(network.inverse_costs, head),
        )
        best = second = splat(np.float32(FAR_SCORE))
        winners = splat(np.int32(0))
        for first in range(0, part.k, BLOCK):
            scores = block_scores(tile, data.d, solution.packed, solution.norms, first)
            for i in range(BLOCK):
                score = fma(inverse_costs, network.packed_prices[np.uintp(first + i)], scores[i])
                best, second, winners = track_best_two(score, first + i, best, second, winners)
        best, second = best + row_norms, second + row_norms
        upper = best + _error(data.d, row_norms, best, max_norm)
        upper = where_less(row_norms + best, MAX_TRUSTED, upper, splat(np.float32(math.inf)))
        lower = second - _error(data.d, row_norms, second, max_norm)
        store_lanes(scratch, chunk, (upper, lower), winners)
        for lane in range(min(TILE, stop - head)):
            row = np.uintp(head + lane)
            label, at_most, at_least = read_lane(scratch, chunk, lane)
            if at_most < at_least:
                network.labels[row] = label
                network.margins[row] = (at_least - at_most) * to_squared * network.unit_costs[row]
            else:
                _label_exactly(data, part, network, chunk, head + lane)
    add_work(scratch, chunk, int((stop - start) * costs.priced_row(data.d, part.k)))
