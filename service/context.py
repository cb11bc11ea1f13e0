"""What the routes share. None of it is state that another replica would need."""

import asyncio
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from worker.settings import Settings
from worker.store import Store
from worker.store.events import Events


class Context:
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
class Call:
    """One request to a /v1 route."""

    request: Request
    owner: str
    context: Context

    @property
    def store(self) -> Store:
        return self.context.store

    @property
    def settings(self) -> Settings:
        return self.context.settings


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


async def _call(request: Request) -> Call:
    return Call(request, request.state.owner, request.app.state.context)


ContextDep = Annotated[Context, Depends(_context)]
CallDep = Annotated[Call, Depends(_call)]
