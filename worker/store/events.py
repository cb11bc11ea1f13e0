"""Wakes the requests that wait for a job, however many, over one Redis connection."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

import orjson
import structlog
from redis.asyncio import Redis
from redis.exceptions import NoPermissionError, RedisError

from driftmeans.worker.settings import Settings
from driftmeans.worker.store.client import FollowsFailover
from driftmeans.worker.store.records import JobRecord
from driftmeans.worker.store.versions import read_job

_CHANNEL = "dm:events"
_RECONNECT_SECONDS = 0.25
# Without the right to subscribe, requests look at their jobs this often, and this many times
# before the right is tried again.
_POLL_SECONDS, _POLLS = 0.1, 600
_PING_SECONDS = 1

log = structlog.get_logger()


class Change(asyncio.Event):
    # The job, if the event that told of its end brought it along.
    ended: JobRecord | None = None


class Events:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._subscribers: dict[str, set[Change]] = {}
        self._has_polled = False
        self.closed = False
        # While this stays the same, no job has ended.
        self.endings = 0

    @contextmanager
    def subscribe(self, job_id: str, *, progress: bool) -> Iterator[Change]:
        """An event that is set when the job may have ended or, with `progress`, changed at all."""
        topic = f"changed:{job_id}" if progress else f"ended:{job_id}"
        changed = Change()
        subscribers = self._subscribers.setdefault(topic, set())
        subscribers.add(changed)
        try:
            yield changed
        finally:
            subscribers.remove(changed)
            if not subscribers:
                del self._subscribers[topic]

    def close(self) -> None:
        """Let every waiting request go, for a shutdown."""
        self.closed = True
        self._wake(*self._subscribers)

    async def listen(self) -> None:
        while True:
            try:
                await self._listen_until_cut_off()
            except NoPermissionError:
                await self._poll()
            except RedisError:
                await asyncio.sleep(_RECONNECT_SECONDS)

    async def _listen_until_cut_off(self) -> None:
        timeout = self._settings.redis_timeout_seconds
        failovers = FollowsFailover.failovers
        redis = Redis.from_url(self._settings.redis_address, socket_connect_timeout=timeout)
        async with redis, redis.pubsub() as pubsub:
            await pubsub.subscribe(_CHANNEL)
            heard_at = time.monotonic()
            while failovers == FollowsFailover.failovers:
                message = await pubsub.get_message(timeout=_PING_SECONDS)
                if message is None:
                    if time.monotonic() - heard_at > _PING_SECONDS + timeout:
                        return
                    await pubsub.ping()
                    continue
                heard_at = time.monotonic()
                if message["type"] == "message":
                    self._pass_on(message["data"].decode(errors="replace"))
                elif message["type"] == "subscribe":
                    # Anything may have happened while nobody was listening.
                    self._wake_all()

    async def _poll(self) -> None:
        if not self._has_polled:
            self._has_polled = True
            log.warning(
                "The Redis user may not use channels, so waiting requests poll, which is slower. "
                "Add &dm:* &rq:* to its ACL."
            )
        for _ in range(_POLLS):
            self._wake_all()
            await asyncio.sleep(_POLL_SECONDS)

    def _pass_on(self, message: str) -> None:
        topic, _, record = message.partition(" ")
        self.endings += topic.startswith("ended:")
        topics = {topic, topic.replace("ended:", "changed:")} & self._subscribers.keys()
        self._wake(*topics, ended=read_job(orjson.loads(record)) if topics and record else None)

    def _wake_all(self) -> None:
        self.endings += 1
        self._wake(*self._subscribers)

    def _wake(self, *topics: str, ended: JobRecord | None = None) -> None:
        for topic in topics:
            for changed in self._subscribers.get(topic, ()):
                changed.ended = ended
                changed.set()
