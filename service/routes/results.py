"""What a job that has succeeded can be asked for."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import HTMLResponse

from driftmeans.errors import Unavailable
from driftmeans.results.centroids import Centroids
from driftmeans.results.picture import Picture
from driftmeans.results.report import Report
from driftmeans.results.summary import Result
from driftmeans.service import openapi
from driftmeans.service.context import ContextDep, RequestContext
from driftmeans.service.documents import Job, Labels
from driftmeans.service.report import render_page
from driftmeans.service.routes.jobs import JobDep
from driftmeans.service.routes.queries import ArrayQuery, LabelsQuery, ReportQuery, TableQuery
from driftmeans.service.routes.replies import chunked_reply, json_reply
from driftmeans.tables.writers.downloads import write_centroids, write_labels, write_table
from driftmeans.worker.store.outputs import no_result
from driftmeans.worker.store.records import JobRecord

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


async def _turn_to_download(context: ContextDep, done: SucceededDep) -> AsyncIterator[None]:
    """A table stays in memory until its last byte is sent, so large ones take turns."""
    async with AsyncExitStack() as turn:
        if done.result.rows * len(done.result.features) > _LARGE_TABLE_CELLS:
            try:
                async with asyncio.timeout(_TURN_SECONDS):
                    await turn.enter_async_context(context.shared.large_downloads)
            except TimeoutError:
                raise Unavailable("Other large tables are being sent. Try again shortly.") from None
        yield


@router.get("/labels", response_model=Labels, responses=openapi.also("csv", "npy"))
def get_labels(
    context: ContextDep, done: SucceededDep, query: Annotated[LabelsQuery, Query()]
) -> Response:
    """Each row's cluster and its distance from the centroid, in input order."""
    outputs = context.store.outputs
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
    context: ContextDep, done: SucceededDep, query: Annotated[ArrayQuery, Query()]
) -> Response:
    """The centroids in the data's units, and how each feature was scaled."""
    document = context.store.outputs.document(done.output, "centroids")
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
def get_table(
    context: ContextDep, done: SucceededDep, query: Annotated[TableQuery, Query()]
) -> Response:
    """The input as it was sent, with `cluster` and `distance` added."""
    outputs, rows = context.store.outputs, range(done.result.rows)
    chunks = write_table(
        context.store.jobs.table(done.job),
        outputs.labels(done.output, rows),
        outputs.distances(done.output, rows),
        format=query.format,
    )
    return chunked_reply(chunks, format=query.format, name="clustered")


@router.get("/report", response_model=Report, responses=openapi.also("html"))
def get_report(
    context: ContextDep, done: SucceededDep, query: Annotated[ReportQuery, Query()]
) -> Response:
    """Metrics, what sets each cluster apart, the search's history, and each column's role."""
    document = context.store.outputs.document(done.output, "report")
    if query.format == "json":
        return json_reply(document)
    page = render_page(
        job_id=done.job.id,
        options=done.job.options,
        warnings=done.job.warnings,
        result=done.result,
        report=Report.model_validate_json(document),
        picture=Picture.model_validate_json(context.store.outputs.document(done.output, "picture")),
        links=_downloads(context, done.job),
    )
    return HTMLResponse(page, headers={"Content-Security-Policy": _PAGE_POLICY})


def _downloads(context: RequestContext, job: JobRecord) -> dict[str, str]:
    """Absolute, so that they still work once the page has been saved and forwarded."""
    base, links = str(context.request.base_url).rstrip("/"), Job.of(job).links
    return {
        "Table with clusters (Excel)": f"{base}{links.table}?format=xlsx",
        "Table with clusters (CSV)": f"{base}{links.table}",
        "Labels (CSV)": f"{base}{links.labels}?format=csv",
        "Centroids (CSV)": f"{base}{links.centroids}?format=csv",
        "This report (JSON)": f"{base}{links.report}",
    }
