"""For probes and monitoring. These need no key, and tell nothing of anybody's data."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from driftmeans.errors import Unavailable
from driftmeans.service import openapi
from driftmeans.service.context import SharedDep
from driftmeans.service.documents import Health
from driftmeans.service.prometheus import StatusCollector

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def check_alive() -> Health:
    """200 as long as this API process answers."""
    return Health()


@router.get("/readyz", responses=openapi.problems(503))
def check_ready(shared: SharedDep) -> Health:
    """200 while Redis answers, a warmed-up worker is alive, and no queue has stopped moving."""
    shared.store.connection.check_rights()
    queues = shared.store.status().queues
    if not (any(queue.workers for queue in queues.values()) and shared.can_predict):
        raise Unavailable("No worker is ready. A first start takes up to a minute to compile.")
    for size, queue in queues.items():
        if queue.cannot_load:
            raise Unavailable(f"The {size} queue has stopped: its jobs' file storage is away.")
        if queue.is_stalled:
            raise Unavailable(
                f"The {size} queue has not moved for {queue.idle_seconds:.0f} s. "
                f"Jobs waiting: {queue.waiting:,}. Workers alive: {queue.workers}."
            )
    return Health()


@router.get("/metrics", response_class=PlainTextResponse, responses=openapi.problems(503))
def get_metrics(shared: SharedDep) -> Response:
    """Queues, free space, waits, run times and outcomes of the whole service, for Prometheus."""
    text = generate_latest(StatusCollector(shared.store.status(), shared.store.space.rooms()))
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
