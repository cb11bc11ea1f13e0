"""What the routes share. None of it is state that another replica would need."""

import asyncio
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from driftmeans.worker.settings import Settings
from driftmeans.worker.store import Store
from driftmeans.worker.store.events import Events


class SharedState:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings)
        self.events = Events(settings)
        self.can_predict = False
        # Each turn may hold a whole table in memory. They are counted apart, so that a small
        # workbook does not wait behind huge uploads, nor an upload behind slow downloads.
        self.large_uploads = asyncio.Semaphore(settings.max_large_reads)
        self.packed_uploads = asyncio.Semaphore(settings.max_large_reads)
        self.large_downloads = asyncio.Semaphore(settings.max_large_reads)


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


async def _shared(request: Request) -> SharedState:
    shared: SharedState = request.app.state.shared
    return shared


async def _context(request: Request) -> RequestContext:
    return RequestContext(request, request.state.owner, request.app.state.shared)


SharedDep = Annotated[SharedState, Depends(_shared)]
ContextDep = Annotated[RequestContext, Depends(_context)]
