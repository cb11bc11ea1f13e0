"""Turns a writer's chunks into a reply."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Mapping
from concurrent.futures import Executor

from fastapi import Response
from redis import RedisError
from starlette.types import Receive, Scope, Send

from driftmeans.errors import Problem
from driftmeans.service.context import RequestContext
from driftmeans.tables.writers.formats import MEDIA_TYPES

_NO_HEADERS: Mapping[str, str] = {}


def json_reply(document: str | bytes) -> Response:
    return Response(document, media_type="application/json")


def download(
    context: RequestContext,
    chunks: Iterator[bytes],
    *,
    format: str,
    name: str,
    is_small: bool,
    headers: Mapping[str, str] = _NO_HEADERS,
    until: Callable[[], Awaitable[None]] | None = None,
) -> Response:
    """Whole if it is small, which is quicker and blocks, and else streamed.

    A streamed reply is broken off when `until` returns.
    """
    headers = {"X-Content-Type-Options": "nosniff", **headers}
    if format != "json":
        headers["Content-Disposition"] = f'attachment; filename="{name}.{format}"'
    if is_small:
        return Response(b"".join(chunks), 200, headers, MEDIA_TYPES[format])
    return _Stream(chunks, headers, MEDIA_TYPES[format], context.shared.download_threads, until)


class _Stream(Response):
    """Makes each chunk only once the last has been sent. A caller that pauses holds no thread."""

    def __init__(
        self,
        chunks: Iterator[bytes],
        headers: Mapping[str, str],
        media_type: str,
        threads: Executor,
        until: Callable[[], Awaitable[None]] | None,
    ) -> None:
        self.status_code, self.media_type, self.background = 200, media_type, None
        # nginx would otherwise fetch the whole reply at once, onto its own disk.
        self.init_headers({**headers, "X-Accel-Buffering": "no"})
        self._chunks, self._threads, self._until = chunks, threads, until

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Up to here, a failure can still be answered with a problem document.
        first = await self._next_chunk()
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        async with asyncio.TaskGroup() as group:
            tasks = [
                group.create_task(self._send_all(first, scope, send)),
                group.create_task(self._watch(scope)),
            ]
            del first
            # The server says this when the reply is complete, too.
            while (await receive())["type"] != "http.disconnect":
                pass
            for task in tasks:
                task.cancel()
        # The cancelled tasks refer to this reply, until the garbage collector comes round.
        del self._chunks

    async def _send_all(self, chunk: bytes | None, scope: Scope, send: Send) -> None:
        try:
            while chunk is not None:
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
                chunk = await self._next_chunk()
        except (Problem, RedisError):
            # Without its last chunk, the caller cannot take the reply for a whole one.
            scope["state"]["hang_up"]()
        else:
            await send({"type": "http.response.body"})

    async def _watch(self, scope: Scope) -> None:
        if self._until:
            await self._until()
            scope["state"]["hang_up"]()

    async def _next_chunk(self) -> bytes | None:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._threads, next, self._chunks, None)
