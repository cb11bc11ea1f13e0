"""Finds the cheapest row to move along an edge of the network, looking at as few rows as it can.

A cluster gets arcs only when a path first reaches it, and only for its rows near a border. When
those run out it lists more rows, and in the end it searches all of them for one edge at a time.

Invariant: that of `network`, where the shapes are too. An edge's heap is a pairing heap, in which
adding an arc takes one comparison.
"""

import math

import numpy as np

from driftmeans.kernels import costs
from driftmeans.kernels.compiler import inlined, lean_kernel
from driftmeans.kernels.data import Array, Data, copy_row
from driftmeans.kernels.exact import squared_distance
from driftmeans.kernels.network import NONE, Network, amount_in, gather_rows
from driftmeans.kernels.partition import Partition, add_work
from driftmeans.kernels.simd import (
    TILE,
    bits_not_above,
    copy,
    fill,
    load,
    lowest_bit,
    minimum,
    splat,
    store,
    where_less,
)
from driftmeans.kernels.solution import distances_from

# The value of `listed` once every row of a cluster has been looked at.
ALL_ROWS = 2**62
# The first listing takes this many rows, this share of the cluster, and twice its excess.
_FIRST_ROWS, _FIRST_SHARE = 6, 1 / 32
# Each further listing takes this many times more.
_GROWTH = 4
# A search for one edge keeps this share of the rows, or `_FIRST_ROWS` if that is more.
_EDGE_SHARE = 1 / 16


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


@lean_kernel
def list_rows(data: Data, part: Partition, network: Network, cluster: int) -> None:
    """Give arcs to the rows of a cluster that have the smallest margins: more on each call."""
    node, thresholds = network.nodes[cluster], network.thresholds
    unmoved, count = gather_rows(network, cluster)
    excess_rows = abs(node["excess"]) * data.n / network.total
    wanted = max(
        _GROWTH * node["listed"], int(_FIRST_ROWS + _FIRST_SHARE * count + 2 * excess_rows)
    )
    complete = 2 * wanted > unmoved
    node["listed"] = ALL_ROWS if complete else wanted
    for index in range(unmoved):
        network.values[index] = network.margins[np.uintp(network.rows[index])]
    margin = _quantile(network, unmoved, min(0.5, wanted / unmoved)) if unmoved else 0.0
    # The margins date from the start prices, so the rows that are skipped cost more than this.
    prices = part.solution.prices if complete else network.start_prices
    for first in range(0, part.k, TILE):
        store(thresholds, first, splat(margin + prices[cluster]) - load(prices, first))
    if complete:
        fill(network.unlisted_costs[cluster], math.inf)
    else:
        copy(thresholds, network.unlisted_costs[cluster])
    copy(network.unlisted_costs[cluster], network.edge_costs[cluster])
    fill(network.heaps[cluster], NONE)
    for index in range(count):
        if complete or index >= unmoved or network.values[index] <= margin:
            add_arcs(data, part, network, network.rows[index], cluster, thresholds)
    add_work(part.scratch, 0, costs.select_rows(count, part.k))


@lean_kernel
def search_edge(data: Data, part: Partition, network: Network, source: int, target: int) -> None:
    """Give one edge arcs for its cheapest rows, out of all the rows of its cluster."""
    centroids, count = part.solution.centroids, gather_rows(network, source)[1]
    if network.used[0]["arcs"] + count > len(network.arcs):  # Drop all arcs to make room.
        copy(network.edge_costs[: part.k], network.unlisted_costs)
        fill(network.heaps, NONE)
        network.used[0]["arcs"] = 0
    for index in range(count):
        row = network.rows[index]
        rise = squared_distance(data, row, centroids, target)
        rise -= squared_distance(data, row, centroids, source)
        network.values[index] = rise * network.unit_costs[row]
    threshold = _quantile(network, count, max(_EDGE_SHARE, _FIRST_ROWS / count)) if count else 0.0
    network.heaps[source, target], unlisted = NONE, math.inf
    for index in range(count):
        if network.values[index] <= threshold:
            _add_arc(network, source, target, network.rows[index], network.values[index])
        else:
            unlisted = min(unlisted, network.values[index])
    network.unlisted_costs[source, target] = unlisted
    add_work(part.scratch, 0, costs.select_rows(count, 0) + count * costs.search_edge_row(data.d))
