"""Submit, follow, list, cancel and delete jobs."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query, Response
from fastapi.sse import EventSourceResponse, ServerSentEvent

from driftmeans.errors import NotFound
from driftmeans.service import openapi
from driftmeans.service.context import ContextDep, RequestContext
from driftmeans.service.documents import Job, JobChanges, JobPage, JobPreview
from driftmeans.service.intake.json_body import read_json
from driftmeans.service.intake.options import JobFields, refuse_unknown, validate
from driftmeans.service.intake.reading import Intake, read_request
from driftmeans.service.renaming import change_job
from driftmeans.service.replies import json_reply
from driftmeans.service.routes.queries import JobListQuery, JobQuery
from driftmeans.service.submission import preview, submit
from driftmeans.service.waiting import follow, wait_for_end
from driftmeans.worker.store.records import JobRecord

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

JobId = Annotated[str, Path(description="The job's `id`.")]


async def _job(context: ContextDep, job_id: JobId) -> JobRecord:
    return await asyncio.to_thread(context.store.jobs.get, context.owner, job_id)


JobDep = Annotated[JobRecord, Depends(_job)]


@router.post(
    "",
    status_code=202,
    response_model=Job,
    response_description="The job, which is safely stored. `Location` is its address.",
    responses={200: {"model": JobPreview, "description": "With `dry_run`: what the job would do."}}
    | openapi.problems(400, 409, 413, 415, 429, 507),
    openapi_extra=openapi.JOB_REQUEST,
)
async def submit_job(context: ContextDep) -> Response:
    """Cluster a file, a JSON matrix or table, or a dataset that was uploaded before.

    No option is required. Each can be a query parameter, a form field or a JSON field; repeat it
    for a list. The file may be delimited text, Excel, Parquet, Arrow, JSON, JSON Lines or `.npy`,
    gzipped or not.
    """

    def accept(intake: Intake[JobFields]) -> JobPreview | tuple[JobRecord, float | None]:
        if intake.fields.dry_run:
            return preview(context, intake)
        return submit(context, intake), intake.fields.wait

    events = context.shared.events
    endings = events.endings
    accepted = await read_request(context, JobFields, accept)
    if isinstance(accepted, JobPreview):
        return json_reply(accepted.model_dump_json())
    job, wait = accepted
    job = await wait_for_end(context, job, wait, is_current=events.endings == endings)
    document = Job.of(job, context.root_path)
    headers = {"Location": document.links.self}
    return Response(document.model_dump_json(), 202, headers, "application/json")


@router.get("")
def list_jobs(context: ContextDep, query: Annotated[JobListQuery, Query()]) -> JobPage:
    """Your jobs, newest first."""
    page = query.model_dump(include={"status", "cursor", "limit"})
    name, tags = query.name or None, list(filter(None, query.tag))
    if name or tags:
        jobs, cursor = context.store.job_names.find(context.owner, name=name, tags=tags, **page)
    else:
        jobs, cursor = context.store.jobs.newest(context.owner, **page)
    return JobPage(jobs=[Job.of(job, context.root_path) for job in jobs], next_cursor=cursor)


@router.get(
    "/{job_id}", responses=openapi.problems(404), openapi_extra={"parameters": [openapi.PREFER]}
)
async def get_job(context: ContextDep, job: JobDep, query: Annotated[JobQuery, Query()]) -> Job:
    """The job's status, progress and, once it has succeeded, its result."""
    return Job.of(await wait_for_end(context, job, query.wait), context.root_path)


@router.patch(
    "/{job_id}",
    responses=openapi.problems(400, 404, 409, 413, 415),
    openapi_extra=openapi.JOB_CHANGES_REQUEST,
)
async def rename_job(context: ContextDep, job: JobDep) -> Job:
    """Change the job's name, its tags, or the names of its clusters.

    Cluster names go into the report, the table, predictions, models that are saved from now on,
    and later jobs that `match` this one.
    """

    def change(document: Any) -> JobRecord:
        if isinstance(document, dict):
            refuse_unknown(document, JobChanges)
        return change_job(context, job, validate(JobChanges, document))

    return Job.of(await read_json(context, change), context.root_path)


@router.get("/{job_id}/events", response_class=EventSourceResponse, responses=openapi.problems(404))
async def follow_job(context: ContextDep, job: JobDep) -> AsyncIterator[ServerSentEvent]:
    """Server-sent events that each hold the job: `progress` as it changes, and `done` at its end.

    If the job is deleted meanwhile, the last event is `error`, with a problem document.
    """
    yield _event(context, job)
    try:
        async for latest in follow(context, job, progress=True):
            yield _event(context, latest)
    except NotFound as problem:
        yield ServerSentEvent(event="error", data=problem.document())


@router.post("/{job_id}/cancel", responses=openapi.problems(404, 409))
async def cancel_job(context: ContextDep, job_id: JobId) -> Job:
    """Stop a job. One that has already ended is returned as it is, so this is safe to repeat."""
    job = await asyncio.to_thread(context.store.jobs.cancel, context.owner, job_id)
    return Job.of(job, context.root_path)


@router.delete("/{job_id}", status_code=204, responses=openapi.problems(404, 409))
async def delete_job(context: ContextDep, job_id: JobId) -> None:
    """Stop a job, and erase it with its results and the data that was sent with it."""
    await asyncio.to_thread(context.store.jobs.delete, context.owner, job_id)


def _event(context: RequestContext, job: JobRecord) -> ServerSentEvent:
    document = Job.of(job, context.root_path)
    return ServerSentEvent(event="done" if job.done else "progress", data=document)
