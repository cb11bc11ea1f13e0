"""Lloyd's algorithm: assign the rows, move each centroid to its rows' mean, and repeat.

Invariant: every function here ends with each row labelled with its nearest centroid, or given a
`network` with the best labels within its size limits, and with the chunks' totals merged.
The arrays are those of `Partition`.
"""

import itertools

import numpy as np

from driftmeans.kernels import costs, hamerly, yinyang
from driftmeans.kernels.chunks import FIRST, ChunkRunner
from driftmeans.kernels.compiler import jitable
from driftmeans.kernels.data import Array, Data
from driftmeans.kernels.flow import assign_within_limits
from driftmeans.kernels.network import Network
from driftmeans.kernels.partition import (
    Partition,
    merge_chunks,
    new_partition,
    reset_work,
    restart,
    work_done,
)
from driftmeans.kernels.solution import has_empty_cluster
from driftmeans.kernels.update import (
    is_converged,
    move_empty_centroids,
    recompute_totals,
    update_centroids,
)

# Each recomputation of the totals corrects a mean by up to sixteen digits. After this many, only
# its last bit still changes.
_MAX_RECOMPUTATIONS = 4
_MAX_FILLS = 10


@jitable
def assign_rows(
    data: Data, part: Partition, network: Network | None, runner: ChunkRunner | None
) -> int:
    """The assignment step; return how many rows changed cluster."""
    if network is not None:
        return assign_within_limits(data, part, network, runner)
    if runner is None:
        hamerly.charge_shifts(data, part)
        hamerly.assign_chunk(data, part, FIRST, FIRST, data.n)
    elif len(part.bounds.by_group):
        yinyang.assign_by_groups(data, part, runner)
    else:
        hamerly.charge_shifts(data, part)
        work_each = costs.float32_row(data.d, part.k)
        runner.run(hamerly.assign_chunk, (data, part), data.n, work_each, part.chunks)
    return merge_chunks(part)


def label_around(data: Data, centroids: Array, runner: ChunkRunner) -> Partition:
    """A new partition in which every row has the nearest of these centroids."""
    part = new_partition(data, len(centroids), chunked=True)
    restart(data, part, np.array(centroids, np.float64, order="C"))
    assign_rows(data, part, None, runner)
    return part


@jitable
def lloyd_step(
    data: Data, part: Partition, network: Network | None, runner: ChunkRunner | None
) -> int:
    """One K-Means iteration on labelled rows; return how many changed cluster."""
    if has_empty_cluster(part.solution):
        recompute_totals(data, part, runner)
        move_empty_centroids(data, part)
    update_centroids(data, part)
    return assign_rows(data, part, network, runner)


def converge(
    data: Data,
    part: Partition,
    network: Network | None,
    runner: ChunkRunner,
    max_iter: int,
    work: float,
) -> bool:
    """Iterate on labelled rows until each centroid is its rows' mean, by recomputed totals too.

    Return whether that happened within `max_iter` and `work`. Either way the totals end recomputed.
    """
    reset_work(part.scratch)
    for _ in range(_MAX_RECOMPUTATIONS):
        moved = True
        while moved and max_iter > 0 and work_done(part.scratch) < work:
            moved, max_iter = lloyd_step(data, part, network, runner) > 0, max_iter - 1
        recompute_totals(data, part, runner)
        if is_converged(data, part):
            return True
        if moved:
            return False
    return not has_empty_cluster(part.solution)


def fill_empty_clusters(
    data: Data, part: Partition, network: Network | None, runner: ChunkRunner
) -> bool:
    """Give each empty cluster a row, after `recompute_totals`; return whether that was possible."""
    # Under size limits, filling one cluster may empty another for ever.
    for _ in itertools.count() if network is None else range(_MAX_FILLS):
        if not has_empty_cluster(part.solution) or not move_empty_centroids(data, part):
            break
        assign_rows(data, part, network, runner)
        recompute_totals(data, part, runner)
    return not has_empty_cluster(part.solution)
