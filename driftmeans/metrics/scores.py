"""How good a clustering is, judged from the data alone."""

import math

import numpy as np
from scipy.spatial.distance import cdist

from driftmeans.kernels.chunks import ChunkRunner, OutOfTime
from driftmeans.kernels.control import Control
from driftmeans.kernels.threads import run_parallel
from driftmeans.metrics.groups import ClusterGroups, Floats
from driftmeans.results.summary import Metrics

# Centres are compared a block at a time: all pairs of a large k would not fit in memory.
BLOCK = 64


def score(groups: ClusterGroups, silhouettes: Floats | None, control: Control) -> Metrics:
    total, squares = float(groups.mass.sum()), float(groups.squares.sum())
    closest, davies_bouldin = _separation(groups, control)
    return Metrics(
        inertia=squares * groups.unit,
        xie_beni=_ratio(squares / total, closest),
        silhouette=None if silhouettes is None else (silhouettes * groups.shares).sum(),
        davies_bouldin=davies_bouldin,
        calinski_harabasz=_calinski_harabasz(groups),
    )


def _ratio(top: float, bottom: float) -> float | None:
    return top / bottom if 0 < bottom < math.inf and math.isfinite(top / bottom) else None


def _calinski_harabasz(groups: ClusterGroups) -> float | None:
    k, total = int(np.count_nonzero(groups.mass)), float(groups.mass.sum())
    if k < 2 or total <= k:
        return None
    between = (groups.shares * ((groups.means - groups.grand_mean) ** 2).sum(axis=1)).sum()
    within = float(groups.scatter.sum()) / total
    return _ratio(float(between) / (k - 1), within / (total - k))


def _separation(groups: ClusterGroups, control: Control) -> tuple[float, float | None]:
    """The smallest squared distance between two centroids, and the Davies-Bouldin index.

    Both compare all pairs of clusters, so with many clusters the time may run out first."""
    filled = groups.mass > 0
    centroids, means = groups.centroids[filled], groups.means[filled]
    spreads = groups.spreads[filled]
    if len(means) < 2:
        return math.inf, None
    closest, worst = np.empty(len(means)), np.empty(len(means))

    def compare(i: int) -> None:
        ChunkRunner(control, timed=len(means) > BLOCK).check()
        block = slice(i * BLOCK, (i + 1) * BLOCK)
        squared = _to_others(centroids, block)
        closest[block] = squared.min(axis=1)
        if groups.means is not groups.centroids:
            squared = _to_others(means, block)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            worst[block] = ((spreads[block, None] + spreads) / np.sqrt(squared)).max(axis=1)

    try:
        run_parallel(compare, -(-len(means) // BLOCK), control.threads)
    except OutOfTime:
        return math.inf, None
    return float(closest.min()), _ratio(float(worst.sum()), len(worst))


def _to_others(centres: Floats, block: slice) -> Floats:
    squared = np.asarray(cdist(centres[block], centres, "sqeuclidean"), np.float64)
    np.fill_diagonal(squared[:, block], np.inf)
    return squared
