"""Share links: each opens one job's page and downloads, with no key."""

import asyncio
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, Field

from driftmeans.service import openapi
from driftmeans.service.context import ContextDep, SharedDep
from driftmeans.service.documents import ShareRequest
from driftmeans.service.intake.json_body import read_json
from driftmeans.service.intake.options import validate
from driftmeans.service.pages.downloads import download_links
from driftmeans.service.routes import report, results
from driftmeans.service.routes.jobs import JobId
from driftmeans.service.routes.queries import Strict
from driftmeans.service.routes.succeeded import SucceededDep
from driftmeans.worker.store.shares import Share

_WEEK = 7 * 86_400


class ShareQuery(ShareRequest, Strict):
    pass


class ShareLink(BaseModel):
    url: str = Field(description="It is the only secret, and cannot be fetched again.")
    expires_at: datetime


router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"], responses=openapi.problems(404))


@router.post(
    "/share",
    status_code=201,
    responses=openapi.problems(400, 409, 413, 415, 507),
    openapi_extra=openapi.SHARE_REQUEST,
)
async def share_job(
    context: ContextDep, done: SucceededDep, query: Annotated[ShareQuery, Query()]
) -> ShareLink:
    """Make a link that opens this job's page and downloads, all its rows included, with no key."""

    def create(document: Any) -> Share:
        seconds = validate(ShareRequest, document).expires_in or query.expires_in or _WEEK
        return context.store.shares.create(context.owner, done.job.id, seconds=seconds)

    share = await read_json(context, create, default=b"{}")
    url = context.request.url_for("show_shared_report", job_id=done.job.id, secret=share.secret)
    return ShareLink(url=str(url), expires_at=share.expires_at)


@router.delete("/share", status_code=204)
def revoke_shares(context: ContextDep, job_id: JobId) -> None:
    """Revoke every link to this job."""
    context.store.shares.revoke(context.owner, job_id)


async def _act_for_owner(request: Request, shared: SharedDep, job_id: str, secret: str) -> None:
    """The routes below then find the job, as its owner would, and can reach no other."""
    request.state.owner = await asyncio.to_thread(shared.store.shares.owner, job_id, secret)


shared_router = APIRouter(
    prefix="/shared/{job_id}/{secret}",
    dependencies=[Depends(_act_for_owner)],
    include_in_schema=False,
)
shared_router.add_api_route("/report", report.get_report)
shared_router.add_api_route("/table", results.get_table)
shared_router.add_api_route("/labels", results.get_labels)
shared_router.add_api_route("/centroids", results.get_centroids)


@shared_router.get("")
def show_shared_report(context: ContextDep, done: SucceededDep) -> Response:
    """Any query is passed over, since mail programs add their own."""
    address = context.request.url.replace(query="")
    return report.report_page(context, done, download_links(str(address)))
