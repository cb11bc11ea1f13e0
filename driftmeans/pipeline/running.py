"""One run of a job, stage by stage."""

import math
import time
from collections.abc import Callable

import numpy as np

from driftmeans.errors import InvalidData
from driftmeans.explain import segments
from driftmeans.explain.stability import stabilities
from driftmeans.features.preparing import Scaled, prepare
from driftmeans.kernels.control import Control
from driftmeans.limits import Limits
from driftmeans.metrics.groups import group_rows
from driftmeans.metrics.silhouette import silhouette_sample, silhouettes
from driftmeans.metrics.valleys import valleys
from driftmeans.model import Model
from driftmeans.options import Arrays, Options
from driftmeans.pipeline.assessment import assess
from driftmeans.pipeline.cost import step_seconds
from driftmeans.pipeline.earlier import warm_start_from, whole_centroids
from driftmeans.pipeline.outcome import Outcome, conclude
from driftmeans.pipeline.planning import JobPlan, plan_job
from driftmeans.pipeline.progress import JobControl
from driftmeans.search import fitting
from driftmeans.search.choosing_k import choose_k
from driftmeans.search.clustering import Clustering, find_clusters
from driftmeans.search.k_range import KRange
from driftmeans.search.size_limits import LimitsNotMet
from driftmeans.tables.table import Table


def cluster(
    table: Table,
    options: Options,
    arrays: Arrays,
    *,
    limits: Limits,
    reference: Model | None,
    warm_start: Model | None = None,
    control: Control,
    on_stage: Callable[[str], None],
) -> Outcome:
    """Run a job. A large, wide matrix is scaled in place, so the table cannot be used again."""
    plan = plan_job(
        table.summary, options, arrays, limits, reference=reference, warm_start=warm_start
    )
    control = JobControl(control, step_seconds(plan, table.summary), on_stage)
    control.begin("preparing")
    prepared = prepare(
        table,
        plan.columns,
        arrays,
        limits,
        overwrite=True,
        check=control.check,
        on_progress=lambda fraction: control.on_progress(fraction, math.inf),
    )
    if plan.columns.options.text:
        # Embedding cannot be cut short, and could otherwise leave the search no time at all.
        control.started = time.monotonic()
    control.check()
    started = time.perf_counter()
    found = search_clusters(prepared, plan, control)
    fit_seconds = time.perf_counter() - started
    assessed = assess(found, table, prepared, plan, control)
    return conclude(found, assessed, prepared, plan, rows=table.rows, fit_seconds=fit_seconds)


def search_clusters(prepared: Scaled, plan: JobPlan, control: JobControl) -> Clustering:
    warm = plan.warm_start and warm_start_from(plan.warm_start, prepared.encoder)
    try:
        return find_clusters(
            prepared.rows,
            plan.k,
            plan.search,
            weights=prepared.weights,
            start=warm or prepared.start,
            earlier=whole_centroids(plan.reference, prepared.encoder) if plan.reference else None,
            fixed=prepared.fixed,
            limits=plan.size_limits,
            sizes=prepared.sizes,
            control=control,
            on_stage=control.begin,
        )
    except LimitsNotMet as problem:
        raise InvalidData(str(problem)) from None
    except fitting.TooFewDistinctRows as few:
        name, k = ("k_min", plan.k.lowest) if isinstance(plan.k, KRange) else ("k", plan.k)
        raise InvalidData(
            f"The data has only {few.distinct} distinct rows to fit, fewer than {name}={k}. "
            f"Lower `{name}`, or send more varied data."
        ) from few


def warm_up() -> None:
    """Compile, or load, every kernel that a job can reach."""
    segments.warm_up()
    fitting.warm_up()
    control = Control()
    points = np.array([[0.0], [1.0], [5.0], [7.0]])
    for rows in (points, points.astype(np.float32)):
        groups = group_rows(
            rows,
            np.array([0, 0, 1, 1], np.int32),
            np.ones(4),
            np.array([[1.0], [6.0]]),
            weights=None,
            control=control,
        )
        silhouettes(groups, silhouette_sample(groups), control)
        valleys(groups)
        stabilities(groups, spherical=False, control=control)
        choose_k(rows, None, KRange(2, 2), spherical=False, control=control)
