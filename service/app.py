"""The app factory."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi_offline import FastAPIOffline

from driftmeans.features.text import offered
from driftmeans.kernels import nearest
from driftmeans.service import openapi
from driftmeans.service.access import AccessMiddleware
from driftmeans.service.context import SharedState
from driftmeans.service.errors import add_error_handlers
from driftmeans.service.maintenance import maintain
from driftmeans.service.pages.problems import ProblemPageMiddleware
from driftmeans.service.root_path import RootPathMiddleware
from driftmeans.service.routes import (
    datasets,
    health,
    jobs,
    models,
    pages,
    predictions,
    report,
    results,
    shares,
)
from driftmeans.service.routes.queries import refuse_unexpected_query
from driftmeans.service.shutdown import ShutdownMiddleware
from driftmeans.service.webhooks import JobEnded, WebhookSender
from driftmeans.worker.machine import settle_garbage_collector

_THREADS = 32
_TAGS = ("jobs", "results", "predictions", "datasets", "models", "health")

_DESCRIPTION = """
K-Means clustering as a service, searched by random drift particle swarm optimisation.

**To try it:** open `POST /v1/jobs`, choose a file, and press Execute.
Then give the job's `id` to a route under *results*, or open its `links.page` in a new tab.

Errors are RFC 9457 problem documents, whose `detail` says what to change.
"""


def create_app(shared: SharedState) -> FastAPI:
    offered.offer(shared.settings.text_models)
    app: FastAPI = FastAPIOffline(
        title="driftmeans",
        version=version("driftmeans"),
        description=_DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        static_url=pages.SWAGGER_FILES,
        openapi_tags=[{"name": tag} for tag in _TAGS],
        lifespan=_lifespan,
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
    )
    app.state.shared = shared
    app.add_middleware(AccessMiddleware, settings=shared.settings)
    # The last to be added is the first to see a request.
    app.add_middleware(ProblemPageMiddleware)
    app.add_middleware(RootPathMiddleware, root_path=shared.settings.root_path)
    app.add_middleware(ShutdownMiddleware)
    add_error_handlers(app)
    # Routes are tried in order, and a prediction is the one request that such a cost shows in.
    for module in (predictions, jobs, results, report, shares, datasets, models):
        app.include_router(
            module.router,
            dependencies=[Depends(refuse_unexpected_query)],
            responses=openapi.problems(401, 403, 422, 503),
        )
    app.include_router(health.router)
    app.include_router(pages.router)
    app.include_router(shares.shared_router)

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
    background = [shared.events.listen(), _warm_up(shared), maintain(shared.store)]
    if shared.settings.webhook_hosts:
        background.append(WebhookSender(shared.store, shared.settings).run())
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(work) for work in background]
        yield
        for task in tasks:
            task.cancel()


async def _warm_up(shared: SharedState) -> None:
    """In the background, so that a first start accepts jobs while it compiles."""
    await asyncio.to_thread(nearest.warm_up)
    settle_garbage_collector()
    shared.can_predict = True
