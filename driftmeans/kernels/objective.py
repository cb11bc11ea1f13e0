"""What a solution is judged by: its inertia, or its Xie-Beni index."""

import math

from driftmeans.kernels.chunks import FIRST, ChunkRunner
from driftmeans.kernels.compiler import driver, lean_kernel
from driftmeans.kernels.data import Data
from driftmeans.kernels.partition import (
    MASS,
    WORK,
    Partition,
    distances_from,
    has_empty,
    inertia_of,
    merge_chunks,
    point_work,
)

# Rows of a partition's `pairs`: for each cluster, the squared distance to the nearest other
# centroid, the cluster that it would merge with most cheaply, and what that would cost.
SEPARATION, PARTNER, MERGE_COST = 0, 1, 2


@lean_kernel
def _pair_clusters(data: Data, part: Partition, chunk: int, start: int, stop: int) -> None:
    """Merges are priced by Ward's formula, which needs no rows."""
    distances, masses = part.distances[chunk], part.distances[chunk, len(part.drift) :]
    for cluster in range(part.k):
        masses[cluster] = max(part.tallies[0, cluster, MASS], 1e-300)
    for cluster in range(start, stop):
        distances_from(part.centroids[cluster], part.columns, part.k, distances)
        distances[cluster] = math.inf
        partner, cheapest, nearest = cluster, math.inf, math.inf
        for other in range(part.k):
            nearest = min(nearest, distances[other])
            if distances[other] * masses[other] < cheapest * (masses[cluster] + masses[other]):
                partner = other
                cheapest = distances[other] * masses[other] / (masses[cluster] + masses[other])
        part.pairs[SEPARATION, cluster], part.pairs[PARTNER, cluster] = nearest, partner
        part.pairs[MERGE_COST, cluster] = cheapest * masses[cluster]
    part.counters[chunk, WORK] += (stop - start) * (point_work(data.d, part.k) + 2 * part.k)


@driver
def pair_up(data: Data, part: Partition, runner: ChunkRunner | None) -> None:
    if runner is None:
        _pair_clusters(data, part, FIRST, FIRST, part.k)
    else:
        runner.run(
            _pair_clusters, (data, part), part.k, point_work(data.d, part.k), len(part.tallies)
        )
        merge_chunks(part)


@lean_kernel
def _xie_beni(part: Partition) -> float:
    mass, nearest = 0.0, math.inf
    for cluster in range(part.k):
        mass += part.tallies[0, cluster, MASS]
        nearest = min(nearest, part.pairs[SEPARATION, cluster])
    return inertia_of(part) / mass / nearest if nearest > 0 and not has_empty(part) else math.inf


@driver
def objective_of(data: Data, part: Partition, runner: ChunkRunner | None, xie_beni: bool) -> float:
    if not xie_beni:
        return inertia_of(part)
    pair_up(data, part, runner)
    return _xie_beni(part)
