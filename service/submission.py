"""From an opened request to a queued job. Whatever can be found wrong is refused here."""

import structlog

from driftmeans.errors import InvalidOption, NoResult, NotFound
from driftmeans.model import Model
from driftmeans.options import Arrays, Options
from driftmeans.pipeline import check
from driftmeans.service.context import RequestContext
from driftmeans.service.intake.options import JobFields, part
from driftmeans.service.intake.reading import Intake, named_dataset
from driftmeans.service.sizing import choose_queue
from driftmeans.service.webhooks import check_url
from driftmeans.tables.table import Table
from driftmeans.worker.store.jobs import Idempotency, NewJob
from driftmeans.worker.store.records import DatasetRecord, JobRecord
from driftmeans.worker.store.versions import JobRequest

log = structlog.get_logger()


def submit(context: RequestContext, intake: Intake[JobFields]) -> JobRecord:
    idempotency = None
    if key := context.request.headers.get("idempotency-key"):
        idempotency = Idempotency(key=key, fingerprint=intake.fingerprint())
        # A repeat is answered before any check, since what passed then may not pass now.
        if earlier := context.store.jobs.replay(context.owner, idempotency):
            return earlier

    options, arrays = part(Options, intake.fields), part(Arrays, intake.fields)
    if options.webhook_url is not None:
        check_url(options.webhook_url, context.settings)
    reference = None if options.match is None else _reference(context, options.match)

    data: Table | DatasetRecord
    if intake.fields.dataset_id is None:
        data = intake.table()
        summary = data.summary
    else:
        data = named_dataset(context, intake.fields.dataset_id)
        summary = context.store.datasets.summary(data)
    checked = check(summary, options, arrays, limits=context.settings, reference=reference)

    job = context.store.jobs.submit(
        context.owner,
        NewJob(
            request=JobRequest(options=options, arrays=arrays),
            data=data,
            reference=reference,
            resolved=checked.options,
            warnings=checked.warnings,
            queue=choose_queue(context.store, data, summary, checked),
            idempotency=idempotency,
        ),
    )
    log.info("job accepted", job_id=job.id, queue=job.queue, rows=summary.rows)
    return job


def _reference(context: RequestContext, name: str) -> Model:
    try:
        return context.store.models.load(context.store.outputs.find(context.owner, name))
    except NoResult as problem:
        raise InvalidOption(f"match: only a job that has succeeded will do. {problem}") from None
    except NotFound:
        pass
    try:
        return context.store.models.get(context.owner, name)
    except NotFound:
        raise InvalidOption(
            f"match: there is no job or model called {name[:130]!r}. Leave it out on a first run."
        ) from None
