"""What the routes share. None of it is state that another replica would need."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from driftmeans.worker.settings import Settings
from driftmeans.worker.store import Store
from driftmeans.worker.store.events import Events

_DOWNLOAD_THREADS = 3


class SharedState:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings)
        self.events = Events(settings)
        self.can_predict = False
        # Each turn may hold a whole table in memory. They are counted apart, so that a small
        # workbook does not wait behind huge uploads.
        self.large_uploads = asyncio.Semaphore(settings.max_large_reads)
        self.compressed_uploads = asyncio.Semaphore(settings.max_large_reads)
        self.source_reads = threading.BoundedSemaphore(settings.max_large_reads)
        # Downloads queue here for each chunk. The allocators keep memory for every thread that
        # has made one, so there are few.
        self.download_threads = ThreadPoolExecutor(_DOWNLOAD_THREADS)


@dataclass(frozen=True)
class RequestContext:
    """One request to a /v1 route."""

    request: Request
    owner: str
    shared: SharedState

    @property
    def store(self) -> Store:
        return self.shared.store

    @property
    def settings(self) -> Settings:
        return self.shared.settings

    @property
    def root_path(self) -> str:
        return self.shared.settings.root_path


async def _shared(request: Request) -> SharedState:
    shared: SharedState = request.app.state.shared
    return shared


async def _context(request: Request) -> RequestContext:
    return RequestContext(request, request.state.owner, request.app.state.shared)


SharedDep = Annotated[SharedState, Depends(_shared)]
ContextDep = Annotated[RequestContext, Depends(_context)]
