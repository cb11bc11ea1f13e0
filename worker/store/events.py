"""News of changed jobs, for any number of waiting requests over one Redis connection."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from redis import RedisError
from redis.asyncio import Redis

from driftmeans.worker.settings import Settings

_CHANNEL = "dm:events"
_RECONNECT_SECONDS = 0.25


class Events:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._watchers: dict[str, set[asyncio.Event]] = {}
        self.closed = False

    @contextmanager
    def watch(self, job_id: str, *, progress: bool) -> Iterator[asyncio.Event]:
        """An event that is set when the job may have ended or, with `progress`, changed at all."""
        topic = f"changed:{job_id}" if progress else f"ended:{job_id}"
        changed = asyncio.Event()
        watchers = self._watchers.setdefault(topic, set())
        watchers.add(changed)
        try:
            yield changed
        finally:
            watchers.remove(changed)
            if not watchers:
                del self._watchers[topic]

    def close(self) -> None:
        """Let every waiting request go, for a shutdown."""
        self.closed = True
        self._wake(*self._watchers)

    async def listen(self) -> None:
        while True:
            with suppress(RedisError):
                await self._listen_until_cut_off()
            await asyncio.sleep(_RECONNECT_SECONDS)

    async def _listen_until_cut_off(self) -> None:
        patience = self._settings.redis_timeout_seconds
        redis = Redis.from_url(self._settings.redis_address, socket_connect_timeout=patience)
        async with redis, redis.pubsub() as news:
            await news.subscribe(_CHANNEL)
            pinged = False
            while True:
                message = await news.get_message(timeout=patience)
                if message is None:
                    if pinged:
                        return
                    await news.ping()
                elif message["type"] == "message":
                    topic = message["data"].decode()
                    self._wake(topic, topic.replace("ended:", "changed:"))
                elif message["type"] == "subscribe":
                    # Anything may have happened while nobody was listening.
                    self._wake(*self._watchers)
                pinged = message is None

    def _wake(self, *topics: str) -> None:
        for topic in topics:
            for changed in self._watchers.get(topic, ()):
                changed.set()
