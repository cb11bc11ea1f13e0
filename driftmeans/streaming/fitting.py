"""A job on a source that is larger than memory.

survey → encoder → coreset → search → K-Means passes → labels → report

Only the passes are written here. The encoders, the search, the scores and the report are those of
a job in memory.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from driftmeans.errors import InvalidData, Notice
from driftmeans.features import notices
from driftmeans.features.encoder import Encoder
from driftmeans.features.preparing import Scaled, column_reports, fit_encoder, scaled_centroids
from driftmeans.features.strays import stray_parts, strays_notice
from driftmeans.features.validation import check_centroids
from driftmeans.kernels.chunks import ChunkRunner
from driftmeans.kernels.control import Control
from driftmeans.kernels.data import wrap
from driftmeans.metrics.groups import ROUNDING
from driftmeans.pipeline.assessment import assess
from driftmeans.pipeline.outcome import Outcome, conclude
from driftmeans.pipeline.planning import JobPlan
from driftmeans.pipeline.progress import JobControl
from driftmeans.pipeline.running import search_clusters
from driftmeans.results.columns import ColumnReport
from driftmeans.search.clustering import Clustering, by_size
from driftmeans.search.sampling import distinct_rows
from driftmeans.streaming import describing, sizing
from driftmeans.streaming.coreset import Drawing, draw_coreset
from driftmeans.streaming.encoding import Encoding
from driftmeans.streaming.labelling import Labelled, Labelling, label_chunks
from driftmeans.streaming.opening import OpenSource
from driftmeans.streaming.refining import EFFORTS, Refined, Step, moved, refine
from driftmeans.streaming.request import Request
from driftmeans.streaming.rescaling import Moments, rescale, with_fields
from driftmeans.streaming.runners import Runner
from driftmeans.streaming.survey import Survey, survey

_MOST_CLASSES = 25_000


@dataclass(frozen=True)
class _Columns:
    """What the first two passes settle."""

    plan: JobPlan
    encoding: Encoding
    reports: list[ColumnReport]
    warnings: list[Notice]
    classes: tuple[str, list[str]] | None


def cluster_streamed(
    source: OpenSource,
    request: Request,
    runner: Runner,
    control: Control,
    on_stage: Callable[[str], None],
) -> tuple[Outcome, Labelled]:
    """The outcome's own arrays of labels and distances are empty."""
    job = JobControl(control, sizing.step_seconds(source, request), on_stage)
    columns, coreset = _prepare(source, request, runner, job)
    encoder, plan, memory = columns.encoding.encoder, columns.plan, request.memory
    # Reading cannot be cut short, and could otherwise leave the search no time at all.
    job.started, started = time.monotonic(), time.perf_counter()
    found = search_clusters(coreset, plan, job)
    fixed, searched_rows = coreset.fixed, len(coreset.rows)
    del coreset

    job.begin("refining")
    reader = replace(source.reader, layout=encoder.layout)
    totals_bytes = sizing.totals_bytes(found.fit.centroids)
    step = Step(
        replace(reader, wanted=_wanted(columns.encoding)),
        source.chunks,
        columns.encoding,
        runner,
        most_waiting=memory.fitting(totals_bytes),
    )
    passes, least_gain = EFFORTS[plan.search.effort]
    refined = refine(
        step,
        found.fit.centroids,
        fixed=found.pinned,
        passes=min(passes, found.plan.max_iter or passes),
        least_gain=least_gain,
        control=job,
    )

    job.begin("labelling")
    rates = sizing.report_rates(source, encoder, memory, k=found.k, sizes=refined.sizes)
    labelling = Labelling(
        columns.encoding, refined.centroids, rates, plan.search.seed, columns.classes
    )
    labelled = label_chunks(
        reader,
        source.chunks,
        labelling,
        runner,
        most_waiting=memory.fitting(totals_bytes + sizing.labels_bytes(source)),
        check=job.check,
        on_progress=lambda fraction: job.on_progress(fraction, math.inf),
    )
    fit_seconds = time.perf_counter() - started
    sample = labelled.sample.joined()
    assert sample
    batch, positions = sample
    before = f"The data was streamed, and the search ran on {searched_rows:,} weighted rows. "
    warnings = [*columns.warnings, describing.sampled_notice(labelled.rows, batch.rows, before)]
    prepared, groups = describing.prepare_sample(
        batch.table(), labelled, labelling, columns.reports, warnings, job
    )
    if given := request.arrays.fixed_centroids:
        prepared.means[: len(given)] = given
    prepared = replace(prepared, fixed=fixed)
    found = _on_all_rows(found, refined, labelled, cosine=encoder.cosine)
    assessed = assess(found, prepared.source.table, prepared, plan, job, groups)
    labelled.numbers = assessed.numbers
    told = describing.for_all_rows(assessed.explanation, groups, labelled, labelling, positions)
    assessed = replace(assessed, explanation=told)
    outcome = conclude(found, assessed, prepared, plan, rows=labelled.rows, fit_seconds=fit_seconds)
    return replace(outcome, labels=outcome.labels[:0], distances=outcome.distances[:0]), labelled


