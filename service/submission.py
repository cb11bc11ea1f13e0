"""From an opened request to a queued job. Whatever can be found wrong is refused here."""

from dataclasses import dataclass

import structlog

from driftmeans.errors import InvalidOption, NoResult, NotFound
from driftmeans.features.preparing import describe_columns
from driftmeans.limits import MIB
from driftmeans.model import Model
from driftmeans.options import Arrays, Options
from driftmeans.pipeline import Checked, check
from driftmeans.pipeline.planning import plan_job
from driftmeans.service.context import RequestContext
from driftmeans.service.documents import JobPreview
from driftmeans.service.intake.options import JobFields, part
from driftmeans.service.intake.reading import Intake, named_dataset
from driftmeans.service.sizing import choose_queue
from driftmeans.service.webhooks import check_url
from driftmeans.tables.schema import TableSummary
from driftmeans.tables.table import Table
from driftmeans.worker.store.jobs import NewJob
from driftmeans.worker.store.queues import Size
from driftmeans.worker.store.records import DatasetRecord, JobRecord
from driftmeans.worker.store.versions import JobRequest

# A dry run loads a dataset up to this size. Of a larger one it knows only the statistics.
_LARGEST_LOADED_BYTES = 32 * MIB

log = structlog.get_logger()


@dataclass(frozen=True)
class _Submission:
    request: JobRequest
    data: Table | DatasetRecord
    summary: TableSummary
    reference: Model | None
    warm_start: Model | None
    checked: Checked
    queue: Size


def submit(context: RequestContext, intake: Intake[JobFields]) -> JobRecord:
    idempotency = intake.idempotency(context.request)
    # A repeat is answered before any check, since what passed then may not pass now.
    if idempotency and (earlier := context.store.jobs.replay(context.owner, idempotency)):
        return earlier
    found = _check(context, intake)
    job = context.store.jobs.submit(
        context.owner,
        NewJob(
            request=found.request,
            data=found.data,
            reference=found.reference,
            warm_start=found.warm_start,
            resolved=found.checked.options,
            warnings=found.checked.warnings,
            queue=found.queue,
            idempotency=idempotency,
        ),
    )
    log.info("job accepted", job_id=job.id, queue=job.queue, rows=found.summary.rows)
    return job


def preview(context: RequestContext, intake: Intake[JobFields]) -> JobPreview:
    """Make every check that a submission does, and store nothing."""
    found, limits = _check(context, intake), context.settings
    columns, warnings = found.checked.columns, found.checked.warnings
    if table := _table_for_preview(context, found.data):
        options, arrays = found.request.options, found.request.arrays
        plan = plan_job(
            found.summary,
            options,
            arrays,
            limits,
            reference=found.reference,
            warm_start=found.warm_start,
        )
        columns, warnings = describe_columns(table, plan.columns, arrays, limits)
        warnings += plan.warnings
    return JobPreview(
        rows=found.summary.rows, columns=columns, options=found.checked.options, warnings=warnings
    )


def _check(context: RequestContext, intake: Intake[JobFields]) -> _Submission:
    options, arrays = part(Options, intake.fields), part(Arrays, intake.fields)
    if options.webhook_url is not None:
        check_url(options.webhook_url, context.settings)
    reference = _earlier_model(context, "match", options.match)
    warm_start = _earlier_model(context, "warm_start", options.warm_start)

    data: Table | DatasetRecord
    if intake.fields.dataset_id is None:
        data = intake.table()
        summary, name = data.summary, intake.file_name
    else:
        data = named_dataset(context, intake.fields.dataset_id)
        summary, name = context.store.datasets.summary(data), data.name
    if name and not options.name:
        options.name = name
    checked = check(
        summary,
        options,
        arrays,
        limits=context.settings,
        reference=reference,
        warm_start=warm_start,
    )
    queue = choose_queue(context.store, context.owner, data, summary, checked)
    request = JobRequest(options=options, arrays=arrays)
    return _Submission(request, data, summary, reference, warm_start, checked, queue)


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
            "Leave it out on a first run."
        ) from None


def _table_for_preview(context: RequestContext, data: Table | DatasetRecord) -> Table | None:
    if isinstance(data, Table):
        return data
    is_small = context.store.blobs.size(data.blob, "table") <= _LARGEST_LOADED_BYTES
    return context.store.datasets.table(data).load() if is_small else None
