"""One run of a job, stage by stage."""

import time
from collections.abc import Callable

import numpy as np

from driftmeans.errors import InvalidData, Notice
from driftmeans.features.preparing import Prepared, prepare
from driftmeans.kernels.control import Control
from driftmeans.limits import Limits
from driftmeans.metrics.groups import group_rows
from driftmeans.metrics.scores import score
from driftmeans.metrics.silhouette import silhouette_sample, silhouettes
from driftmeans.model import Model
from driftmeans.options import Arrays, Options
from driftmeans.pipeline.outcome import Outcome, conclude
from driftmeans.pipeline.planning import JobPlan, plan_job
from driftmeans.search import fitting
from driftmeans.search.clustering import Clustering, find_clusters
from driftmeans.search.k_range import KRange
from driftmeans.tables.table import Table


def cluster(
    table: Table,
    options: Options,
    arrays: Arrays,
    *,
    limits: Limits,
    reference: Model | None,
    control: Control,
    on_stage: Callable[[str], None],
) -> Outcome:
    """Run a job. A large table's numbers are scaled in place, so it cannot be used again."""
    on_stage("preparing")
    plan = plan_job(table.summary, options, arrays, limits, reference)
    prepared = prepare(table, plan.columns, arrays, limits, overwrite=True, check=control.check)
    control.check()
    started = time.perf_counter()
    found = _search(prepared, plan, control, on_stage)
    fit_seconds = time.perf_counter() - started
    on_stage("scoring")
    return conclude(
        found,
        table,
        prepared,
        options=plan.with_k(found.k, found.plan).echo(),
        warnings=prepared.warnings + plan.warnings + _search_warnings(found, options),
        fit_seconds=fit_seconds,
        reference=reference,
        control=control,
    )


def _search(
    prepared: Prepared, plan: JobPlan, control: Control, on_stage: Callable[[str], None]
) -> Clustering:
    try:
        return find_clusters(
            prepared.rows,
            plan.k,
            plan.search,
            weights=prepared.weights,
            start=prepared.start,
            control=control,
            on_stage=on_stage,
        )
    except fitting.TooFewDistinctRows as few:
        name, k = ("k_min", plan.k.lowest) if isinstance(plan.k, KRange) else ("k", plan.k)
        raise InvalidData(
            f"The data has only {few.distinct} distinct rows to fit, fewer than {name}={k}. "
            f"Lower `{name}`, or send more varied data."
        ) from few


def _search_warnings(found: Clustering, options: Options) -> list[Notice]:
    warnings = list(found.choice.warnings) if found.choice else []
    if found.fit.stop_reason == "time_limit":
        message = (
            f"The search was stopped to keep to {options.time_limit:g} s, and every row was "
            "labelled from its best result so far. Raise `time_limit` to let it finish."
        )
        warnings.append(Notice(code="time-limit", message=message))
    return warnings


def warm_up() -> None:
    """Compile, or load, every kernel that a job can reach."""
    # These go first, while another process may hold the lock on compiling the core.
    control, labels = Control(), np.array([0, 0, 1], np.int32)
    for rows in (np.eye(3, 1, dtype=np.float32), np.eye(3, 1)):
        groups = group_rows(
            rows, labels, np.ones(3), np.zeros((2, 1)), weights=None, control=control
        )
        score(groups, silhouettes(groups, silhouette_sample(groups), control), control)
    fitting.warm_up()
