"""Requests that wait for a job. Redis wakes them; nothing polls."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import suppress

from redis import RedisError

from driftmeans.service.context import RequestContext
from driftmeans.worker.store.records import JobRecord

_LONGEST_WAIT_SECONDS = 3600
_RETRY_SECONDS = 1


async def wait_for_end(
    context: RequestContext, job: JobRecord, wait: float | None, *, is_current: bool = False
) -> JobRecord:
    """The job once it is done, or as it stands when the time is up."""
    seconds = min(_preferred_wait(context) if wait is None else wait, _LONGEST_WAIT_SECONDS)
    if job.done or not seconds:
        return job
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            async for latest in follow(context, job, progress=False, is_current=is_current):
                job = latest
    return job if job.done else await _reread(context, job) or job


async def follow(
    context: RequestContext, job: JobRecord, *, progress: bool, is_current: bool = False
) -> AsyncIterator[JobRecord]:
    """The job each time that it has changed, until it is done or the API shuts down.

    `is_current` says that no event has come since `job` was read, which spares a read."""
    events = context.shared.events
    with events.subscribe(job.id, progress=progress) as changed:
        if is_current and not events.closed:
            await changed.wait()
        while not job.done and not events.closed:
            changed.clear()
            latest = changed.ended or await _reread(context, job)
            if latest is None:
                await asyncio.sleep(_RETRY_SECONDS)
                continue
            if latest != job:
                yield (job := latest)
            if not job.done:
                await changed.wait()


async def _reread(context: RequestContext, job: JobRecord) -> JobRecord | None:
    """None while Redis is away: an accepted job must not be answered with an error."""
    with suppress(RedisError):
        return await asyncio.to_thread(context.store.jobs.get, context.owner, job.id)
    return None


def _preferred_wait(context: RequestContext) -> float:
    """The wait in an RFC 7240 `Prefer` header."""
    prefer = ",".join(context.request.headers.getlist("prefer"))
    found = re.search(r'(?:^|,)\s*wait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', prefer, re.IGNORECASE)
    return float(found[1]) if found else 0
