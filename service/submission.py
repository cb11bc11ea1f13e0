"""From an opened request to a queued job. Whatever can be found wrong is refused here."""

from dataclasses import dataclass

import structlog

from driftmeans.errors import InvalidOption, NoResult, NotFound, Notice
from driftmeans.features.preparing import describe_columns
from driftmeans.limits import MIB
from driftmeans.model import Model
from driftmeans.options import Arrays, Options, ReaderOptions
from driftmeans.pipeline import Checked, check
from driftmeans.service.context import RequestContext
from driftmeans.service.documents import JobPreview
from driftmeans.service.intake.options import JobFields, part
from driftmeans.service.intake.reading import Intake, named_dataset
from driftmeans.service.sizing import choose_queue, job_bytes, queue_for
from driftmeans.service.sources import list_source, name_of, open_listing, read_through
from driftmeans.service.webhooks import check_url
from driftmeans.sources.files import Listing
from driftmeans.streaming.checking import check_source, examine
from driftmeans.streaming.memory import Memory
from driftmeans.streaming.opening import OpenSource
from driftmeans.streaming.request import Request
from driftmeans.streaming.scoring import check_scoring
from driftmeans.tables.schema import Layout
from driftmeans.tables.table import Table
from driftmeans.worker.store.jobs import NewJob
from driftmeans.worker.store.queues import Size
from driftmeans.worker.store.records import DatasetRecord, JobRecord
from driftmeans.worker.store.versions import JobRequest

# A dry run loads a dataset up to this size. Of a larger one it knows only the statistics.
_LARGEST_LOADED_BYTES = 32 * MIB

log = structlog.get_logger()


@dataclass(frozen=True)
class _Data:
    """An upload, a source, or a dataset of either kind."""

    name: str | None
    table: Table | None = None
    listing: Listing | None = None
    dataset: DatasetRecord | None = None


@dataclass(frozen=True)
class _Submission:
    request: Request
    data: _Data
    rows: int  # Of a large source, an estimate.
    checked: Checked
    queue: Size
    # A source as it was opened, and whichever table is at hand.
    source: OpenSource | None = None
    table: Table | None = None


def submit(context: RequestContext, intake: Intake[JobFields]) -> JobRecord:
    idempotency = intake.idempotency(context.request)
    # A repeat is answered before any check, since what passed then may not pass now.
    if idempotency and (earlier := context.store.jobs.replay(context.owner, idempotency)):
        return earlier
    found = _check(context, intake)
    request, data = found.request, found.data
    job = context.store.jobs.submit(
        context.owner,
        NewJob(
            request=JobRequest(options=request.options, arrays=request.arrays),
            table=data.table,
            listing=data.listing,
            dataset=data.dataset,
            reference=request.reference,
            warm_start=request.warm_start,
            resolved=found.checked.options,
            warnings=found.checked.warnings,
            queue=found.queue,
            idempotency=idempotency,
        ),
    )
    log.info("job accepted", job_id=job.id, queue=job.queue, rows=found.rows)
    return job


def preview(context: RequestContext, intake: Intake[JobFields]) -> JobPreview:
    """Make every check that a submission does, and store nothing."""
    found = _check(context, intake)
    request, checked, rows = found.request, found.checked, found.rows
    notices: list[Notice] = []
    table = None if request.options.model else _table_for_preview(context, found)
    if found.source and not found.table:
        sample, notices = read_through(context, found.source, request.options)
        rows, table = sample.rows, None if request.options.model else sample.table
        checked = request.check(table.summary) if table else checked
    columns, warnings = checked.columns, checked.warnings
    if table:
        plan = request.plan(table.summary)
        columns, warnings = describe_columns(table, plan.columns, request.arrays, request.limits)
        warnings += plan.warnings
    return JobPreview(
        rows=rows, columns=columns, options=checked.options, warnings=warnings + notices
    )


def _check(context: RequestContext, intake: Intake[JobFields]) -> _Submission:
    options, arrays = part(Options, intake.fields), part(Arrays, intake.fields)
    if options.webhook_url is not None:
        check_url(options.webhook_url, context.settings)
    model = _earlier_model(context, "model", options.model)
    reference = model or _earlier_model(context, "match", options.match)
    warm_start = _earlier_model(context, "warm_start", options.warm_start)
    data = _data(context, intake, model.encoder.layout if model else None)
    if data.name and not options.name:
        options.name = data.name
    store, limits = context.store, context.settings
    memory = Memory(job_bytes(store) if data.listing else limits.job_bytes)
    request = Request(options, arrays, limits, memory, reference, warm_start)
    if data.listing:
        return _check_source(context, request, data, data.listing)

    stored = data.table or data.dataset
    assert stored
    summary = stored.summary if isinstance(stored, Table) else store.datasets.summary(stored)
    if model:
        first = (
            stored if isinstance(stored, Table) else next(store.datasets.table(stored).batches())
        )
        checked = check_scoring(request, model, first.take(slice(1)), rows=summary.rows)
    else:
        checked = check(
            summary, options, arrays, limits=limits, reference=reference, warm_start=warm_start
        )
    queue = choose_queue(store, context.owner, stored, summary, checked)
    return _Submission(request, data, summary.rows, checked, queue, table=data.table)


def _data(context: RequestContext, intake: Intake[JobFields], layout: Layout | None) -> _Data:
    fields = intake.fields
    if fields.dataset_id is not None:
        dataset = named_dataset(context, fields.dataset_id)
        listing = context.store.datasets.listing(dataset) if dataset.has_source else None
        return _Data(dataset.name, listing=listing, dataset=dataset)
    if fields.source is not None:
        listing = list_source(context, fields, part(ReaderOptions, fields))
        return _Data(name_of(fields), listing=listing)
    return _Data(intake.file_name, table=intake.table(training_layout=layout).described())


def _check_source(
    context: RequestContext, request: Request, data: _Data, listing: Listing
) -> _Submission:
    layout = request.model.encoder.layout if request.model else None
    source, table = examine(open_listing(context, listing, request.options, layout=layout))
    checked = check_source(source, table, request)
    rows, columns = table.rows if table else source.rows, len(source.head.table().names)
    queue = queue_for(context.store, context.owner, checked.seconds, rows=rows, columns=columns)
    return _Submission(request, data, rows, checked, queue, source, table)


def _earlier_model(context: RequestContext, option: str, name: str | None) -> Model | None:
    """The model of the job with this id, or else the model with this name."""
    if name is None:
        return None
    try:
        return context.store.models.of_job(context.owner, name)
    except NoResult as problem:
        raise InvalidOption(f"{option}: only a job that has succeeded will do. {problem}") from None
    except NotFound:
        pass
    try:
        return context.store.models.get(context.owner, name)
    except NotFound:
        raise InvalidOption(
            f"{option}: there is no job or model called {name[:130]!r}. "
            + (
                "GET /v1/models lists them."
                if option == "model"
                else "Leave it out on a first run."
            )
        ) from None


def _table_for_preview(context: RequestContext, found: _Submission) -> Table | None:
    if found.source or not (dataset := found.data.dataset):
        return found.table
    is_small = context.store.blobs.size(dataset.blob, "table") <= _LARGEST_LOADED_BYTES
    return context.store.datasets.table(dataset).load() if is_small else None
