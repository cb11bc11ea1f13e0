"""What each operation costs, in estimated CPU cycles ("work"), fitted by hand to measurements.

Invariant: budgets are spent in work and never in seconds, so a search ends at the same point on
every run. These numbers therefore decide results: change one, and a seed may find another optimum.
"""

from driftmeans.kernels.compiler import jitable
from driftmeans.kernels.data import PADDING

CYCLES_PER_SECOND = 3.5e9

# Threads and stopping.

# A kernel runs for about this long between checks for a cancel or the time limit.
SLICE = 100_000_000
# The least work that is worth a chunk of its own.
MIN_CHUNK = 1_500_000
# Where a full pass costs no more than this, refining a particle is one compiled call.
SMALL_PASS = 8e6
# Where it costs no more than this, handing a particle to another thread is not worth it.
TINY_PASS = 8e3
# The most that `hamerly.charge_shifts` may spend, since it runs on one thread and cannot stop.
MAX_RIVAL_SEARCH = 3e8

# Planning.

# Where a full pass costs more than this, an effort pays for ever fewer passes.
EXPENSIVE_PASS = 2.5e6
# The most that finding one row's cell in a coreset may cost.
MAX_CELL_SEARCH = 6000
# Up to this many strips of row-centroid pairs, the float32 filter costs more than it saves.
MAX_DIRECT_STRIPS = 20_000
# The Python around one particle's refinement, and the fixed part of one relocation trial.
REFINEMENT_OVERHEAD, TRIAL_OVERHEAD = 5e5, 2e4
# Typical full passes for a relocation trial, a classic particle's step and a whole K-Means run.
TRIAL_PASSES, CLASSIC_STEP_PASSES, KMEANS_RUN_PASSES = 10, 3, 30
# The passes that a particle needs to converge and then try a few relocations.
USEFUL_REFINEMENT_PASSES = 40

# Distances.


@jitable
def float32_row(d: int, k: int) -> float:
    """Scoring one row against every centroid in float32."""
    return 14 + 0.6 * d + (k + 3) * (d + 4.5) / 30


@jitable
def full_pass(n: int, d: int, k: int) -> float:
    """Scoring every row against every centroid in float32."""
    return n * float32_row(d, k)


@jitable
def int8_row(d: int, k: int) -> float:
    """Scoring one row against every centroid in bytes."""
    return 100 + 1.3 * d + k * (d + 30) / 115


@jitable
def quantize_centroids(cells: int) -> int:
    """Rounding the centroids to bytes, and the NumPy calls around that."""
    return 200_000 + 12 * cells


@jitable
def exact_row(d: int, k: int) -> int:
    """One row's float64 distances from k centroids, by `exact.nearest_two`."""
    return 30 + k * (d + 14) // 3


@jitable
def point_distances(d: int, k: int) -> int:
    """`solution.distances_from`, and a look at each distance."""
    return 60 + -(-k // PADDING) * PADDING * (d + 8) // 8


# Bounds.


@jitable
def check_margins(rows: int) -> int:
    return 300 + rows * 3 // 2


@jitable
def check_group_bounds(rows: int, groups: int) -> int:
    return rows * (20 + groups // 2)


# Totals and centroids.


@jitable
def add_row(d: int) -> int:
    """Adding one row to its cluster's totals."""
    return 14 + d // 2


@jitable
def relabel_row(d: int) -> int:
    return 10 + d


@jitable
def update_centroid(d: int) -> int:
    return 60 + 4 * d


@jitable
def copy_partition(rows: int, centroid_cells: int, group_bounds: int) -> int:
    return 500 + rows // 3 + centroid_cells + group_bounds // 4


# Hartigan's moves and relocation.

HARTIGAN_VISIT_ROW = 2


@jitable
def hartigan_test_row(d: int) -> int:
    """Testing whether a row's margin rules out every move."""
    return 30 + d // 2


@jitable
def hartigan_search_row(d: int, k: int) -> int:
    """Finding the cluster that takes a row most cheaply."""
    return 100 + point_distances(d, k)


@jitable
def find_neighbour(d: int, k: int) -> int:
    """Finding the nearest and the cheapest cluster for one cluster to merge with."""
    return point_distances(d, k) + 2 * k


@jitable
def proposal_odds(n: int, k: int) -> int:
    return 3 * n + 150 * k


# Size limits.

# The passes that a typical K-Means step costs within limits.
LIMITED_STEP_PASSES = 5
MOVE_ALONG_EDGE = 600


@jitable
def priced_row(d: int, k: int) -> float:
    """Labelling one row by price, and entering it into the network."""
    return 14 + 1.1 * float32_row(d, k)


@jitable
def select_rows(rows: int, k: int) -> int:
    """Finding those rows of a cluster that are nearest to a border."""
    return 700 + 8 * rows + k


@jitable
def list_row(d: int, k: int, arcs: int) -> int:
    return point_distances(d, k) + 25 * arcs


@jitable
def search_edge_row(d: int) -> int:
    return 15 + d


@jitable
def relax_edges(k: int) -> int:
    """Settling one node in Dijkstra's algorithm."""
    return 110 + k


@jitable
def correct_distance(k: int, settled: int) -> int:
    return 80 + k // 4 + 5 * settled
