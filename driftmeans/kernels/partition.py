"""One solution in the making: centroids, labels, running totals and the bounds that skip rows."""

import math
from typing import NamedTuple

import numpy as np

from driftmeans.kernels.compiler import driver, inlined, lean_kernel
from driftmeans.kernels.data import PADDING, Array, Data, round_up, strip_of, weight_of, zeros
from driftmeans.kernels.simd import (
    STRIP,
    TILE,
    copy,
    fill,
    fma,
    load,
    load_strip,
    splat,
    splat_strip,
    store,
    total,
)
from driftmeans.kernels.tiles import BLOCK, OUT_OF_REACH, pack

# A tally's row ends with these, after the pull Σw·(x − c). Totals are kept about the centroid,
# not about zero, so that they stay accurate for clusters far from it.
MASS, COUNT, COST, STALE = -8, -7, -6, -5
# Columns of `counters`.
MOVES, WORK = 0, 1
# Rows that are sifted by their bounds before the doubtful ones are scored.
BATCH = 1024
# From this many features on, rows keep floors as well as a gap.
WIDE = 64

_CHUNK_WORK = 1_500_000
_MAX_CHUNKS = 32


class Partition(NamedTuple):
    k: int
    centroids: Array  # (k, features in whole strips)
    columns: Array  # the same, transposed
    packed: Array  # the same for the float32 scores, with `norms`
    norms: Array
    labels: Array  # k for a row that has no cluster yet
    squared: Array  # each row's squared distance, as of the last `measure`
    tallies: Array  # (chunks, k, …); the first holds the totals, the others what is not merged yet
    # Bounds, in the data's frame.
    gaps: Array  # how much nearer, at least, a row's centroid is than any other
    floors: Array  # wide data only: lower bounds by group of centroids, then an upper bound
    reach: Array  # (chunks, k): at least 2·distance + gap, for each row of a cluster
    drift: Array  # how far each centroid has gone since the last sweep
    decay: Array  # what that costs each cluster's rows
    stirred: Array  # whether a cluster or a neighbour changed since Hartigan last looked
    # Scratch space, for each chunk.
    counters: Array
    queue: Array
    tile: Array
    winners: Array
    point: Array
    distances: Array
    masses: Array
    pairs: Array


@driver
def row_work(d: int, k: int) -> float:
    """Rough cycles to score a row against every centroid in float32."""
    return 14 + 0.6 * d + (k + 3) * (d + 4.5) / 30


