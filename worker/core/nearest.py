"""Labels rows by their nearest centroid, as exactly as float64 can tell."""

import numpy as np

from worker.core.compiler import compiling, lean_kernel
from worker.core.control import Control
from worker.core.crew import Crew
from worker.core.data import Array, Data, copy_row, round_up, squared_distance, wrap
from worker.core.lloyd import measure, sweep
from worker.core.partition import allocate, distances_from, nearest_two, restart
from worker.core.simd import STRIP

# Up to this many row-centroid pairs, setting up the float32 filter costs more than it saves.
_FEW_PAIRS = 20_000


def assign(rows: Array, centroids: Array, control: Control | None = None) -> tuple[Array, Array]:
    """Each row's nearest centroid, with ties to the lowest index, and its squared distance."""
    k, d = centroids.shape
    if len(rows) <= 4 or len(rows) * k * (1 + d // STRIP) <= _FEW_PAIRS:
        return _assign_directly(wrap(rows, framed=False), centroids)
    data, crew = wrap(rows), Crew(control or Control(), timed=False)
    part = allocate(data, k, shared=True, floors=False)
    restart(data, part, np.array(centroids, np.float64, order="C"))
    sweep(data, part, crew)
    measure(data, part, crew)
    return part.labels[: data.n], part.squared


def _assign_directly(data: Data, centroids: Array) -> tuple[Array, Array]:
    k, d = centroids.shape
    padded, columns = np.zeros((k, round_up(d, STRIP))), np.zeros((d, round_up(k)))
    padded[:, :d], columns[:, :k] = centroids, centroids.T
    labels, squared = np.empty(data.n, np.int32), np.empty(data.n)
    _label_rows(data, padded, columns, np.empty(round_up(d) + round_up(k)), labels, squared)
    return labels, squared


@lean_kernel
def _label_rows(
    data: Data, centroids: Array, columns: Array, scratch: Array, labels: Array, squared: Array
) -> None:
    point, distances = scratch[: centroids.shape[1]], scratch[centroids.shape[1] :]
    for row in range(data.n):
        copy_row(data, row, point)
        distances_from(point, columns, len(centroids), distances)
        labels[row] = nearest_two(distances, len(centroids))[0]
        squared[row] = squared_distance(data, row, centroids, labels[row])


def warm_up() -> None:
    """Compile or load what `assign` needs."""
    rows = np.arange(_FEW_PAIRS, dtype=np.float64).reshape(-1, 1)
    with compiling(everything=False):
        assign(rows[:1], rows[:2])
        assign(rows, rows[:2])
