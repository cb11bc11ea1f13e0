"""A job's report, as JSON or as a page."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse

from driftmeans.results.picture import Picture
from driftmeans.results.report import Report
from driftmeans.service import openapi
from driftmeans.service.context import ContextDep, RequestContext
from driftmeans.service.documents import Job
from driftmeans.service.replies import json_reply
from driftmeans.service.report import render_page
from driftmeans.service.routes.queries import ReportQuery
from driftmeans.service.routes.succeeded import SucceededDep
from driftmeans.worker.store.records import JobRecord
from driftmeans.worker.store.versions import known_options

router = APIRouter(
    prefix="/v1/jobs/{job_id}", tags=["results"], responses=openapi.problems(404, 409)
)

_PAGE_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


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
        options=known_options(done.job),
        warnings=done.job.warnings,
        result=done.result,
        report=Report.model_validate_json(document),
        picture=Picture.model_validate_json(context.store.outputs.document(done.output, "picture")),
        links=_downloads(context, done.job),
    )
    return HTMLResponse(page, headers={"Content-Security-Policy": _PAGE_POLICY})


def _downloads(context: RequestContext, job: JobRecord) -> dict[str, str]:
    """Absolute, so that they still work once the page has been saved and forwarded."""
    # The base ends in the path prefix.
    base, links = str(context.request.base_url).rstrip("/"), Job.of(job, "").links
    return {
        "Table with clusters (Excel)": f"{base}{links.table}?format=xlsx",
        "Table with clusters (CSV)": f"{base}{links.table}",
        "Labels (CSV)": f"{base}{links.labels}?format=csv",
        "Centroids (CSV)": f"{base}{links.centroids}?format=csv",
        "This report (JSON)": f"{base}{links.report}",
    }
