"""Finds the cheapest row to move along an edge of the network, looking at as few rows as it can.

A cluster gets arcs only when a path first reaches it, and only for its rows near a border. When
those run out it looks at all its rows, and after that it searches them for one edge at a time.

Invariant: that of `network`, where the shapes are too. An edge's heap is a pairing heap, in which
adding an arc takes one comparison.
"""

import math

import numpy as np

from driftmeans.kernels import costs
from driftmeans.kernels.compiler import inlined, lean_kernel
from driftmeans.kernels.data import Array, Data, copy_row, prefetch_strip
from driftmeans.kernels.exact import squared_distance
from driftmeans.kernels.network import NONE, Network, amount_in, gather_rows
from driftmeans.kernels.partition import Partition, add_work
from driftmeans.kernels.scan import max_norm_of
from driftmeans.kernels.simd import (
    STRIP,
    TILE,
    bits_not_above,
    copy,
    fill,
    lane_min,
    load,
    lowest_bit,
    maximum,
    minimum,
    splat,
    store,
    where_less,
)
from driftmeans.kernels.solution import distances_from
from driftmeans.kernels.tiles import BLOCK, block_scores, load_tile, score_error

# The values of a node's `listed`, which starts at 0.
BORDER_ROWS, ALL_ROWS = 1, 2
# The first listing takes this many rows, this share of the cluster, and twice its excess.
_FIRST_ROWS, _FIRST_SHARE = 6, 1 / 32
# If that is more than this share of the cluster, looking at all its rows in tiles is cheaper.
_MAX_FIRST_SHARE = 0.3
# A search for one edge keeps this share of the rows, or `_FIRST_ROWS` if that is more.
_EDGE_SHARE = 1 / 16
_PREFETCH_ROWS = 12


@inlined
def _meld(arcs: Array, first: int, second: int) -> int:
    """Join two heaps; return the top of the result."""
    if first == NONE:
        return second
    if arcs[second]["cost"] < arcs[first]["cost"]:
        first, second = second, first
    arcs[second]["sibling"], arcs[first]["child"] = arcs[first]["child"], second
    return first


@inlined
def _pop(arcs: Array, top: int) -> int:
    """Remove a heap's top: meld its children in pairs, and then the pairs from the last."""
    child, pairs = np.intp(arcs[top]["child"]), np.intp(NONE)
    while child != NONE:
        pair, second = int(child), np.intp(arcs[child]["sibling"])
        child = second
        if second != NONE:
            child = np.intp(arcs[second]["sibling"])
            pair = _meld(arcs, pair, int(second))
        arcs[pair]["sibling"], pairs = pairs, np.intp(pair)
    top = NONE
    while pairs != NONE:
        pair, pairs = int(pairs), np.intp(arcs[pairs]["sibling"])
        top = _meld(arcs, top, pair)
    return top


@inlined
def _add_arc(network: Network, source: int, target: int, row: int, cost: float) -> None:
    """When the pool is full, the row stays unlisted."""
    index = network.used[0]["arcs"]
    if index == len(network.arcs):
        network.unlisted_costs[source, target] = min(network.unlisted_costs[source, target], cost)
        return
    network.used[0]["arcs"] += 1
    arc = network.arcs[index]
    arc["cost"], arc["row"], arc["child"] = cost, row, NONE
    top = np.intp(network.heaps[source, target])
    network.heaps[source, target] = _meld(network.arcs, int(top), index)


@inlined
def cheapest_row(network: Network, source: int, target: int) -> int:
    """Bring an edge's cost up to date; return its cheapest row, or NONE if that may be unlisted."""
    arcs, top = network.arcs, int(np.intp(network.heaps[source, target]))
    while top != NONE and amount_in(network, arcs[top]["row"], source) == 0:
        top = _pop(arcs, top)
    network.heaps[source, target] = top
    if top != NONE and arcs[top]["cost"] <= network.unlisted_costs[source, target]:
        network.edge_costs[source, target] = arcs[top]["cost"]
        return int(arcs[top]["row"])
    network.edge_costs[source, target] = network.unlisted_costs[source, target]
    return NONE


