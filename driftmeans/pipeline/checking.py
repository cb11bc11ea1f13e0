"""What can be said about a job before it runs: its faults, its options and its cost."""

from dataclasses import dataclass

from driftmeans.errors import InvalidOption, Notice
from driftmeans.features.text.cost import text_seconds
from driftmeans.limits import Limits
from driftmeans.model import Model
from driftmeans.options import Arrays, Options
from driftmeans.pipeline.cost import SWARM_CELL_BYTES, memory_bytes, step_seconds
from driftmeans.pipeline.planning import plan_job
from driftmeans.results.columns import ColumnReport
from driftmeans.search.k_range import KRange
from driftmeans.tables.schema import TableSummary


@dataclass(frozen=True)
class Checked:
    options: Options  # as they are echoed
    columns: list[ColumnReport]
    warnings: list[Notice]
    seconds: float  # roughly what embedding, choosing k, the search and the scores take on one core
    memory_bytes: int  # roughly the job's peak, on top of its table and of an idle worker


def check(
    summary: TableSummary,
    options: Options,
    arrays: Arrays,
    *,
    limits: Limits,
    reference: Model | None,
    warm_start: Model | None = None,
) -> Checked:
    """Raise a Problem for all that can be found wrong before the job runs."""
    plan = plan_job(summary, options, arrays, limits, reference=reference, warm_start=warm_start)
    k, width = plan.k.always_tried[-1] if isinstance(plan.k, KRange) else plan.k, plan.columns.width
    search = plan.search.resolved(rows=summary.rows, features=width, k=k)
    particles = (search if search.uses_swarm else options).particles or 0
    _check_swarm(particles, cells=k * width, limits=limits)
    steps = step_seconds(plan, summary)
    embedding = text_seconds(plan.columns.selection.inputs, summary)
    return Checked(
        options=(plan if isinstance(plan.k, KRange) else plan.with_k(k, search)).echo(),
        columns=plan.columns.columns,
        warnings=plan.columns.warnings + plan.warnings,
        seconds=sum(steps.values()) - steps["preparing"] + embedding,
        memory_bytes=memory_bytes(plan, summary, k=k, particles=particles),
    )


def _check_swarm(particles: int, *, cells: int, limits: Limits) -> None:
    allowed = min(limits.max_particles, limits.max_expanded_bytes // (SWARM_CELL_BYTES * cells))
    if particles > max(allowed, 1):
        raise InvalidOption(
            f"`particles` is {particles:,}, above the limit of {max(allowed, 1):,} for this k and "
            "this many features. Lower it."
        )
