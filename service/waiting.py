"""Requests that wait for a job. Redis wakes them; nothing polls."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import suppress

from redis import RedisError

from service.context import Call
from worker.store.records import JobRecord

_LONGEST_WAIT_SECONDS = 3600
_RETRY_SECONDS = 1


async def wait_for_end(call: Call, job: JobRecord, wait: float | None) -> JobRecord:
    """The job once it is done, or as it stands when the time is up."""
    seconds = min(_preferred_wait(call) if wait is None else wait, _LONGEST_WAIT_SECONDS)
    if job.done or not seconds:
        return job
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            async for latest in follow(call, job, progress=False):
                job = latest
    return job if job.done else await _reread(call, job) or job


async def follow(call: Call, job: JobRecord, *, progress: bool) -> AsyncIterator[JobRecord]:
    """The job each time that it has changed, until it is done or the API shuts down."""
    events = call.context.events
    with events.watch(job.id, progress=progress) as changed:
        while not job.done and not events.closed:
            changed.clear()
            latest = await _reread(call, job)
            if latest is None:
                await asyncio.sleep(_RETRY_SECONDS)
                continue
            if latest != job:
                yield (job := latest)
            if not job.done:
                await changed.wait()


async def _reread(call: Call, job: JobRecord) -> JobRecord | None:
    """None while Redis is away: an accepted job must not be answered with an error."""
    with suppress(RedisError):
        return await asyncio.to_thread(call.store.jobs.get, call.owner, job.id)
    return None


def _preferred_wait(call: Call) -> float:
    """The wait in an RFC 7240 `Prefer` header."""
    prefer = ",".join(call.request.headers.getlist("prefer"))
    found = re.search(r'(?:^|,)\s*wait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', prefer, re.IGNORECASE)
    return float(found[1]) if found else 0
