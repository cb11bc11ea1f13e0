"""One particle on a small budget, for callers that need many rough fits of a sample."""

from typing import NamedTuple

import numpy as np

from driftmeans.kernels.chunks import ChunkRunner
from driftmeans.kernels.data import Array, Data
from driftmeans.kernels.partition import pass_work
from driftmeans.search.particle import Refiner
from driftmeans.search.relocation import Turn
from driftmeans.search.seeding import seed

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
) -> QuickFit:
    """K-Means from `start` or from K-Means++, then relocations, for the work of `passes` passes
    over the rows. It need not converge, and a cluster may be empty."""
    refiner = Refiner(data, k, runner)
    part = refiner.enter(seed(data, k, rng, runner) if start is None else start)
    turn = Turn(
        work=passes * pass_work(data.n, data.d, k),
        trials=relocations if k > 1 else 0,
        max_iter=_MAX_ITER,
        patient=False,
        hartigan=False,
        xie_beni=False,
    )
    centroids, inertia = refiner.improve(part, turn, rng)
    return QuickFit(centroids, part.labels[: data.n], part.squared, inertia)
