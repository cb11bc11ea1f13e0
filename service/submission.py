"""From an opened request to a queued job. Whatever can be found wrong is refused here."""

import structlog

from service.context import Call
from service.intake.options import JobFields, part
from service.intake.reading import Intake, named_dataset
from service.webhooks import check_url
from worker.clustering import check
from worker.features.table import Table
from worker.model import Model
from worker.options import Arrays, Options
from worker.problems import InvalidOption, NoResult, NotFound
from worker.store.jobs import Idempotency, NewJob
from worker.store.queues import size_for
from worker.store.records import DatasetRecord, JobRecord, JobRequest

log = structlog.get_logger()


def submit(call: Call, intake: Intake[JobFields]) -> JobRecord:
    idempotency = None
    if key := call.request.headers.get("idempotency-key"):
        idempotency = Idempotency(key=key, fingerprint=intake.fingerprint())
        # A repeat is answered before any check, since what passed then may not pass now.
        if earlier := call.store.jobs.replay(call.owner, idempotency):
            return earlier

    options, arrays = part(Options, intake.fields), part(Arrays, intake.fields)
    if options.webhook_url is not None:
        check_url(options.webhook_url, call.settings)
    reference = None if options.match is None else _reference(call, options.match)

    data: Table | DatasetRecord
    if intake.fields.dataset_id is None:
        data = intake.table()
        summary = data.summary
    else:
        data = named_dataset(call, intake.fields.dataset_id)
        summary = call.store.datasets.summary(data)
    checked = check(summary, options, arrays, limits=call.settings, reference=reference)

    job = call.store.jobs.submit(
        call.owner,
        NewJob(
            request=JobRequest(options=options, arrays=arrays),
            data=data,
            reference=reference,
            resolved=checked.options,
            warnings=checked.warnings,
            queue=size_for(
                fit_seconds=checked.seconds, rows=summary.rows, columns=len(summary.columns)
            ),
            idempotency=idempotency,
        ),
    )
    log.info("job accepted", job_id=job.id, queue=job.queue, rows=summary.rows)
    return job


def _reference(call: Call, name: str) -> Model:
    try:
        return call.store.models.load(call.store.outputs.find(call.owner, name))
    except NoResult as problem:
        raise InvalidOption(f"match: only a job that has succeeded will do. {problem}") from None
    except NotFound:
        pass
    try:
        return call.store.models.get(call.owner, name)
    except NotFound:
        raise InvalidOption(
            f"match: there is no job or model called {name[:130]!r}. Leave it out on a first run."
        ) from None
