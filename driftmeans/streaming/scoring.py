"""A job with `model`: fit nothing, and label the rows as predict would, in one pass."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from driftmeans.errors import InvalidOption
from driftmeans.explain.explanation import explain
from driftmeans.features.encoder import Encoder
from driftmeans.features.encoders.indicators import Indicators
from driftmeans.features.roles import columns_named
from driftmeans.kernels.control import Control
from driftmeans.kernels.costs import CYCLES_PER_SECOND, full_pass
from driftmeans.model import Model
from driftmeans.options import Options, ReaderOptions
from driftmeans.options.job import JobOptions
from driftmeans.pipeline import Checked
from driftmeans.pipeline.assessment import with_grace
from driftmeans.pipeline.cost import cluster_bytes
from driftmeans.pipeline.outcome import Outcome
from driftmeans.pipeline.progress import JobControl
from driftmeans.results.centroids import Centroids
from driftmeans.results.columns import ColumnReport, Role
from driftmeans.results.report import Report
from driftmeans.results.summary import Result
from driftmeans.streaming import describing, sizing
from driftmeans.streaming.encoding import Encoding
from driftmeans.streaming.labelling import (
    RESULT_ROW_BYTES,
    Labelled,
    Labeller,
    Labelling,
    label_chunks,
)
from driftmeans.streaming.opening import OpenSource
from driftmeans.streaming.request import Request
from driftmeans.streaming.rescaling import with_fields
from driftmeans.streaming.runners import Runner
from driftmeans.tables.table import Table

_ALLOWED = {*ReaderOptions.model_fields, *JobOptions.model_fields}
_ALLOWED |= {"model", "source", "id_column", "seed", "time_limit"}
_STEP_SHARES = {"labelling": 0.9, "scoring": 0.1}


def check_scoring(request: Request, model: Model, some_rows: Table, *, rows: int) -> Checked:
    options = request.options
    for group in (options, request.arrays):
        for option in sorted(group.model_dump(exclude_defaults=True).keys() - _ALLOWED):
            raise InvalidOption(f"With `model` nothing is fitted, so leave `{option}` out.")
    table = model.encoder.read(some_rows).table
    if name := options.id_column:
        columns_named("id_column", name, table.layout)
    elif model.encoder.id_column in table.names:
        name = model.encoder.id_column
    width, k = len(model.encoder.dimensions), len(model.clusters)
    return Checked(
        options=options.model_copy(update={"id_column": name}),
        columns=_columns(table, with_fields(model.encoder, id_column=name)),
        warnings=[],
        seconds=full_pass(rows, width, k) / CYCLES_PER_SECOND,
        memory_bytes=rows * RESULT_ROW_BYTES + k * cluster_bytes(width, 0),
    )


def score(
    data: OpenSource | Table,
    model: Model,
    request: Request,
    runner: Runner,
    control: Control,
    on_stage: Callable[[str], None],
) -> tuple[Outcome, Labelled]:
    job, started = JobControl(control, _STEP_SHARES, on_stage), time.perf_counter()
    job.begin("labelling")
    memory, k = request.memory, len(model.clusters)
    some_rows = data.take(slice(1)) if isinstance(data, Table) else data.head.table()
    options = check_scoring(request, model, some_rows, rows=data.rows).options
    encoder = with_fields(model.encoder, id_column=options.id_column)
    row_bytes = data.nbytes / data.rows if isinstance(data, Table) else data.row_bytes
    rates = np.full(k, sizing.report_rows(row_bytes, encoder, memory, k=k) / data.rows)
    encoding = Encoding(encoder, memory.batch_bytes)
    labelling = Labelling(encoding, model.scaled_centroids, rates, options.seed, model=model)
    if isinstance(data, Table):
        labeller, labelled = Labeller(labelling, 0, job), Labelled(labelling.centroids)
        positions = labeller.add(data, 0)
        labelled.add(labeller.part)
        describing.require_labelled_rows(labelled)
        sample = data.take(positions)
    else:
        result_bytes = sizing.totals_bytes(labelling.centroids) + sizing.labels_bytes(data)
        labelled = label_chunks(
            data.reader,
            data.chunks,
            labelling,
            runner,
            most_waiting=memory.fitting(result_bytes),
            check=job.check,
            on_progress=lambda fraction: job.on_progress(fraction, math.inf),
        )
        describing.require_labelled_rows(labelled)
        joined = labelled.sample.joined()
        assert joined
        sample, positions = joined[0].table(), joined[1]
    job.begin("scoring")
    labelled.numbers = np.array(model.clusters)
    seconds = time.perf_counter() - started
    return _conclude(sample, positions, labelled, labelling, options, seconds, job), labelled


def _conclude(
    sample: Table,
    positions: NDArray[np.intp],
    labelled: Labelled,
    labelling: Labelling,
    options: Options,
    seconds: float,
    control: Control,
) -> Outcome:
    model, encoder = labelling.model, labelling.encoding.encoder
    assert model
    warnings = labelled.tallies.checks.warnings()
    if len(positions) < labelled.tallies.weighty.sum():
        warnings.append(describing.sampled_notice(labelled.rows, len(positions)))
    prepared, groups = describing.prepare_sample(sample, labelled, labelling, [], warnings, control)
    table = prepared.source.table
    prepared = replace(prepared, means=model.centroids, columns=_columns(table, encoder))
    told = explain(
        groups,
        numbers=labelled.numbers,
        table=table,
        prepared=prepared,
        control=with_grace(control),
        given_names=dict(zip(model.clusters, model.names or [], strict=False)),
    )
    told = describing.for_all_rows(told, groups, labelled, labelling, positions)
    shared = {
        "features": encoder.features,
        "clusters": [profile.cluster for profile in told.clusters],
        "sizes": [profile.size for profile in told.clusters],
    }
    return Outcome(
        options=options,
        warnings=prepared.warnings,
        result=Result(
            **shared,
            k=len(model.clusters),
            rows=labelled.rows,
            metrics=told.metrics,
            fit_seconds=seconds,
            converged=False,
            stop_reason="iterations",
        ),
        report=Report(
            metrics=told.metrics,
            silhouette_sample_size=told.silhouette_sample_size,
            profile_sample_size=told.profile_sample_size,
            clusters=told.clusters,
            confusion=None,
            history=[],
            k_curve=None,
            columns=prepared.columns,
            drift=None,
        ),
        centroids=Centroids(**shared, centroids=told.centroids, scaling=encoder.scaling()),
        picture=told.picture,
        model=model,
        labels=np.empty(0, np.int32),
        distances=np.empty(0),
    )


def _columns(table: Table, encoder: Encoder) -> list[ColumnReport]:
    inputs = {name: column for column in encoder.inputs for name in (column.name, *column.columns)}

    def report(name: str) -> ColumnReport:
        if (column := inputs.get(name)) is None:
            role: Role = "identifier" if name == encoder.id_column else "ignored"
            return ColumnReport(name=name, role=role, reason="the model does not cluster on it")
        is_coded = isinstance(column, Indicators) or column.kind == "ordered"
        return ColumnReport(
            name=name,
            role="categorical" if is_coded else "feature",
            reason="the model uses it",
            kind=column.kind,
            encoding=column.describe(),
        )

    return list(map(report, table.layout.sent_names))
