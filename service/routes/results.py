"""The downloads of a job that has succeeded."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response
from redis import RedisError

from driftmeans.errors import NotFound
from driftmeans.explain.renaming import renamed
from driftmeans.explain.sheets import profile_sheets
from driftmeans.limits import MIB
from driftmeans.results.centroids import Centroids
from driftmeans.results.report import Report
from driftmeans.service import openapi
from driftmeans.service.context import ContextDep, RequestContext
from driftmeans.service.documents import Labels
from driftmeans.service.replies import download
from driftmeans.service.routes.queries import CentroidsQuery, LabelsQuery, TableQuery
from driftmeans.service.routes.succeeded import Succeeded, SucceededDep
from driftmeans.service.sources import open_listing
from driftmeans.streaming.rereading import HowRead, SourceTable
from driftmeans.tables.packing import open_table
from driftmeans.tables.writers.downloads import write_centroids, write_table
from driftmeans.tables.writers.labels import LabelledRows, write_labels
from driftmeans.tables.writers.workbook import Sheets
from driftmeans.worker.store.versions import known_options

router = APIRouter(
    prefix="/v1/jobs/{job_id}", tags=["results"], responses=openapi.problems(404, 409)
)

# Up to these sizes a reply is made whole, which takes a moment.
_SMALL_VALUES = 2**15
_SMALL_BYTES = MIB // 4


@router.get("/labels", response_model=Labels, responses=openapi.also("csv", "npy", "parquet"))
def get_labels(
    context: ContextDep, done: SucceededDep, query: Annotated[LabelsQuery, Query()]
) -> Response:
    """Each row's cluster and its distance from the centroid, in input order."""
    rows = range(done.result.rows)[query.offset :][: query.limit]
    with_ids = bool(done.job.stored_options["id_column"]) and query.format != "npy"
    batches = context.store.outputs.batches(done.output, rows, with_ids=with_ids)
    return download(
        context,
        write_labels(LabelledRows(rows=len(rows), batches=batches), format=query.format),
        format=query.format,
        name="labels",
        is_small=len(batches) == 1 and len(rows) <= _SMALL_VALUES,
        until=partial(_deleted, context, done.job.id),
    )


@router.get("/centroids", response_model=Centroids, responses=openapi.also("csv", "npy"))
def get_centroids(
    context: ContextDep, done: SucceededDep, query: Annotated[CentroidsQuery, Query()]
) -> Response:
    """The centroids in the data's units, and how each feature was scaled."""
    part = context.store.outputs.document_part(done.output, "centroids")
    if query.format == "json":
        chunks = part.chunks()
    else:
        found = Centroids.model_validate_json(part.read())
        chunks = write_centroids(
            found.features, found.clusters, found.centroids, format=query.format
        )
    is_small = done.result.k * len(done.result.features) <= _SMALL_VALUES
    return download(context, chunks, format=query.format, name="centroids", is_small=is_small)


@router.get("/table", response_class=Response, responses=openapi.also("csv", "xlsx", "parquet"))
def get_table(
    context: ContextDep, done: SucceededDep, query: Annotated[TableQuery, Query()]
) -> Response:
    """The input as it was sent, with `cluster`, `distance` and `cluster_name` added.

    A workbook also has sheets that describe the clusters.
    """
    part = context.store.jobs.table_part(done.job)
    chunks = write_table(
        _source_table(context, done) if done.job.has_source else open_table(part.read),
        partial(context.store.outputs.rows, done.output),
        format=query.format,
        cluster_names=_cluster_names(context, done),
        more_sheets=_profile_sheets(context, done) if query.format == "xlsx" else {},
    )
    return download(
        context,
        chunks,
        format=query.format,
        name="clustered",
        is_small=not done.job.has_source and part.size <= _SMALL_BYTES,
        until=partial(_deleted, context, done.job.id),
    )


def _source_table(context: RequestContext, done: Succeeded) -> SourceTable:
    how = HowRead.model_validate_json(context.store.outputs.document(done.output, "how_read"))
    source = open_listing(
        context,
        context.store.jobs.listing(done.job),
        known_options(done.job),
        layout=how.layout,
        allowed_bytes=how.allowed_bytes,
    )
    return SourceTable(source, how, done.result.rows)


def _cluster_names(context: RequestContext, done: Succeeded) -> dict[int, str]:
    """None at all for a job of format 1, until its owner names a cluster."""
    names = context.store.outputs.automatic_names(done.output) | done.job.cluster_names
    if not any(names.values()):
        return {}
    return {number: name or f"Cluster {number}" for number, name in names.items()}


def _profile_sheets(context: RequestContext, done: Succeeded) -> Sheets:
    report = Report.model_validate_json(context.store.outputs.document(done.output, "report"))
    sheets = profile_sheets(renamed(report, done.job.cluster_names))
    # The table's own sheet is called `clusters`.
    return {"summary" if name == "Clusters" else name.lower(): sheets[name] for name in sheets}


async def _deleted(context: RequestContext, job_id: str) -> None:
    """Returns once the job is gone."""
    with context.shared.events.subscribe(job_id, progress=False) as ended, suppress(NotFound):
        while True:
            with suppress(RedisError):
                await asyncio.to_thread(context.store.outputs.find, context.owner, job_id)
            await ended.wait()
            ended.clear()
