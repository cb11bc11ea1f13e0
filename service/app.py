"""The app factory."""

import asyncio
import gc
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version

import structlog
from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from redis import RedisError

from driftmeans.kernels import nearest
from driftmeans.service import openapi
from driftmeans.service.access import AccessMiddleware
from driftmeans.service.context import SharedState
from driftmeans.service.errors import add_error_handlers
from driftmeans.service.routes import datasets, docs, health, jobs, models, predictions, results
from driftmeans.service.webhooks import JobEnded, WebhookSender

_THREADS = 32
_TAGS = ("jobs", "results", "predictions", "datasets", "models", "health")

_DESCRIPTION = """
K-Means clustering as a service, searched by random drift particle swarm optimisation.

**To try it:** open `POST /v1/jobs`, choose a file, and press Execute.
Then give the job's `id` to a route under *results*, or open its `links.page` in a new tab.

Errors are RFC 9457 problem documents, whose `detail` says what to change.
"""

log = structlog.get_logger()


def create_app(shared: SharedState) -> FastAPI:
    app: FastAPI = FastAPIOffline(
        title="driftmeans",
        version=version("driftmeans"),
        description=_DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        static_url=docs.ASSETS,
        openapi_tags=[{"name": tag} for tag in _TAGS],
        lifespan=_lifespan,
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
    )
    app.state.shared = shared
    app.add_middleware(AccessMiddleware, settings=shared.settings)
    add_error_handlers(app)
    # Routes are tried in order, and a prediction is the one request that such a cost shows in.
    for module in (predictions, jobs, results, datasets, models):
        app.include_router(module.router, responses=openapi.problems(401, 403, 422, 503))
    app.include_router(health.router)
    app.include_router(docs.router)

    @app.webhooks.post("job-ended", operation_id="job_ended", responses=openapi.problems(422))
    def job_ended(event: JobEnded) -> None:
        """Sent to a job's `webhook_url`, signed to the Standard Webhooks specification."""

    openapi.complete(app.openapi(), keyed=bool(shared.settings.api_keys))
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    shared: SharedState = app.state.shared
    # Most of these threads wait for Redis, so their number does not follow the cores.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
    chores = [shared.events.listen(), _warm_up(shared), _keep_house(shared)]
    if shared.settings.webhook_hosts:
        chores.append(WebhookSender(shared.store, shared.settings).run())
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(chore) for chore in chores]
        yield
        for task in tasks:
            task.cancel()


async def _warm_up(shared: SharedState) -> None:
    """In the background, so that a first start accepts jobs while it compiles."""
    await asyncio.to_thread(nearest.warm_up)
    # What start-up made stays for good, and need not be searched by every full collection.
    gc.freeze()
    shared.can_predict = True


async def _keep_house(shared: SharedState) -> None:
    """Workers sweep too. This is for when none is left to do so."""
    risks = None
    while True:
        with suppress(RedisError):
            if risks is None:
                risks = await asyncio.to_thread(shared.store.connection.risks)
                for risk in risks:
                    log.warning(f"Redis is not safe for jobs: {risk}")
            await asyncio.to_thread(shared.store.upkeep.sweep)
        await asyncio.sleep(1)
