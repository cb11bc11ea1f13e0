"""Labels (n, d) rows by the nearest of (k, d) centroids, as predict does.

Invariant: the answer is as exact as float64 can tell, and a row gets the same one alone as it does
among other rows or in a fit.
"""

import numpy as np

from driftmeans.kernels import costs
from driftmeans.kernels.chunks import ChunkRunner
from driftmeans.kernels.compiler import lean_kernel
from driftmeans.kernels.control import Control
from driftmeans.kernels.data import Array, Data, round_up, wrap
from driftmeans.kernels.exact import nearest_two
from driftmeans.kernels.lloyd import label_around
from driftmeans.kernels.simd import STRIP
from driftmeans.kernels.update import recompute_totals


def assign(rows: Array, centroids: Array, control: Control | None = None) -> tuple[Array, Array]:
    """Each row's nearest centroid, with ties to the lowest index, and its squared distance."""
    k, d = centroids.shape
    if len(rows) <= 4 or len(rows) * k * (1 + d // STRIP) <= costs.MAX_DIRECT_STRIPS:
        return _assign_directly(wrap(rows, normalise=False), centroids)
    data, runner = wrap(rows), ChunkRunner(control or Control(), timed=False)
    part = label_around(data, centroids, runner)
    recompute_totals(data, part, runner)
    return part.solution.labels[: data.n], part.solution.squared


def _assign_directly(data: Data, centroids: Array) -> tuple[Array, Array]:
    padded = np.zeros((len(centroids), round_up(data.d, STRIP)))
    padded[:, : data.d] = centroids
    labels, squared = np.empty(data.n, np.int32), np.empty(data.n)
    _label_rows(data, padded, labels, squared)
    return labels, squared


@lean_kernel
def _label_rows(data: Data, centroids: Array, labels: Array, squared: Array) -> None:
    for row in range(data.n):
        labels[row], squared[row], _ = nearest_two(data, row, centroids, 0, len(centroids))


def warm_up() -> None:
    """Compile or load what `assign` needs."""
    rows = np.random.default_rng(0).random((1000, 64))
    for sample in (rows[:1], rows[:, :2], rows):  # These take the direct, narrow and wide paths.
        assign(sample, rows[:30, : sample.shape[1]])
