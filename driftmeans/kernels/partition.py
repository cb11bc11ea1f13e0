"""The state of one K-Means run: a solution, its bounds and its scratch space.

Invariant: rows change cluster only through `relabel`, and centroids move only through
`move_centroid`. Those two keep the totals and the bounds true. The shapes are in `solution`,
`bounds` and `scratch`.
"""

import math
from typing import NamedTuple

from driftmeans.kernels import costs
from driftmeans.kernels.bounds import (
    NEXT_ROUND,
    Bounds,
    copy_bounds,
    count_group_columns,
    new_bounds,
)
from driftmeans.kernels.compiler import inlined, jitable, lean_kernel
from driftmeans.kernels.data import Array, Data
from driftmeans.kernels.scratch import Scratch, new_scratch
from driftmeans.kernels.simd import STRIP, fill, load_strip, splat_strip, store
from driftmeans.kernels.solution import (
    CHANGED,
    Solution,
    add_row,
    copy_solution,
    label_of,
    new_solution,
    set_centroid,
)

_MAX_CHUNKS = 32
# Each chunk has totals for every cluster, which only pays with this many rows for each.
_CHUNK_ROWS_PER_CLUSTER = 32


class Partition(NamedTuple):
    k: int
    solution: Solution
    bounds: Bounds
    scratch: Scratch

    @property
    def chunks(self) -> int:
        return len(self.scratch.counters)

    @property
    def total_work(self) -> int:
        """All the work ever done on it. This may be read while threads are adding to it."""
        counters = self.scratch.counters
        return int(counters["work"].sum() + counters["earlier_work"].sum())


def new_partition(data: Data, k: int, *, chunked: bool, fixed: int = 0) -> Partition:
    """Allocate a partition. A `chunked` one is for use with a `ChunkRunner`."""
    chunks = _count_chunks(data.n, data.d, k) if chunked else 1
    group_columns = count_group_columns(data.d, k) if chunked else 0
    return Partition(
        k=k,
        solution=new_solution(data, k, chunks=chunks, fixed=fixed),
        bounds=new_bounds(data, k, chunks=chunks, group_columns=group_columns),
        scratch=new_scratch(data, k, chunks=chunks, group_columns=group_columns),
    )


def _count_chunks(n: int, d: int, k: int) -> int:
    """A power of two, so that the chunks divide evenly among the usual numbers of threads."""
    by_work = costs.full_pass(n, d, k) / costs.MIN_CHUNK
    by_rows = max(2, n / (_CHUNK_ROWS_PER_CLUSTER * k))
    return 1 << int(math.log2(max(min(by_work, by_rows, _MAX_CHUNKS), 1)))


@jitable
def add_work(scratch: Scratch, chunk: int, work: int) -> None:
    scratch.counters[chunk]["work"] += work


@jitable
def work_done(scratch: Scratch) -> int:
    """The work since `reset_work`, as of the last `merge_chunks`."""
    return int(scratch.counters[0]["work"])


@jitable
def reset_work(scratch: Scratch) -> None:
    counters = scratch.counters[0]
    counters["earlier_work"] += counters["work"]
    counters["work"] = 0


@inlined
def relabel(data: Data, part: Partition, chunk: int, row: int, cluster: int) -> None:
    solution, counters = part.solution, part.scratch.counters[chunk]
    if label_of(solution, row) < part.k:
        add_row(data, solution, chunk, row, label_of(solution, row), -1)
    add_row(data, solution, chunk, row, cluster, 1)
    solution.labels[row] = cluster
    counters["moves"] += 1
    counters["work"] += costs.relabel_row(data.d)


@inlined
def move_centroid(data: Data, part: Partition, cluster: int, point: Array) -> None:
    """The labels stay as they are until the next assignment step."""
    part.bounds.shifts[cluster] += set_centroid(data, part.solution, cluster, point)


@lean_kernel
def restart(data: Data, part: Partition, centroids: Array) -> None:
    """Begin again from these (k, d) centroids, with no row labelled."""
    point = part.scratch.point[0]
    for cluster in range(part.k):
        for feature in range(data.d):
            point[feature] = centroids[cluster, feature]
        set_centroid(data, part.solution, cluster, point)
    fill(part.solution.totals, 0.0)
    fill(part.solution.prices, 0.0)
    fill(part.solution.labels, part.k)
    fill(part.bounds.margins, 0.0)
    fill(part.bounds.radii, 0.0)
    fill(part.bounds.shifts, 0.0)
    fill(part.bounds.needs_hartigan, NEXT_ROUND)


@lean_kernel
def copy_partition(source: Partition, target: Partition) -> None:
    solution = source.solution
    copy_solution(solution, target.solution)
    copy_bounds(source.bounds, target.bounds)
    work = costs.copy_partition(
        len(solution.labels), solution.centroids.size, source.bounds.by_group.size
    )
    add_work(target.scratch, 0, work)


@lean_kernel
def merge_chunks(part: Partition) -> int:
    """Add every chunk's changes to the first, in order; return how many rows changed cluster."""
    radii, merged = part.bounds.radii, part.scratch.counters[0]
    moves = merged["moves"]
    merged["moves"] = 0
    for chunk in range(1, len(radii)):
        for cluster in range(part.k):
            radii[0, cluster] = max(radii[0, cluster], radii[chunk, cluster])
            radii[chunk, cluster] = 0
            change, totals = part.solution.totals[chunk, cluster], part.solution.totals[0, cluster]
            if change[CHANGED]:
                for column in range(0, len(totals), STRIP):
                    store(totals, column, load_strip(totals, column) + load_strip(change, column))
                    store(change, column, splat_strip(0.0))
        counters = part.scratch.counters[chunk]
        moves += counters["moves"]
        merged["work"] += counters["work"]
        counters["moves"] = counters["work"] = 0
    return int(moves)