@inlined
def add_arcs(
    data: Data, part: Partition, network: Network, row: int, cluster: int, thresholds: Array
) -> None:
    """Give one row of a cluster an arc on every edge where its cost is within the threshold."""
    distances, unit_cost = part.scratch.distances[0], network.unit_costs[row]
    unlisted, edge_costs = network.unlisted_costs[cluster], network.edge_costs[cluster]
    copy_row(data, row, part.scratch.point[0])
    distances_from(part.scratch.point[0], part.solution, distances)
    own, arcs = distances[cluster], 0
    for first in range(0, part.k, TILE):
        cost, threshold = (load(distances, first) - own) * unit_cost, load(thresholds, first)
        left_out = where_less(threshold, cost, cost, splat(math.inf))
        store(unlisted, first, minimum(left_out, load(unlisted, first)))
        store(edge_costs, first, minimum(cost, load(edge_costs, first)))
        cheap = bits_not_above(cost, threshold) & ((1 << min(TILE, part.k - first)) - 1)
        while cheap:
            target = first + lowest_bit(cheap)
            cheap &= cheap - 1
            if target != cluster:
                _add_arc(network, cluster, target, row, (distances[target] - own) * unit_cost)
                arcs += 1
    add_work(part.scratch, 0, costs.list_row(data.d, part.k, arcs))


