"""The clusters' prices before and after the last K-Means run under size limits."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from driftmeans.kernels.arcs import list_rows
from driftmeans.kernels.chunks import ChunkRunner
from driftmeans.kernels.data import Array, Data
from driftmeans.kernels.flow import price_rows
from driftmeans.kernels.network import Network
from driftmeans.kernels.partition import Partition
from driftmeans.search.particle import Refiner
from driftmeans.search.sampling import draw_by_weight

_SAMPLING_RATIO, _MIN_SAMPLE_ROWS, _MIN_SAMPLE_ROWS_PER_CLUSTER = 6, 4000, 30
_STEPS = 5
_PROBE_ROWS = 1000
# A slack below this share of the costs is only rounding.
_TIE = 1e-11


def start_from_samples(
    refiner: Refiner, centroids: Array, rng: np.random.Generator, *, step_above: float
) -> Partition:
    """An unlabelled partition with prices from ever larger samples, so that few rows need moving.

    On samples of more than `step_above` rows the centroids take some K-Means steps too.
    """
    data, k, size = refiner.data, refiner.k, refiner.data.n // _SAMPLING_RATIO
    if size < max(_MIN_SAMPLE_ROWS, _MIN_SAMPLE_ROWS_PER_CLUSTER * k):
        return refiner.start_at(centroids)
    sample = draw_by_weight(data, size, rng)
    on_sample = Refiner(sample, k, refiner.runner, refiner.constraints, chunked=True)
    rough = start_from_samples(on_sample, centroids, rng, step_above=step_above)
    centroids, _ = on_sample.evaluate(rough, _STEPS if size > step_above else 0, xie_beni=False)
    part = refiner.start_at(centroids)
    part.solution.prices[:] = rough.solution.prices
    return part


def centred_prices(data: Data, part: Partition, network: Network, runner: ChunkRunner) -> Array:
    """Prices that give the same labels, with the borders between the rows and not through them.

    The flow leaves a row exactly on each border that it used, where predict could go either way.
    Only rows that tie whatever the prices, such as duplicates in two clusters, stay on one.
    """
    k, prices = part.k, part.solution.prices[: part.k].copy()
    price_rows(data, part, network, runner)
    for cluster in range(k):
        list_rows(data, part, network, cluster)
    # An edge's slack is how much its source's price can rise before a row would rather move.
    slacks = network.edge_costs[:k, :k]
    slacks += prices
    slacks -= prices[:, None]
    np.fill_diagonal(slacks, np.inf)
    typical = np.median(part.solution.squared[:: data.n // _PROBE_ROWS + 1])
    tight = np.array(
        [
            slack <= _TIE * (typical + abs(price) + np.abs(prices))
            for slack, price in zip(slacks, prices, strict=True)
        ]
    )
    depths = _depths(tight)
    # Raising each price in proportion to its depth opens the tight edges, and closes no other.
    room = slacks.min(where=~tight, initial=max(typical, np.abs(prices).max()))
    return prices + depths * (room / (2 * depths.max() + 2))  # type: ignore[no-any-return]


def _depths(edges: Array) -> Array:
    """The longest path that ends at each node, where the edges of a cycle count for nothing."""
    graph = sparse.coo_array(edges)
    count, component = connected_components(graph, connection="strong")
    sources, targets = component[graph.row], component[graph.col]
    sources, targets = sources[sources != targets], targets[sources != targets]
    depths = np.zeros(count)
    while (depths[targets] <= depths[sources]).any():
        np.maximum.at(depths, targets, depths[sources] + 1)
    return depths[component]
