"""What a solution is judged by: its inertia, or its Xie-Beni index.

Invariant: only the centroids and the totals are read, never the rows. `neighbours`, of (k,), is
valid from `find_neighbours` until a centroid or a row next moves.
"""

import math

from driftmeans.kernels import costs
from driftmeans.kernels.chunks import FIRST, ChunkRunner
from driftmeans.kernels.compiler import jitable, lean_kernel
from driftmeans.kernels.data import Data
from driftmeans.kernels.partition import Partition, add_work, merge_chunks
from driftmeans.kernels.solution import (
    WEIGHT,
    distances_from,
    effective_weight,
    has_empty_cluster,
    inertia_of,
)


@lean_kernel
def _find_neighbours(data: Data, part: Partition, chunk: int, start: int, stop: int) -> None:
    """By Ward's formula, merging clusters of weights a and b at distance r costs r²·ab/(a + b)."""
    solution, neighbours = part.solution, part.scratch.neighbours
    distances = part.scratch.distances[chunk]
    for cluster in range(part.k):  # Every chunk writes the same values.
        neighbours[cluster]["weight"] = max(effective_weight(solution, cluster), 1e-300)
    for cluster in range(start, stop):
        distances_from(solution.centroids[cluster], solution, distances)
        distances[cluster] = math.inf
        own = neighbours[cluster]
        weight, partner, cheapest, nearest = own["weight"], cluster, math.inf, math.inf
        for other in range(part.k):
            nearest, other_weight = min(nearest, distances[other]), neighbours[other]["weight"]
            if distances[other] * other_weight < cheapest * (weight + other_weight):
                partner = other
                cheapest = distances[other] * other_weight / (weight + other_weight)
        own["separation"], own["partner"], own["merge_cost"] = nearest, partner, cheapest * weight
    add_work(part.scratch, chunk, (stop - start) * costs.find_neighbour(data.d, part.k))


@jitable
def find_neighbours(data: Data, part: Partition, runner: ChunkRunner | None) -> None:
    """For each cluster, find the nearest other centroid and the cheapest merge."""
    if runner is None:
        _find_neighbours(data, part, FIRST, FIRST, part.k)
    else:
        work_each = costs.find_neighbour(data.d, part.k)
        runner.run(_find_neighbours, (data, part), part.k, work_each, part.chunks)
        merge_chunks(part)


@lean_kernel
def _xie_beni(part: Partition) -> float:
    weight, nearest = 0.0, math.inf
    for cluster in range(part.k):
        weight += part.solution.totals[0, cluster, WEIGHT]
        nearest = min(nearest, part.scratch.neighbours[cluster]["separation"])
    if nearest == 0 or has_empty_cluster(part.solution):
        return math.inf
    return inertia_of(part.solution) / weight / nearest


@jitable
def objective_of(data: Data, part: Partition, runner: ChunkRunner | None, xie_beni: bool) -> float:
    if not xie_beni:
        return inertia_of(part.solution)
    find_neighbours(data, part, runner)
    return _xie_beni(part)