@inlined
def _quantile(network: Network, count: int, share: float) -> float:
    """One of `values[:count]` that about this share of them do not exceed, judged by a sample."""
    smallest, stride = network.smallest, count // len(network.smallest) + 1
    kept = min(int(share * count / stride) + 1, -(-count // stride))
    fill(smallest[:kept], math.inf)
    for index in range(0, count, stride):
        value, place = network.values[index], kept - 1
        if value < smallest[place]:
            while place > 0 and smallest[place - 1] > value:
                smallest[place] = smallest[place - 1]
                place -= 1
            smallest[place] = value
    return float(smallest[kept - 1])


@inlined
def _move_cost(
    data: Data, part: Partition, network: Network, row: int, source: int, target: int
) -> float:
    rise = squared_distance(data, row, part.solution.centroids, target)
    rise -= squared_distance(data, row, part.solution.centroids, source)
    return float(rise * network.unit_costs[row])


@inlined
def _add_arcs_of_tile(
    data: Data, part: Partition, network: Network, cluster: int, lanes: int, max_norm: float
) -> None:
    """`add_arcs` for the queued rows. Float32 bounds on the costs go to `lane_costs`."""
    solution, queue, tile = part.solution, part.scratch.queue[0], part.scratch.tile[0]
    row_norms, to_normalised = load_tile(data, queue, 0, tile), data.scale * data.scale
    for lane in range(TILE):
        network.lane_unit_costs[lane] = network.unit_costs[queue[lane]]
    # Twice the error covers the two scores, and the third time covers the arithmetic here.
    error = score_error(data.d, row_norms, splat(np.float32(math.inf)), max_norm) * 3.0
    own = block_scores(tile, data.d, solution.packed, solution.norms, cluster)[0] + error
    unit_costs, unlisted = load(network.lane_unit_costs, 0), network.unlisted_costs[cluster]
    for first in range(0, part.k, BLOCK):
        scores = block_scores(tile, data.d, solution.packed, solution.norms, first)
        for i in range(BLOCK):
            target, at_least = first + i, (scores[i] - own) * unit_costs
            threshold = splat(np.float32(network.thresholds[np.uintp(target)] * to_normalised))
            left_out = where_less(threshold, at_least, at_least, splat(np.float32(math.inf)))
            lowest = minimum(left_out, load(network.lane_costs, target * TILE))
            store(network.lane_costs, target * TILE, lowest)
            network.cheap_lanes[np.uintp(target)] = bits_not_above(at_least, threshold)
    for target in range(part.k):
        cheap = network.cheap_lanes[target] & ((1 << lanes) - 1)
        while cheap and target != cluster:
            row = queue[lowest_bit(cheap)]
            cheap &= cheap - 1
            cost = _move_cost(data, part, network, row, cluster, target)
            if cost <= network.thresholds[target]:
                _add_arc(network, cluster, target, row, cost)
            else:
                unlisted[target] = min(unlisted[target], cost)
            add_work(part.scratch, 0, 2 * costs.search_edge_row(data.d))


@inlined
def _list_all_rows(data: Data, part: Partition, network: Network, cluster: int, count: int) -> None:
    """Look at all the gathered rows, which gives each edge a bound of its own."""
    unlisted, max_norm = network.unlisted_costs[cluster], max_norm_of(part.solution)
    fill(unlisted, math.inf)
    fill(network.lane_costs, math.inf)
    for head in range(0, count, TILE):
        for lane in range(2 * TILE):
            part.scratch.queue[0, lane] = network.rows[min(head + lane, count - 1)]
        _add_arcs_of_tile(data, part, network, cluster, min(TILE, count - head), max_norm)
    for target in range(part.k):
        at_least = lane_min(load(network.lane_costs, target * TILE)) / data.scale / data.scale
        unlisted[target] = min(unlisted[target], at_least)
        cheapest_row(network, cluster, target)
    add_work(part.scratch, 0, int((count + TILE) * 2 * costs.float32_row(data.d, part.k)))


@lean_kernel
def list_rows(data: Data, part: Partition, network: Network, cluster: int) -> None:
    """Give arcs to a cluster's rows: on the first call, only to those with small margins."""
    node, thresholds = network.nodes[cluster], network.thresholds
    unmoved, count = gather_rows(network, cluster)
    wanted = _FIRST_ROWS + _FIRST_SHARE * count + 2 * abs(node["excess"]) * data.n / network.total
    everything = node["listed"] == BORDER_ROWS or wanted > _MAX_FIRST_SHARE * unmoved
    node["listed"] = ALL_ROWS if everything else BORDER_ROWS
    least = math.inf
    for index in range(unmoved):
        network.values[index] = network.margins[np.uintp(network.rows[index])]
        least = min(least, network.values[index])
    share = min(0.5, (2 if everything else 1) * wanted / max(unmoved, 1))
    margin = _quantile(network, unmoved, share) if unmoved else 0.0
    # The margins date from the start prices, so a row with a larger one costs more than this.
    prices, start_prices = part.solution.prices, network.start_prices
    for first in range(0, part.k, TILE):
        threshold = splat(margin + start_prices[cluster]) - load(start_prices, first)
        if everything:  # Prices may have passed that since.
            now = splat(max(margin - least, 0.0) + prices[cluster]) - load(prices, first)
            threshold = maximum(now, threshold)
        store(thresholds, first, threshold)
    fill(network.heaps[cluster], NONE)
    add_work(part.scratch, 0, costs.select_rows(count, part.k))
    if everything:
        _list_all_rows(data, part, network, cluster, count)
        return
    copy(thresholds, network.unlisted_costs[cluster])
    copy(thresholds, network.edge_costs[cluster])
    for index in range(count):
        if index >= unmoved or network.values[index] <= margin:
            add_arcs(data, part, network, network.rows[index], cluster, thresholds)


@lean_kernel
def search_edge(data: Data, part: Partition, network: Network, source: int, target: int) -> None:
    """Give one edge arcs for its cheapest rows, out of all the rows of its cluster."""
    count = gather_rows(network, source)[1]
    if network.used[0]["arcs"] + count > len(network.arcs):  # Drop all arcs to make room.
        copy(network.edge_costs[: part.k], network.unlisted_costs)
        fill(network.heaps, NONE)
        network.used[0]["arcs"] = 0
    for index in range(count):
        ahead = network.rows[min(index + _PREFETCH_ROWS, count - 1)]
        for feature in range(0, data.d, STRIP):
            prefetch_strip(data, ahead, feature)
        network.values[index] = _move_cost(data, part, network, network.rows[index], source, target)
    threshold = _quantile(network, count, max(_EDGE_SHARE, _FIRST_ROWS / count)) if count else 0.0
    network.heaps[source, target], unlisted = NONE, math.inf
    for index in range(count):
        if network.values[index] <= threshold:
            _add_arc(network, source, target, network.rows[index], network.values[index])
        else:
            unlisted = min(unlisted, network.values[index])
    network.unlisted_costs[source, target] = unlisted
    add_work(part.scratch, 0, costs.select_rows(count, 0) + count * costs.search_edge_row(data.d))