@driver
def point_work(d: int, k: int) -> int:
    """Rough cycles for `distances_from`, and a look at each distance."""
    return 60 + -(-k // PADDING) * PADDING * (d + 8) // 8


def pass_work(n: int, d: int, k: int) -> float:
    return n * row_work(d, k)


def allocate(data: Data, k: int, *, shared: bool) -> Partition:
    """Room for a solution; `shared` cuts it into chunks for a crew."""
    n, d = data.n, data.d
    chunks = _count_chunks(n, d, k) if shared else 1
    groups = _count_groups(d, k) if shared else 0
    width, slots = round_up(d, STRIP), round_up(k + BLOCK)
    return Partition(
        k=k,
        centroids=zeros((k, width)),
        columns=zeros((d, slots)),
        packed=zeros((k + BLOCK, round_up(d)), np.float32),
        norms=np.full(slots, OUT_OF_REACH, np.float32),
        labels=np.zeros(round_up(n), np.int32),
        squared=np.empty(n),
        tallies=zeros((chunks, k, width + STRIP)),
        gaps=zeros(round_up(n), np.float32),
        floors=zeros((n if groups else 0, groups), np.float32),
        reach=np.zeros((chunks, slots)),
        drift=np.zeros(slots),
        decay=np.zeros(slots, np.float32),
        stirred=np.zeros(k, np.int32),
        counters=np.zeros((chunks, 16), np.int64),
        queue=np.zeros((chunks, BATCH + 3 * PADDING), np.int64),
        tile=zeros(
            (chunks, round_up(d) + 8 + (groups + k + BLOCK + 1 if groups else 0), TILE), np.float32
        ),
        winners=np.zeros((chunks, TILE), np.int32),
        point=zeros((chunks, round_up(d))),
        distances=zeros((chunks, 2 * slots)),
        masses=np.ones(slots),
        pairs=np.zeros((3, k)),
    )


def _count_chunks(n: int, d: int, k: int) -> int:
    """A power of two, with enough rows in each to outweigh its own copy of the tallies."""
    wanted = min(pass_work(n, d, k) / _CHUNK_WORK, max(2, n / (32 * k)), _MAX_CHUNKS)
    return 1 << int(math.log2(max(wanted, 1)))


def _count_groups(d: int, k: int) -> int:
    """Floors for each row: none on narrow data, and never over a third of the data's size."""
    if d < WIDE or k < 4 * BLOCK:
        return 0
    return min(round_up(-(-k // BLOCK) + 1), max(PADDING, d // 3 // PADDING * PADDING))


def centroids_of(data: Data, part: Partition) -> Array:
    return part.centroids[:, : data.d].copy()


@inlined
def label_of(part: Partition, row: int) -> int:
    return np.intp(part.labels[np.uintp(row)])  # type: ignore[return-value]


@inlined
def count_row(data: Data, part: Partition, chunk: int, row: int, cluster: int, sign: int) -> float:
    """Add a row to a cluster's tally, or take it out; return its squared distance."""
    weight = weight_of(data, row) * sign
    tally = part.tallies[np.uintp(chunk), np.uintp(cluster)]
    squares = splat_strip(0.0)
    for feature in range(0, data.d, STRIP):
        centroid = load_strip(part.centroids, cluster * part.centroids.shape[1] + feature)
        offset = strip_of(data, row, feature) - centroid
        store(tally, feature, fma(offset, weight, load_strip(tally, feature)))
        squares = fma(offset, offset, squares)
    squared: float = total(squares)
    if weight != 0:
        tally[MASS] += weight
        tally[COUNT] += sign
        tally[COST] += weight * squared
        tally[STALE] = 1
    return squared


@inlined
def relabel(data: Data, part: Partition, chunk: int, row: int, cluster: int) -> None:
    if label_of(part, row) < part.k:
        count_row(data, part, chunk, row, label_of(part, row), -1)
    count_row(data, part, chunk, row, cluster, 1)
    part.labels[row] = cluster
    part.counters[chunk, MOVES] += 1
    part.counters[chunk, WORK] += 10 + data.d


@inlined
def place(data: Data, part: Partition, cluster: int, point: Array) -> None:
    """Move a centroid, carrying its tally along. The next sweep mends the labels."""
    tally, centroid = part.tallies[0, cluster], part.centroids[cluster]
    mass = tally[MASS]
    along, squares = splat_strip(0.0), splat_strip(0.0)
    for feature in range(0, data.d, STRIP):
        pull, target = load_strip(tally, feature), load_strip(point, feature)
        shift = target - load_strip(centroid, feature)
        along, squares = fma(shift, pull, along), fma(shift, shift, squares)
        store(tally, feature, fma(shift, -mass, pull))
        store(centroid, feature, target)
    tally[COST] += mass * total(squares) - 2 * total(along)
    tally[STALE] = 1
    part.drift[cluster] += math.sqrt(total(squares)) * data.scale
    for feature in range(data.d):
        part.columns[feature, cluster] = point[feature]
    pack(data, point, part.packed, part.norms, cluster)


@inlined
def find_mean(data: Data, part: Partition, cluster: int, point: Array) -> None:
    """Write where a cluster's centroid belongs; where it is, if its rows do not say."""
    tally, centroid = part.tallies[0, cluster], part.centroids[cluster]
    share = 1 / tally[MASS] if tally[COUNT] > 0 and tally[MASS] > 0 else 0.0
    squares = splat_strip(0.0)
    for feature in range(0, data.d, STRIP):
        mean = fma(load_strip(tally, feature), share, load_strip(centroid, feature))
        store(point, feature, mean)
        squares = fma(mean, mean, squares)
    if data.spherical:
        length = math.sqrt(total(squares))
        for feature in range(data.d):
            point[feature] = point[feature] / length if length > 1e-12 else centroid[feature]


@inlined
def distances_from(point: Array, columns: Array, k: int, out: Array) -> None:
    """The float64 squared distance of a point from every centroid, by direct subtraction."""
    for first in range(0, k, TILE):
        squares = splat(0.0)
        for feature in range(len(columns)):
            offset = load(columns, feature * columns.shape[1] + first) - point[feature]
            squares = fma(offset, offset, squares)
        store(out, first, squares)


@lean_kernel
def restart(data: Data, part: Partition, centroids: Array) -> None:
    """Begin again from these centroids, with no row labelled."""
    point = part.point[0]
    for cluster in range(part.k):
        for feature in range(data.d):
            point[feature] = centroids[cluster, feature]
        place(data, part, cluster, point)
        part.drift[cluster] = 0
        part.stirred[cluster] = 1
    fill(part.tallies, 0.0)
    fill(part.reach, 0.0)
    fill(part.labels, part.k)
    fill(part.gaps, 0.0)


@lean_kernel
def copy_solution(source: Partition, target: Partition) -> None:
    copy(source.centroids, target.centroids)
    copy(source.columns, target.columns)
    copy(source.packed, target.packed)
    copy(source.norms, target.norms)
    copy(source.labels, target.labels)
    copy(source.tallies[0], target.tallies[0])
    copy(source.gaps, target.gaps)
    copy(source.floors, target.floors)
    copy(source.reach, target.reach)
    copy(source.drift, target.drift)
    copy(source.stirred, target.stirred)
    target.counters[0, WORK] += (
        500 + len(source.labels) // 3 + source.centroids.size + source.floors.size // 4
    )


@lean_kernel
def inertia_of(part: Partition) -> float:
    """From the running totals: exact after `measure`, and close to it in between."""
    inertia = 0.0
    for cluster in range(part.k):
        inertia += part.tallies[0, cluster, COST]
    return inertia


@lean_kernel
def has_empty(part: Partition) -> bool:
    for cluster in range(part.k):  # noqa: SIM110 (numba has no generator expressions)
        if part.tallies[0, cluster, COUNT] == 0:
            return True
    return False


@lean_kernel
def merge_chunks(part: Partition) -> int:
    """Fold every chunk's changes into the first, in order; return how many rows moved."""
    moves = part.counters[0, MOVES]
    part.counters[0, MOVES] = 0
    for chunk in range(1, len(part.tallies)):
        for cluster in range(part.k):
            part.reach[0, cluster] = max(part.reach[0, cluster], part.reach[chunk, cluster])
            part.reach[chunk, cluster] = 0
            change, tally = part.tallies[chunk, cluster], part.tallies[0, cluster]
            if change[STALE]:
                for column in range(0, len(tally), STRIP):
                    store(tally, column, load_strip(tally, column) + load_strip(change, column))
                    store(change, column, splat_strip(0.0))
        moves += part.counters[chunk, MOVES]
        part.counters[0, WORK] += part.counters[chunk, WORK]
        part.counters[chunk, MOVES] = part.counters[chunk, WORK] = 0
    return int(moves)
