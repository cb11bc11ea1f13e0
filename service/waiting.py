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


def seconds_to_wait(wait: float | None, prefer: str | None) -> float:
    """The `wait` option, or else the wait in an RFC 7240 `Prefer` header."""
    if wait is None:
        preferred = re.search(r'(?:^|,)\s*wait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', prefer or "", re.I)
        wait = float(preferred[1]) if preferred else 0
    return min(wait, _LONGEST_WAIT_SECONDS)


async def wait_for_end(call: Call, job: JobRecord, seconds: float) -> JobRecord:
    """The job once it is done, or as it stands when the time is up."""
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
