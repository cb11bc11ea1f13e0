"""What a job that has succeeded can be asked for."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import HTMLResponse

from service import openapi
from service.context import Call, CallDep
from service.documents import Job, Labels
from service.formats.writing import write_centroids, write_labels, write_table
from service.report import render_page
from service.routes.jobs import JobDep
from service.routes.queries import ArrayQuery, LabelsQuery, ReportQuery, TableQuery
from service.routes.replies import chunked_reply, json_reply
from worker.problems import Unavailable
from worker.results import Centroids, Picture, Report, Result
from worker.store.outputs import no_result
from worker.store.records import JobRecord

router = APIRouter(
    prefix="/v1/jobs/{job_id}", tags=["results"], responses=openapi.problems(404, 409)
)

_LARGE_TABLE_CELLS = 1_000_000
_TURN_SECONDS = 60
_PAGE_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


@dataclass(frozen=True)
class Succeeded:
    job: JobRecord
    result: Result
    output: str


async def _succeeded(job: JobDep) -> Succeeded:
    if job.result is None or job.output is None:
        raise no_result(job.status)
    return Succeeded(job, job.result, job.output)


SucceededDep = Annotated[Succeeded, Depends(_succeeded)]


async def _turn_to_download(call: CallDep, done: SucceededDep) -> AsyncIterator[None]:
    """A table stays in memory until its last byte is sent, so large ones take turns."""
    async with AsyncExitStack() as turn:
        if done.result.rows * len(done.result.features) > _LARGE_TABLE_CELLS:
            try:
                async with asyncio.timeout(_TURN_SECONDS):
                    await turn.enter_async_context(call.context.large_downloads)
            except TimeoutError:
                raise Unavailable("Other large tables are being sent. Try again shortly.") from None
        yield


@router.get("/labels", response_model=Labels, responses=openapi.also("csv", "npy"))
def get_labels(
    call: CallDep, done: SucceededDep, query: Annotated[LabelsQuery, Query()]
) -> Response:
    """Each row's cluster and its distance from the centroid, in input order."""
    outputs = call.store.outputs
    rows = range(done.result.rows)[query.offset :][: query.limit]
    chunks = write_labels(
        outputs.labels(done.output, rows),
        outputs.distances(done.output, rows),
        outputs.ids(done.output, rows) if done.job.options.id_column else None,
        format=query.format,
    )
    return chunked_reply(chunks, format=query.format, name="labels")


@router.get("/centroids", response_model=Centroids, responses=openapi.also("csv", "npy"))
def get_centroids(
    call: CallDep, done: SucceededDep, query: Annotated[ArrayQuery, Query()]
) -> Response:
    """The centroids in the data's units, and how each feature was scaled."""
    document = call.store.outputs.document(done.output, "centroids")
    if query.format == "json":
        return json_reply(document)
    found = Centroids.model_validate_json(document)
    chunks = write_centroids(found.features, found.clusters, found.centroids, format=query.format)
    return chunked_reply(chunks, format=query.format, name="centroids")


@router.get(
    "/table",
    response_class=Response,
    responses=openapi.also("csv", "xlsx", "parquet") | openapi.problems(413),
    dependencies=[Depends(_turn_to_download)],
)
def get_table(call: CallDep, done: SucceededDep, query: Annotated[TableQuery, Query()]) -> Response:
    """The input as it was sent, with `cluster` and `distance` added."""
    outputs, rows = call.store.outputs, range(done.result.rows)
    chunks = write_table(
        call.store.jobs.table(done.job),
        outputs.labels(done.output, rows),
        outputs.distances(done.output, rows),
        format=query.format,
    )
    return chunked_reply(chunks, format=query.format, name="clustered")


@router.get("/report", response_model=Report, responses=openapi.also("html"))
def get_report(
    call: CallDep, done: SucceededDep, query: Annotated[ReportQuery, Query()]
) -> Response:
    """Metrics, what sets each cluster apart, the search's history, and each column's role."""
    document = call.store.outputs.document(done.output, "report")
    if query.format == "json":
        return json_reply(document)
    page = render_page(
        job_id=done.job.id,
        options=done.job.options,
        warnings=done.job.warnings,
        result=done.result,
        report=Report.model_validate_json(document),
        picture=Picture.model_validate_json(call.store.outputs.document(done.output, "picture")),
        links=_downloads(call, done.job),
    )
    return HTMLResponse(page, headers={"Content-Security-Policy": _PAGE_POLICY})


def _downloads(call: Call, job: JobRecord) -> dict[str, str]:
    """Absolute, so that they still work once the page has been saved and forwarded."""
    base, links = str(call.request.base_url).rstrip("/"), Job.of(job).links
    return {
        "Table with clusters (Excel)": f"{base}{links.table}?format=xlsx",
        "Table with clusters (CSV)": f"{base}{links.table}",
        "Labels (CSV)": f"{base}{links.labels}?format=csv",
        "Centroids (CSV)": f"{base}{links.centroids}?format=csv",
        "This report (JSON)": f"{base}{links.report}",
    }
