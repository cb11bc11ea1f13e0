"""What a job will take in time and memory, from the shape of its data alone."""

from driftmeans.features.text.cost import text_seconds
from driftmeans.kernels.costs import CYCLES_PER_SECOND, full_pass
from driftmeans.pipeline.planning import JobPlan
from driftmeans.search import k_curve
from driftmeans.search.k_range import KRange
from driftmeans.search.plan import estimated_seconds
from driftmeans.tables.schema import TableSummary

# Fitted to timings on one core, like the rest of this module's figures.
_PREPARING_CELL_SECONDS, _SCORING_CELL_SECONDS, _SCORING_ROW_SECONDS = 1e-8, 3e-9, 4e-8
_CANDIDATE_SECONDS, _CLUSTER_SECONDS = 8e-4, 2e-4
# Size limits make a fit take up to this many times as long.
_LIMITED_COST = 3

# A swarm keeps about eight float64 numbers for each coordinate of each particle.
SWARM_CELL_BYTES = 64
# A row's label, distance and bounds. Wide rows have more bounds, and a copy of a byte a feature.
_ROW_BYTES, _CELL_BYTES = 28, 2
# What the report and the model hold for a cluster, as Python objects, and for each coordinate.
_CLUSTER_BYTES, _COORDINATE_BYTES = 10_000, 300
# What size limits add for each row, and for each pair of clusters.
_LIMITED_ROW_BYTES, _LIMITED_PAIR_BYTES = 100, 20
_SAMPLE_BYTES = 30 * 2**20


def step_seconds(plan: JobPlan, summary: TableSummary) -> dict[str, float]:
    """Rough seconds on one core for each step of the job, in order.

    A chosen k is taken to be the largest that is always tried."""
    rows, width, limit = summary.rows, plan.columns.width, plan.columns.options.time_limit
    embedding = text_seconds(plan.columns.selection.inputs, summary)
    steps = {"preparing": 5e-4 + embedding + rows * width * _PREPARING_CELL_SECONDS}
    if isinstance(plan.k, KRange):
        ks = range(plan.k.lowest, min(plan.k.always_tried.stop, rows + 1))
        steps["choosing_k"] = min(_choosing(rows, width, ks), limit / 2)
        k = ks[-1]
    else:
        k = plan.k
    search = plan.search.resolved(rows=rows, features=width, k=k)
    labelling = full_pass(rows, width, k) / CYCLES_PER_SECOND
    searching = estimated_seconds(search, rows=rows, features=width, k=k)
    is_limited = not plan.size_limits.is_empty
    if is_limited:
        searching *= _LIMITED_COST
    return steps | {
        "searching": min(searching, limit + labelling),
        "stability": min(_stability(rows, width, k) * (_LIMITED_COST if is_limited else 1), limit),
        "scoring": _scoring(rows, width, k, limit),
    }


def memory_bytes(plan: JobPlan, summary: TableSummary, *, k: int, particles: int) -> int:
    """Roughly the job's peak, on top of its table and of an idle worker."""
    width = plan.columns.width
    in_place = summary.layout.is_matrix and width == len(summary.columns)
    row = _ROW_BYTES + width * (_CELL_BYTES + (0 if in_place else 8))
    cluster = cluster_bytes(width, particles)
    if not plan.size_limits.is_empty:
        row, cluster = row + _LIMITED_ROW_BYTES, cluster + k * _LIMITED_PAIR_BYTES
    return _SAMPLE_BYTES + summary.rows * row + k * cluster


def cluster_bytes(width: int, particles: int) -> int:
    """What a job holds for each cluster, however many rows there are."""
    return _CLUSTER_BYTES + width * max(_COORDINATE_BYTES, particles * SWARM_CELL_BYTES)


def _choosing(rows: int, width: int, ks: range) -> float:
    middle = (ks[0] + 2 * ks[-1]) // 3  # the work grows faster than k
    sampled = min(rows, max(k_curve.SEARCH_ROWS, k_curve.ROWS_PER_CLUSTER * middle))
    fit = 2 * k_curve.SEARCH_PASSES * full_pass(sampled, width, middle)
    each = (fit + 2 * middle**2 * width) / CYCLES_PER_SECOND + _CANDIDATE_SECONDS
    return len(ks) * each + 6 * full_pass(rows, width, 24) / CYCLES_PER_SECOND


def _stability(rows: int, width: int, k: int) -> float:
    sampled = min(rows, max(1_000, 40 * k))
    return 5e-4 + 250 * full_pass(sampled, width, min(k, 32)) / CYCLES_PER_SECOND


def _scoring(rows: int, width: int, k: int, limit: float) -> float:
    sampled = min(rows, max(4_000, 10 * k))
    silhouette = sampled * (sampled / max(2, k / 4) + k) * (width + 8) / 4 + k * k * width
    by_row = rows * (_SCORING_ROW_SECONDS + width * _SCORING_CELL_SECONDS)
    return 1e-3 + min(silhouette / CYCLES_PER_SECOND, limit) + by_row + k * _CLUSTER_SECONDS
