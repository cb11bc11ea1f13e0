"""For probes and monitoring. These need no key, and tell nothing of anybody's data."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from service import openapi
from service.context import ContextDep
from service.documents import Health
from service.prometheus import CensusCollector
from worker.problems import Unavailable

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def check_alive() -> Health:
    """200 as long as this API process answers."""
    return Health()


@router.get("/readyz", responses=openapi.problems(503))
def check_ready(context: ContextDep) -> Health:
    """200 once Redis answers and a warmed-up worker is alive."""
    if not (any(context.store.upkeep.census().workers.values()) and context.can_predict):
        raise Unavailable("No worker is ready. A first start takes up to a minute to compile.")
    return Health()


@router.get("/metrics", response_class=PlainTextResponse, responses=openapi.problems(503))
def get_metrics(context: ContextDep) -> Response:
    """Queue depth, waits, run times and outcomes of the whole service, for Prometheus."""
    text = generate_latest(CensusCollector(context.store.upkeep.census()))
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
