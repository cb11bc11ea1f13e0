"""A job's report, as JSON or as a page."""

import asyncio
from collections.abc import Mapping
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field

from driftmeans.errors import NoResult
from driftmeans.explain.renaming import renamed
from driftmeans.results.picture import Picture
from driftmeans.results.report import Report
from driftmeans.service import openapi
from driftmeans.service.context import ContextDep, RequestContext
from driftmeans.service.pages.downloads import download_links
from driftmeans.service.pages.rendering import is_navigation, page_response, render
from driftmeans.service.replies import json_reply
from driftmeans.service.report import render_page
from driftmeans.service.routes.jobs import JobDep
from driftmeans.service.routes.queries import JobQuery
from driftmeans.service.routes.succeeded import Succeeded, succeeded
from driftmeans.service.waiting import wait_for_end
from driftmeans.worker.store.versions import known_options

router = APIRouter(
    prefix="/v1/jobs/{job_id}", tags=["results"], responses=openapi.problems(404, 409)
)


class ReportQuery(JobQuery):
    format: Literal["json", "html"] = Field("json", description="`html` is a page with plots.")
    download: bool = Field(False, description="Makes a browser save the report as a file.")


@router.get("/report", response_model=Report, responses=openapi.also("html"))
async def get_report(
    context: ContextDep, job: JobDep, query: Annotated[ReportQuery, Query()]
) -> Response:
    """Each cluster's name, profile, rule and stability, the metrics, and each column's role."""
    job = await wait_for_end(context, job, query.wait)
    request = context.request
    if job.status != "succeeded" and is_navigation(request.scope):
        return page_response(render("no_report.html", request.scope, job=job), NoResult.status)
    done = await succeeded(job)
    if query.format == "json":
        reply = await asyncio.to_thread(_report_json, context, done)
    else:
        # A page that is fetched to be kept must not lead back to a job that will expire.
        is_live = is_navigation(request.scope) and not query.download
        links = download_links(request.url.path.removesuffix("/report")) if is_live else {}
        reply = await asyncio.to_thread(report_page, context, done, links)
    if query.download:
        reply.headers["Content-Disposition"] = f'attachment; filename="report.{query.format}"'
    return reply


def report_page(context: RequestContext, done: Succeeded, links: Mapping[str, str]) -> Response:
    picture = context.store.outputs.document(done.output, "picture")
    options = known_options(done.job)
    html = render_page(
        job_id=done.job.id,
        job_name=done.job.name or options.name,
        options=options,
        warnings=done.job.warnings,
        result=done.result,
        report=_report(context, done),
        picture=Picture.model_validate_json(picture),
        links=links,
    )
    return page_response(html)


def _report_json(context: RequestContext, done: Succeeded) -> Response:
    if done.job.cluster_names:
        return json_reply(_report(context, done).model_dump_json())
    return json_reply(context.store.outputs.document(done.output, "report"))


def _report(context: RequestContext, done: Succeeded) -> Report:
    stored = Report.model_validate_json(context.store.outputs.document(done.output, "report"))
    return renamed(stored, done.job.cluster_names)
