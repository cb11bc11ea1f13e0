"""Share links: each opens one job's page and downloads, with no key."""

import asyncio
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Query, Request, Response
from pydantic import BaseModel, Field

from driftmeans.service import openapi
from driftmeans.service.context import ContextDep, SharedDep
from driftmeans.service.pages.downloads import download_links
from driftmeans.service.routes import report, results
from driftmeans.service.routes.jobs import JobId
from driftmeans.service.routes.queries import Strict
from driftmeans.service.routes.succeeded import SucceededDep

_DAY = 86_400


class ShareRequest(Strict):
    expires_in: int | None = Field(
        None,
        ge=1,
        le=365 * _DAY,
        description="Seconds until the link expires: a week by default. It never outlives the job.",
    )


class ShareLink(BaseModel):
    url: str = Field(description="It is the only secret, and cannot be fetched again.")
    expires_at: datetime


router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"], responses=openapi.problems(404))


@router.post("/share", status_code=201, responses=openapi.problems(409, 507))
def share_job(
    context: ContextDep,
    done: SucceededDep,
    query: Annotated[ShareRequest, Query()],
    body: Annotated[ShareRequest | None, Body()] = None,
) -> ShareLink:
    """Make a link that opens this job's page and downloads, all its rows included, with no key."""
    seconds = (body and body.expires_in) or query.expires_in or 7 * _DAY
    share = context.store.shares.create(context.owner, done.job.id, seconds=seconds)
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