def _prepare(
    source: OpenSource, request: Request, runner: Runner, job: JobControl
) -> tuple[_Columns, Scaled]:
    """The first two passes, which give the encoder and the rows to search on."""

    def on_progress(fraction: float) -> None:
        job.on_progress(fraction, math.inf)

    options, arrays = request.options, request.arrays
    job.begin("loading")
    sample = survey(
        source,
        runner,
        size=sizing.survey_rows(source, request),
        seed=options.seed,
        categorical={*(options.categorical or ()), options.label_column or ""},
        check=job.check,
        on_progress=on_progress,
    )
    job.begin("preparing")
    plan = request.plan(sample.table.summary)
    sizing.refuse_unstreamable(plan.columns.options, arrays, request.memory)
    encoding, moments, has_few_rows = _fit_to_sample(sample, plan, request, job)
    encoder, rows, classes = encoding.encoder, sample.rows, None
    if name := plan.columns.options.label_column:
        classes = name, sample.table.categories(name, most=_MOST_CLASSES).names
    del sample

    k = request.largest_k
    size = sizing.coreset_rows(encoder, request.memory, k=k)
    drawn = draw_coreset(
        replace(source.reader, layout=encoder.layout, wanted=_wanted(encoding)),
        source.chunks,
        encoding,
        Drawing(size / rows, options.seed, distinct=min(k, 1_000) if has_few_rows else 0),
        runner,
        check=job.check,
        on_progress=on_progress,
    )
    if not drawn.rows:
        raise InvalidData("No row is left to fit: each has missing values, or a weight of 0.")
    inherited = plan.columns.selection.inherited
    rescaled = rescale(
        encoder, moments, drawn.moments, fills_count=plan.columns.scale != "auto", keep=inherited
    )
    encoder, (matrix, weights) = rescaled.encoder, drawn.shuffled(options.seed)
    matrix -= rescaled.shift
    matrix /= rescaled.ratio
    parts = [part.name for step in encoder.steps for part in step.parts]
    filled = {name: int(n) for name, n in zip(parts, drawn.moments.gap_counts, strict=True) if n}
    strays = [parts[j] for j in encoding.stray_parts]
    columns = _Columns(
        plan=plan,
        encoding=replace(encoding, encoder=encoder),
        reports=column_reports(plan.columns, encoder.inputs, filled),
        warnings=plan.columns.warnings + notices.filled(filled) + strays_notice(strays),
        classes=classes,
    )
    return columns, Scaled(
        encoder=encoder,
        rows=matrix,
        weights=None if (weights == 1).all() else weights,
        start=scaled_centroids(encoder, arrays, "init_centroids", encoding.total_weight),
        fixed=scaled_centroids(encoder, arrays, "fixed_centroids", encoding.total_weight),
        sizes=None,
    )


def _fit_to_sample(
    sample: Survey, plan: JobPlan, request: Request, control: Control
) -> tuple[Encoding, Moments, bool]:
    """Also the sample's sums in the scaled space, and whether few of its rows differ."""
    table, name, weights, heaviest = (
        sample.table,
        plan.columns.options.weight_column,
        sample.weights,
        1.0,
    )
    if name:
        own = table.numbers[:, table.positions[name]].astype(np.float64)
        weights, heaviest = weights * own, max(1.0, float(own.max()))
    limits = request.memory.limits(request.limits)
    encoder = fit_encoder(table, plan.columns, weights, limits, control.check, None).encoder
    check_centroids(request.arrays, len(encoder.features), encoder.columns)
    encoder = with_fields(encoder, single=encoder.single or _holds_float32(sample, encoder))
    encoding = Encoding(encoder, request.memory.batch_bytes, name, sample.rows * heaviest)
    moments, wanted, distinct = Moments.of_no_rows(encoder), 2 * request.largest_k, 0
    source = encoder.read(table)
    if plan.columns.scale == "auto" and plan.columns.selection.inherited:
        copies = sample.weights * (sample.rows / sample.weights.sum())
        encoding = replace(encoding, stray_parts=stray_parts(source, copies))
    for block in moments.gather(encoding, source, weights, control):
        if distinct < wanted:
            distinct += len(distinct_rows(wrap(block.rows), wanted, ChunkRunner(control, False)))
    return encoding, moments, distinct < wanted


def _holds_float32(sample: Survey, encoder: Encoder) -> bool:
    """A large table in memory stays in float32 too, if that is how it came."""
    has_dates = any(column.kind == "date" for column in encoder.inputs)
    return sample.table.numbers.dtype == np.float32 and not has_dates


def _wanted(encoding: Encoding) -> list[str]:
    return [*encoding.encoder.columns, *filter(None, [encoding.weight_column])]


def _on_all_rows(
    found: Clustering, refined: Refined, labelled: Labelled, *, cosine: bool
) -> Clustering:
    """The search's result as the passes have left it, with the labels of the report's sample."""
    totals, pinned, centroids = labelled.tallies.totals, found.pinned, refined.centroids
    inertia = float(totals.squares.sum())
    _, gain = moved(centroids, totals, fixed=pinned, cosine=cosine)
    passes = [*refined.history, inertia]
    fit = replace(
        found.fit,
        centroids=centroids,
        labels=np.concatenate(labelled.sample_labels),
        squared=np.concatenate(labelled.sample_squared),
        inertia=inertia,
        converged=gain <= ROUNDING**2 * inertia,
        stop_reason="time_limit" if refined.is_cut_short else found.fit.stop_reason,
        # Inertia on a sample is lower than on all rows.
        history=[*(max(value, passes[0]) for value in found.fit.history[:-1]), *passes],
    )
    ranks = by_size(totals.sizes[pinned:].astype(np.intp), centroids[pinned:])
    return replace(found, fit=fit, numbers=np.append(np.arange(pinned), pinned + ranks))
