"""What can be said about a job before it runs: its faults, its options and its cost."""

from dataclasses import dataclass

from driftmeans.errors import InvalidOption, Notice
from driftmeans.limits import Limits
from driftmeans.model import Model
from driftmeans.options import Arrays, Options
from driftmeans.pipeline.planning import plan_job
from driftmeans.results.columns import ColumnReport
from driftmeans.search.k_range import KRange
from driftmeans.search.plan import estimated_seconds
from driftmeans.tables.schema import TableSummary

# What choosing k and fitting it costs, in fits at k_max.
SWEEP_COST = 3
# A swarm keeps about eight float64 numbers for each coordinate of each particle.
SWARM_CELL_BYTES = 64


@dataclass(frozen=True)
class Checked:
    options: Options  # as they are echoed
    columns: list[ColumnReport]
    warnings: list[Notice]
    seconds: float  # a rough cost on one core


def check(
    summary: TableSummary,
    options: Options,
    arrays: Arrays,
    *,
    limits: Limits,
    reference: Model | None,
) -> Checked:
    """Raise a Problem for all that can be found wrong before the job runs."""
    plan = plan_job(summary, options, arrays, limits, reference)
    k, width = plan.largest_k, plan.columns.width
    search = plan.search.resolved(rows=summary.rows, features=width, k=k)
    particles = (search if search.uses_swarm else options).particles or 0
    _check_swarm(particles, cells=k * width, limits=limits)
    seconds = estimated_seconds(search, rows=summary.rows, features=width, k=k)
    if isinstance(plan.k, KRange):
        seconds *= SWEEP_COST
    else:
        plan = plan.with_k(k, search)
    return Checked(
        plan.echo(), plan.columns.columns, plan.columns.warnings + plan.warnings, seconds
    )


def _check_swarm(particles: int, *, cells: int, limits: Limits) -> None:
    allowed = min(limits.max_particles, limits.max_expanded_bytes // (SWARM_CELL_BYTES * cells))
    if particles > max(allowed, 1):
        raise InvalidOption(
            f"`particles` is {particles:,}, above the limit of {max(allowed, 1):,} for this k and "
            "this many features. Lower it."
        )
