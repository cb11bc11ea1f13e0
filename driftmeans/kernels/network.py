"""The flow network in which rows move between clusters until every size is within its limits.

Its nodes are the k clusters and a hub, node k. A cluster passes between `lower` and `upper` of its
load on to the hub, and has an `excess` while its load differs from what it passes on. The edge from
a to b moves a row of a to b, at the row's unit cost times its rise in squared distance.

Each edge has a heap of arcs, one for each of its cheapest rows. An arc whose row has left the
cluster is stale, and is dropped when it comes to the top. A row that has moved is recorded as
pieces, one for each cluster that it has been in, since a row with a size may be split.

Invariant: moving any row along an edge costs at least `edge_costs`, and moving one that has no arc
there costs at least `unlisted_costs`.
"""

from typing import NamedTuple

import numpy as np

from driftmeans.kernels.compiler import inlined
from driftmeans.kernels.data import (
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

NONE = -1
# A row without weight or size gets this share of the mean, so that it still prefers near clusters.
NEARLY_ZERO = 1e-9
# Besides four arcs a row, the pool has room for these. In many dimensions every edge is in use.
_ARCS_PER_EDGE, _MAX_EDGE_ARCS = 64, 8_000_000

_ARC = np.dtype([("cost", "f8"), ("row", "i4"), ("child", "i4"), ("sibling", "i4")], align=True)
_PIECE = np.dtype(
    [
        ("amount", "f8"),
        ("row", "i4"),
        ("cluster", "i4"),
        ("next_of_row", "i4"),
        ("next_in_cluster", "i4"),
    ]
)
_NODE = np.dtype(
    [
        ("lower", "f8"),
        ("upper", "f8"),
        ("passed_on", "f8"),  # to the hub
        ("excess", "f8"),
        ("start", "i8"),  # its part of `members`
        ("stop", "i8"),
        ("first_piece", "i8"),
        ("listed", "i8"),  # which of its rows have been given arcs: see `arcs`
        ("distance", "f8"),  # from the source of the current path
        ("via_row", "i8"),  # the row that this path brings in
    ]
)
_USED = np.dtype([("arcs", "i8"), ("pieces", "i8"), ("paths", "i8")])


class Network(NamedTuple):
    total: float  # of all sizes
    sizes: Float64  # (n,)
    unit_costs: Float64  # (n,): what a unit of a row's size pays for a unit of squared distance
    inverse_costs: Float32  # (n padded,)
    # What `pricing` found, before any row moved.
    start_prices: Float64  # (slots,)
    kept_prices: Float64  # (slots,): the prices, while a start without them is tried
    packed_prices: Float32  # (slots,): the same for the float32 scores
    labels: Int32  # (n,): a row's cluster, or −1 − its first piece once it has moved
    margins: Float64  # (n,): at least what any move of a row costs, prices included
    members: Int32  # (n,): the rows in order of cluster
    # The graph.
    nodes: Array  # (k + 1,) of _NODE
    edge_costs: Float64  # (k + 1, slots)
    unlisted_costs: Float64  # (k, slots)
    heaps: Int32  # (k, slots): each edge's cheapest arc
    arcs: Array  # a pool of _ARC
    pieces: Array  # a pool of _PIECE
    used: Array  # (1,) of _USED
    # Scratch space for Dijkstra's algorithm and for listing arcs.
    tentative: Float64  # (slots,): the distances of the nodes that are not settled yet
    closed: Float64  # (slots,): 0, or ∞ for a settled node
    previous: Int32  # (slots,)
    settled: Int64  # (k + 1,): the settled nodes in order
    thresholds: Float64  # (slots,): the most that a move may cost to be given an arc
    rows: Int32  # (n,): one cluster's rows
    values: Float64  # (n,): a cost for each of them
    smallest: Float64  # (64,): see `arcs._quantile`
    lane_unit_costs: Float32  # (TILE,)
    lane_costs: Float32  # (slots, TILE): for each edge and lane, the least cost left unlisted
    cheap_lanes: Int64  # (slots,): for each edge, a bit for each row that may deserve an arc


class Capacity(NamedTuple):
    """The least and the greatest size of each cluster."""

    lower: Float64  # (k,)
    upper: Float64  # (k,)
    total: float  # the size to which the limits refer; a sample's may differ
    # With row counts the cost is the weighted inertia. With sizes it is squared distance times
    # size, which gives large and small rows the same borders.
    counts: bool


def new_network(data: Data, capacity: Capacity) -> Network:
    n, k = data.n, len(capacity.lower)
    slots = count_slots(k)
    sizes = np.maximum(data.sizes, NEARLY_ZERO * data.sizes.mean())
    unit_costs, total = np.ones(n), float(sizes.sum())
    if capacity.counts and len(data.weights):
        unit_costs = np.maximum(data.weights / sizes * (total / data.weights.sum()), NEARLY_ZERO)
    inverse_costs = np.ones(round_up(n), np.float32)
    inverse_costs[:n] = 1 / unit_costs
    nodes = np.zeros(k + 1, _NODE)
    nodes["lower"][:k] = capacity.lower * (total / capacity.total)
    nodes["upper"][:k] = np.minimum(capacity.upper * (total / capacity.total), total)
    return Network(
        total=total,
        sizes=sizes,
        unit_costs=unit_costs,
        inverse_costs=inverse_costs,
        start_prices=aligned_zeros(slots),
        kept_prices=aligned_zeros(slots),
        packed_prices=aligned_zeros(slots, np.float32),
        labels=np.empty(n, np.int32),
        margins=np.empty(n),
        members=np.empty(n, np.int32),
        nodes=nodes,
        edge_costs=aligned_zeros((k + 1, slots)),
        unlisted_costs=aligned_zeros((k, slots)),
        heaps=aligned_zeros((k, slots), np.int32),
        arcs=np.empty(4 * n + min(_ARCS_PER_EDGE * k * k, _MAX_EDGE_ARCS), _ARC),
        pieces=np.empty(2 * n + 64 * k, _PIECE),
        used=np.zeros(1, _USED),
        tentative=aligned_zeros(slots),
        closed=aligned_zeros(slots),
        previous=aligned_zeros(slots, np.int32),
        settled=np.zeros(k + 1, np.int64),
        thresholds=aligned_zeros(slots),
        rows=np.empty(n, np.int32),
        values=np.empty(n),
        smallest=np.empty(64),
        lane_unit_costs=aligned_zeros(TILE, np.float32),
        lane_costs=aligned_zeros((slots, TILE), np.float32),
        cheap_lanes=np.zeros(slots, np.int64),
    )


@inlined
def _find_piece(network: Network, row: int, cluster: int) -> int:
    piece = -1 - network.labels[row]
    while piece != NONE and network.pieces[piece]["cluster"] != cluster:
        piece = network.pieces[piece]["next_of_row"]
    return int(piece)


@inlined
def amount_in(network: Network, row: int, cluster: int) -> float:
    """How much of a row's size is in a cluster."""
    if network.labels[row] >= 0:
        return network.sizes[row] if network.labels[row] == cluster else 0.0
    piece = _find_piece(network, row, cluster)
    return 0.0 if piece == NONE else network.pieces[piece]["amount"]


@inlined
def _add_piece(network: Network, row: int, cluster: int, amount: float) -> None:
    index, node = network.used[0]["pieces"], network.nodes[cluster]
    network.used[0]["pieces"] += 1
    piece = network.pieces[index]
    piece["amount"], piece["row"], piece["cluster"] = amount, row, cluster
    piece["next_of_row"] = NONE if network.labels[row] >= 0 else -1 - network.labels[row]
    piece["next_in_cluster"] = node["first_piece"]
    network.labels[row], node["first_piece"] = -1 - index, index


@inlined
def move_amount(network: Network, row: int, source: int, target: int, amount: float) -> bool:
    """Move some or all of a row; return whether none of it was in the target before."""
    if network.labels[row] >= 0:
        _add_piece(network, row, source, network.sizes[row])
    network.pieces[_find_piece(network, row, source)]["amount"] -= amount
    piece = _find_piece(network, row, target)
    if piece == NONE:
        _add_piece(network, row, target, amount)
        return True
    is_new = network.pieces[piece]["amount"] == 0
    network.pieces[piece]["amount"] += amount
    return bool(is_new)


@inlined
def main_cluster(network: Network, row: int) -> int:
    """The cluster that holds most of a row."""
    cluster, piece, most = np.intp(network.labels[row]), -1 - network.labels[row], 0.0
    while piece >= 0:
        if network.pieces[piece]["amount"] > most:
            cluster, most = network.pieces[piece]["cluster"], network.pieces[piece]["amount"]
        piece = network.pieces[piece]["next_of_row"]
    return int(cluster)


@inlined
def gather_rows(network: Network, cluster: int) -> tuple[int, int]:
    """Write a cluster's rows to `rows`, unmoved ones first; return their number and the total."""
    node, count = network.nodes[cluster], 0
    for index in range(node["start"], node["stop"]):
        row = network.members[np.uintp(index)]
        if network.labels[np.uintp(row)] == cluster:
            network.rows[np.uintp(count)] = row
            count += 1
    unmoved, piece = count, node["first_piece"]
    while piece != NONE:
        if network.pieces[piece]["amount"] > 0:
            network.rows[count] = network.pieces[piece]["row"]
            count += 1
        piece = network.pieces[piece]["next_in_cluster"]
    return unmoved, count
