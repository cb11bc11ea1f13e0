"""One particle on a small budget, for callers that need many rough fits of a sample."""

from typing import NamedTuple

import numpy as np

from driftmeans.kernels import costs
from driftmeans.kernels.chunks import ChunkRunner
from driftmeans.kernels.data import Array, Data
from driftmeans.search.particle import Refiner
from driftmeans.search.relocation import RefineBudget
from driftmeans.search.seeding import kmeans_plus_plus

_MAX_ITER = 100


class QuickFit(NamedTuple):
    centroids: Array
    labels: Array
    squared: Array  # each row's squared distance from its centroid
    inertia: float


def quick_fit(
    data: Data,
    k: int,
    rng: np.random.Generator,
    runner: ChunkRunner,
    *,
    passes: float,
    relocations: int,
    start: Array | None = None,
    hartigan: bool = False,
) -> QuickFit:
    """K-Means from `start` or from K-Means++, then relocations, for the work of `passes` passes
    over the rows. It need not converge, and a cluster may be empty."""
    refiner = Refiner(data, k, runner)
    part = refiner.start_at(kmeans_plus_plus(data, k, rng, runner) if start is None else start)
    budget = RefineBudget(
        work=passes * costs.full_pass(data.n, data.d, k),
        trials=relocations if k > 1 else 0,
        max_iter=_MAX_ITER,
        to_convergence=False,
        hartigan=hartigan,
        xie_beni=False,
    )
    centroids, inertia = refiner.refine(part, budget, rng)
    return QuickFit(centroids, part.solution.labels[: data.n], part.solution.squared, inertia)
