"""The pipeline from a stored table to a finished result: prepare, fit, number, explain."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

from driftmeans.errors import InvalidData, InvalidOption, Notice
from driftmeans.explain import numbering
from driftmeans.explain.explanation import explain
from driftmeans.features.planning import ColumnPlan, plan_columns
from driftmeans.features.preparing import Prepared, prepare
from driftmeans.kernels.control import Control
from driftmeans.limits import Limits
from driftmeans.metrics.groups import group_rows
from driftmeans.metrics.scores import score
from driftmeans.metrics.silhouette import silhouette_sample, silhouettes
from driftmeans.model import Model, by_input_row
from driftmeans.options import Arrays, Options
from driftmeans.results.centroids import Centroids, Scaling
from driftmeans.results.picture import Picture
from driftmeans.results.report import KScore, Report
from driftmeans.results.summary import Result
from driftmeans.search import fitting
from driftmeans.search.choosing_k import choose_k
from driftmeans.search.plan import SearchPlan, estimated_seconds
from driftmeans.tables.schema import TableSummary
from driftmeans.tables.table import Table

# What choosing k and fitting it costs, in fits at k_max.
SWEEP_COST = 3
# A swarm keeps about eight float64 numbers for each coordinate of each particle.
SWARM_CELL_BYTES = 64


@dataclass(frozen=True)
class Checked:
    options: Options
    warnings: list[Notice]
    seconds: float  # a rough cost on one core


@dataclass(frozen=True)
class Outcome:
    options: Options
    warnings: list[Notice]
    result: Result
    report: Report
    centroids: Centroids
    picture: Picture
    model: Model
    labels: NDArray[np.int32]  # one an input row; -1 where it has none
    distances: NDArray[np.float64]  # likewise, with NaN


@dataclass(frozen=True)
class _Search:
    fit: fitting.Fit
    options: Options
    curve: list[KScore] | None
    warnings: list[Notice]
    seconds: float


def check(
    summary: TableSummary,
    options: Options,
    arrays: Arrays,
    *,
    limits: Limits,
    reference: Model | None,
) -> Checked:
    """Raise a Problem for all that can be found wrong before the job runs."""
    columns, warnings = _plan_columns(summary, options, arrays, limits, reference)
    options = columns.options
    k = options.k_max if options.k == "auto" else options.k
    plan = _plan(options).resolved(rows=summary.rows, features=columns.width, k=k)
    _check_swarm(
        (plan if plan.uses_swarm else options).particles or 0,
        cells=k * columns.width,
        limits=limits,
    )
    seconds = estimated_seconds(plan, rows=summary.rows, features=columns.width, k=k)
    warnings = columns.warnings + warnings
    if options.k == "auto":
        return Checked(options, warnings, SWEEP_COST * seconds)
    return Checked(options.model_copy(update=asdict(plan)), warnings, seconds)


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
    columns, warnings = _plan_columns(table.summary, options, arrays, limits, reference)
    prepared = prepare(table, columns, arrays, limits, overwrite=True, check=control.check)
    control.check()
    try:
        found = _search(prepared, columns.options, control, on_stage)
    except fitting.TooFewDistinctRows as few:
        name = "k_min" if columns.options.k == "auto" else "k"
        raise InvalidData(
            f"The data has only {few.distinct} distinct rows to fit, fewer than {name}="
            f"{getattr(columns.options, name)}. Lower `{name}`, or send more varied data."
        ) from few
    on_stage("scoring")
    warnings = prepared.warnings + warnings + found.warnings
    return _conclude(replace(found, warnings=warnings), table, prepared, reference, control)


def _plan_columns(
    summary: TableSummary, options: Options, arrays: Arrays, limits: Limits, reference: Model | None
) -> tuple[ColumnPlan, list[Notice]]:
    if options.k == "auto" and arrays.init_centroids:
        options = options.model_copy(update={"k": len(arrays.init_centroids)})
    if options.k == "auto" and options.k_min > summary.rows:
        raise InvalidData(
            f"`k_min` is {options.k_min:,}, but the data has only {summary.rows:,} rows. Lower it."
        )
    columns = plan_columns(summary, options, arrays, limits)
    if reference is None:
        return columns, []
    cosine = options.metric == "cosine"
    return columns, numbering.check_comparable(reference, inputs=columns.inputs, cosine=cosine)


def _check_swarm(particles: int, *, cells: int, limits: Limits) -> None:
    allowed = min(limits.max_particles, limits.max_expanded_bytes // (SWARM_CELL_BYTES * cells))
    if particles > max(allowed, 1):
        raise InvalidOption(
            f"`particles` is {particles:,}, above the limit of {max(allowed, 1):,} for this k and "
            "this many features. Lower it."
        )


def _plan(options: Options) -> SearchPlan:
    return SearchPlan(**{field.name: getattr(options, field.name) for field in fields(SearchPlan)})


def _search(
    prepared: Prepared, options: Options, control: Control, on_stage: Callable[[str], None]
) -> _Search:
    started = time.perf_counter()
    rows, weights, plan = prepared.rows, prepared.weights, _plan(options)
    warnings: list[Notice] = []
    k, curve, cut_short = options.k, None, False
    if k == "auto":
        on_stage("choosing_k")
        k, curve, warnings, cut_short = choose_k(
            rows, weights, k_min=options.k_min, k_max=options.k_max, plan=plan, control=control
        )
    on_stage("searching")
    # A chosen k is fitted afresh, so that sending it as `k` gives the same result.
    plan = plan.resolved(rows=len(rows), features=rows.shape[1], k=k)
    fit = fitting.fit(rows, k, plan, weights=weights, start=prepared.start, control=control)
    if cut_short:
        fit = replace(fit, stop_reason="time_limit")
    if fit.stop_reason == "time_limit":
        message = (
            f"The search was stopped to keep to {options.time_limit:g} s, and every row was "
            "labelled from its best result so far. Raise `time_limit` to let it finish."
        )
        warnings.append(Notice(code="time-limit", message=message))
    options = options.model_copy(update={**asdict(plan), "k": k})
    return _Search(fit, options, curve, warnings, time.perf_counter() - started)


def _conclude(
    found: _Search, table: Table, prepared: Prepared, reference: Model | None, control: Control
) -> Outcome:
    fit, encoder, k = found.fit, prepared.encoder, len(found.fit.centroids)
    groups = group_rows(
        prepared.rows,
        fit.labels,
        fit.squared,
        fit.centroids,
        weights=prepared.weights,
        control=control,
    )
    numbers = numbering.by_size(groups.sizes, fit.centroids)
    next_cluster, drift = k, None
    if reference is not None:
        name = found.options.match or ""
        numbers, next_cluster, drift = numbering.match(
            groups, ranks=numbers, encoder=encoder, reference=reference, name=name, control=control
        )
    told = explain(groups, numbers=numbers, table=table, prepared=prepared, control=control)
    clusters = [profile.cluster for profile in told.clusters]
    sizes = [profile.size for profile in told.clusters]
    return Outcome(
        options=found.options,
        warnings=found.warnings,
        result=Result(
            k=k,
            rows=table.rows,
            features=encoder.features,
            clusters=clusters,
            sizes=sizes,
            metrics=told.metrics,
            fit_seconds=found.seconds,
            converged=fit.converged,
            stop_reason=fit.stop_reason,
        ),
        report=Report(
            metrics=told.metrics,
            silhouette_sample_size=told.silhouette_sample_size,
            clusters=told.clusters,
            confusion=told.confusion,
            history=fit.history,
            k_curve=found.curve,
            columns=prepared.columns,
            drift=drift,
        ),
        centroids=Centroids(
            features=encoder.features,
            clusters=clusters,
            centroids=told.centroids,
            sizes=sizes,
            scaling=Scaling(offset=encoder.offset, divisor=encoder.divisor),
        ),
        picture=told.picture,
        # The model keeps the fit's own order, in which exact ties were settled.
        model=Model(
            version=1,
            encoder=encoder,
            clusters=numbers.tolist(),
            scaled_centroids=fit.centroids.tolist(),
            shares=groups.shares.tolist(),
            outlier_distances=told.outlier_distances,
            next_cluster=next_cluster,
        ),
        labels=by_input_row(numbers.astype(np.int32)[fit.labels], prepared.kept, table.rows, -1),
        distances=by_input_row(np.sqrt(fit.squared), prepared.kept, table.rows, np.nan),
    )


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
