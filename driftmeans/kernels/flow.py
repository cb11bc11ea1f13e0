"""The assignment step under size limits: a minimum-cost flow, by successive shortest paths.

Each row starts in its cheapest cluster at the current prices. Then the excess of one cluster at a
time is sent along the cheapest chain of moves to a node with room, and the prices of the clusters
on the way rise. The prices carry over between K-Means steps, so later steps move few rows.

Invariant: every row is in a cluster that is cheapest for it at the current prices, a cluster with
a price above the hub's passes on its upper limit, and one below it its lower limit. So once no
excess is left, the assignment is optimal. The shapes are in `network`.
"""

import math

import numpy as np

from driftmeans.kernels import costs
from driftmeans.kernels.arcs import ALL_ROWS, add_arcs, cheapest_row, list_rows, search_edge
from driftmeans.kernels.chunks import FIRST, ChunkRunner
from driftmeans.kernels.compiler import inlined, jitable, lean_kernel
from driftmeans.kernels.data import Data
from driftmeans.kernels.network import NONE, Network, amount_in, main_cluster, move_amount
from driftmeans.kernels.partition import Partition, add_work, merge_chunks, relabel, work_done
from driftmeans.kernels.pricing import label_by_price, pack_prices
from driftmeans.kernels.simd import (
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

# How `_route_excess` ends.
_DONE, _PAUSED, _OUT_OF_ROOM = 0, 1, 2
# An excess below this share of the total size is rounding.
_TOLERANCE = 1e-12
# Whole rows need at most one path each. This bounds the paths for rows that can be split.
_MAX_PATHS_PER_ROW = 20
_SPARE_ROUNDS = 10
_MANY_MISPLACED = 0.15


@inlined
def _set_hub_edges(network: Network, cluster: int, hub: int) -> None:
    node = network.nodes[cluster]
    network.edge_costs[cluster, hub] = 0 if node["passed_on"] < node["upper"] else math.inf
    network.edge_costs[hub, cluster] = 0 if node["passed_on"] > node["lower"] else math.inf


@lean_kernel
def _build_network(part: Partition, network: Network) -> None:
    """Group the rows by their new labels, and work out each node's excess."""
    nodes, hub, start = network.nodes, part.k, 0
    for cluster in range(hub):
        nodes[cluster]["stop"], nodes[cluster]["excess"] = 0, 0.0
    for row in range(len(network.labels)):
        node = nodes[np.uintp(network.labels[row])]
        node["stop"] += 1
        node["excess"] += network.sizes[row]
    nodes[hub]["excess"] = 0.0
    for cluster in range(hub):
        node, price = nodes[cluster], part.solution.prices[cluster]
        node["start"], node["stop"], start = start, start, start + node["stop"]
        node["first_piece"], node["listed"] = NONE, 0
        wanted = math.inf if price > 0 else 0.0 if price < 0 else node["excess"]
        node["passed_on"] = min(max(wanted, node["lower"]), node["upper"])
        node["excess"] -= node["passed_on"]
        nodes[hub]["excess"] -= node["excess"]
        _set_hub_edges(network, cluster, hub)
    for row in range(len(network.labels)):
        node = nodes[np.uintp(network.labels[row])]
        network.members[np.uintp(node["stop"])] = row
        node["stop"] += 1
    used = network.used[0]
    used["arcs"] = used["pieces"] = used["paths"] = 0


@inlined
def _relax(part: Partition, network: Network, node: int) -> None:
    """Shorten the tentative distances through a settled node's edges."""
    prices, distance = part.solution.prices, network.nodes[node]["distance"]
    for first in range(0, part.k + 1, TILE):
        cost = load(network.edge_costs[node], first) + (load(prices, first) - prices[node])
        through = maximum(cost, 0.0) + distance + load(network.closed, first)
        known, previous = load(network.tentative, first), load(network.previous, first)
        store(network.previous, first, where_less(through, known, node, previous))
        store(network.tentative, first, minimum(through, known))
    add_work(part.scratch, 0, costs.relax_edges(part.k))


@inlined
def _distance_through(part: Partition, network: Network, node: int, target: int) -> float:
    """One lane of `_relax`, with the same rounding."""
    prices = part.solution.prices
    cost = network.edge_costs[node, target] + (prices[target] - prices[node])
    return float(max(cost, 0.0) + network.nodes[node]["distance"])


@inlined
def _nearest_open_node(part: Partition, network: Network) -> int:
    """NONE if no node can be reached. The hub wins a tie, since it often ends the path."""
    lowest = splat(math.inf)
    for first in range(0, part.k + 1, TILE):
        lowest = minimum(load(network.tentative, first), lowest)
    distance = lane_min(lowest)
    if distance == math.inf:
        return NONE
    if network.tentative[part.k] > distance:
        for first in range(0, part.k, TILE):
            found: int = bits_not_above(load(network.tentative, first), distance)
            if found:
                lane: int = lowest_bit(found)
                return first + lane
    return part.k


@inlined
def _confirm_edge(data: Data, part: Partition, network: Network, node: int, settled: int) -> bool:
    """Whether a row really reaches the node at its tentative distance. If not, correct that."""
    hub, source = part.k, int(np.intp(network.previous[node]))
    if node == hub or source == hub:
        return True
    distance, row = network.tentative[node], cheapest_row(network, source, node)
    if row == NONE and _distance_through(part, network, source, node) <= distance:
        if network.nodes[source]["listed"] != ALL_ROWS:
            list_rows(data, part, network, source)
            _set_hub_edges(network, source, hub)
            fill(network.tentative, math.inf)
            for index in range(settled):
                _relax(part, network, network.settled[index])
            return False
        search_edge(data, part, network, source, node)
        row = cheapest_row(network, source, node)
    if row != NONE and _distance_through(part, network, source, node) <= distance:
        network.nodes[node]["via_row"] = row
        return True
    network.tentative[node] = math.inf
    for index in range(settled):
        through = _distance_through(part, network, network.settled[index], node)
        if through < network.tentative[node]:
            network.tentative[node], network.previous[node] = through, network.settled[index]
    add_work(part.scratch, 0, costs.correct_distance(part.k, settled))
    return False


@inlined
def _shortest_path(data: Data, part: Partition, network: Network, source: int) -> int:
    """Dijkstra's algorithm. Return the nearest node with room, and raise nearer nodes' prices."""
    nodes, hub = network.nodes, part.k
    fill(network.tentative, math.inf)
    fill(network.closed[: hub + 1], 0.0)
    fill(network.closed[hub + 1 :], math.inf)
    node, distance, settled = source, 0.0, 0
    while nodes[node]["excess"] >= -_TOLERANCE * network.total / len(nodes):
        network.settled[settled], nodes[node]["distance"] = node, distance
        network.tentative[node] = network.closed[node] = math.inf
        settled += 1
        if node != hub and not nodes[node]["listed"]:
            list_rows(data, part, network, node)
            _set_hub_edges(network, node, hub)
        _relax(part, network, node)
        node = _nearest_open_node(part, network)
        while node != NONE and not _confirm_edge(data, part, network, node, settled):
            node = _nearest_open_node(part, network)
        if node == NONE:
            return NONE
        distance = max(distance, network.tentative[node])
    for index in range(settled):
        nearer = network.settled[index]
        part.solution.prices[nearer] += distance - nodes[nearer]["distance"]
    return node


@inlined
def _path_capacity(network: Network, source: int, target: int, hub: int) -> float:
    nodes, node = network.nodes, target
    amount = min(nodes[source]["excess"], -nodes[target]["excess"])
    while node != source:
        previous = int(np.intp(network.previous[node]))
        if node == hub:
            amount = min(amount, nodes[previous]["upper"] - nodes[previous]["passed_on"])
        elif previous == hub:
            amount = min(amount, nodes[node]["passed_on"] - nodes[node]["lower"])
        else:
            amount = min(amount, amount_in(network, nodes[node]["via_row"], previous))
        node = previous
    return float(amount)


@inlined
def _augment(data: Data, part: Partition, network: Network, source: int, target: int) -> None:
    """Send as much as the path allows from the source to the target."""
    nodes, hub, node = network.nodes, part.k, target
    amount = _path_capacity(network, source, target, hub)
    nodes[source]["excess"] -= amount
    nodes[target]["excess"] += amount
    while node != source:
        previous = int(np.intp(network.previous[node]))
        if node == hub:
            nodes[previous]["passed_on"] += amount
            _set_hub_edges(network, previous, hub)
        elif previous == hub:
            nodes[node]["passed_on"] -= amount
            _set_hub_edges(network, node, hub)
        else:
            row = nodes[node]["via_row"]
            if move_amount(network, row, previous, node, amount) and nodes[node]["listed"]:
                add_arcs(data, part, network, row, node, network.unlisted_costs[node])
                _set_hub_edges(network, node, hub)
            cheapest_row(network, previous, node)
            add_work(part.scratch, 0, costs.MOVE_ALONG_EDGE)
        node = previous


@lean_kernel
def _route_excess(data: Data, part: Partition, network: Network, work: float) -> int:
    """Send excess along shortest paths, pausing after this much work."""
    used, pause_at = network.used[0], work_done(part.scratch) + work
    for source in range(part.k + 1):
        while network.nodes[source]["excess"] > _TOLERANCE * network.total:
            if work_done(part.scratch) > pause_at:
                return _PAUSED
            too_many_paths = used["paths"] > _MAX_PATHS_PER_ROW * data.n
            if too_many_paths or used["pieces"] + 2 * part.k > len(network.pieces):
                return _OUT_OF_ROOM
            target = _shortest_path(data, part, network, source)
            if target == NONE:  # Only rounding can leave an excess with nowhere to go.
                break
            _augment(data, part, network, source, target)
            used["paths"] += 1
    return _DONE


@lean_kernel
def _rebase_prices(part: Partition, network: Network) -> None:
    """Make the hub's price 0, and also that of each cluster which rounding left just off it."""
    prices = part.solution.prices
    for cluster in range(part.k):
        node, price = network.nodes[cluster], prices[cluster] - prices[part.k]
        price = min(price, 0.0) if node["passed_on"] < node["upper"] else price
        prices[cluster] = max(price, 0.0) if node["passed_on"] > node["lower"] else price
    prices[part.k] = 0


@lean_kernel
def adopt_labels(
    data: Data, part: Partition, network: Network, chunk: int, start: int, stop: int
) -> None:
    """Relabel the solution's rows as in the network. A split row goes where most of it is."""
    for row in range(start, stop):
        if network.labels[np.uintp(row)] != part.solution.labels[np.uintp(row)]:
            cluster = main_cluster(network, row)
            if cluster != part.solution.labels[row]:
                relabel(data, part, chunk, row, cluster)


@jitable
def price_rows(data: Data, part: Partition, network: Network, runner: ChunkRunner | None) -> None:
    """Set the network up afresh, with each row in its cheapest cluster."""
    pack_prices(data, part, network)
    if runner is None:
        label_by_price(data, part, network, FIRST, FIRST, data.n)
    else:
        work_each = costs.priced_row(data.d, part.k)
        runner.run(label_by_price, (data, part, network), data.n, work_each, part.chunks)
    _build_network(part, network)


@lean_kernel
def _misplaced_share(network: Network) -> float:
    """The share of the total size that has to move."""
    misplaced = 0.0
    for node in network.nodes:
        misplaced += max(node["excess"], 0.0)
    return misplaced / network.total


@lean_kernel
def _set_prices_aside(part: Partition, network: Network) -> bool:
    """Make every price 0; return whether any was not."""
    prices, largest = part.solution.prices, 0.0
    for cluster in range(part.k):
        largest = max(largest, abs(prices[cluster]))
    copy(prices, network.kept_prices)
    fill(prices, 0.0)
    return largest > 0


@lean_kernel
def _restore_prices(part: Partition, network: Network) -> None:
    copy(network.kept_prices, part.solution.prices)


@jitable
def _price_rows_well(
    data: Data, part: Partition, network: Network, runner: ChunkRunner | None
) -> None:
    """Start from the last step's prices, or from none if that leaves much less to move.

    High prices pull far rows to a centroid. Once it has moved to those rows, they only mislead.
    """
    price_rows(data, part, network, runner)
    misplaced = _misplaced_share(network)
    if misplaced < _MANY_MISPLACED or not _set_prices_aside(part, network):
        return
    price_rows(data, part, network, runner)
    if _misplaced_share(network) > misplaced:
        _restore_prices(part, network)
        price_rows(data, part, network, runner)


@jitable
def assign_within_limits(
    data: Data, part: Partition, network: Network, runner: ChunkRunner | None
) -> int:
    """Give the rows the cheapest labels that keep the limits; return how many changed cluster."""
    # When the pool of pieces is used up, the next round goes on from the labels and prices reached.
    # A round of whole rows routes at least n/k of them.
    for attempt in range(part.k + _SPARE_ROUNDS):
        if attempt:
            price_rows(data, part, network, runner)
        else:
            _price_rows_well(data, part, network, runner)
        if runner is None:
            outcome = _route_excess(data, part, network, math.inf)
            adopt_labels(data, part, network, FIRST, FIRST, data.n)
        else:
            while (outcome := _route_excess(data, part, network, float(costs.SLICE))) == _PAUSED:
                runner.check()
            work_each = costs.relabel_row(data.d)
            runner.run(adopt_labels, (data, part, network), data.n, work_each, part.chunks)
        _rebase_prices(part, network)
        if outcome == _DONE:
            break
    return merge_chunks(part)
