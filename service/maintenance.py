"""The API's recurring work. Each task has its own loop, so a slow one delays no other."""

import asyncio
from collections.abc import Callable

import structlog
from redis import RedisError

from driftmeans.errors import Problem
from driftmeans.worker.store import Store, migration
from driftmeans.worker.store.queues import Size
from driftmeans.worker.store.space import Place

_SCAN_SECONDS = 600
_RETRY_SECONDS = 2

log = structlog.get_logger()


async def maintain(store: Store) -> None:
    tasks: list[tuple[float, Callable[[], None]]] = [
        # Workers sweep too. This is for when none is left to do so.
        (1, store.maintenance.sweep),
        (1, _Monitor(store).check),
        (_SCAN_SECONDS, lambda: migration.requeue_old_jobs(store)),
    ]
    if store.folders:
        tasks += [
            (0.5, store.folders.delete_unused),
            (_SCAN_SECONDS, store.folders.mark_unknown),
            (_SCAN_SECONDS, lambda: migration.move_bulk_data(store)),
        ]
    if store.connection.settings.purge_seconds:
        tasks.append((1, store.maintenance.purge_log))
    await asyncio.gather(*(_repeat(task, seconds) for seconds, task in tasks))


async def _repeat(task: Callable[[], None], seconds: float) -> None:
    while True:
        pause = seconds
        try:
            await asyncio.to_thread(task)
        # The monitor, or the storage, has logged what the operator can do about these.
        except (RedisError, Problem):
            pause = max(_RETRY_SECONDS, seconds / 100)
        except Exception as error:
            log.error("a maintenance task crashed", exc_info=error)
        await asyncio.sleep(pause)


class _Monitor:
    """Logs an unsafe Redis at the start, and low space and stalled queues as they come and go."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._has_checked_redis = False
        self._low: set[Place] = set()
        self._stalled: set[Size] = set()

    def check(self) -> None:
        if not self._has_checked_redis:
            for risk in self._store.connection.log.risks():
                log.warning(f"Redis is not safe for jobs: {risk}")
            try:
                self._store.connection.check_rights()
            except Problem as problem:
                log.error(str(problem))
            self._has_checked_redis = True

        rooms = self._store.space.rooms()
        low = {place for place, room in rooms.items() if room.is_low}
        for place in low - self._low:
            free = max(int(rooms[place].for_uploads), 0)
            log.warning("space is running out", place=place, free_bytes=free)
        for place in self._low - low:
            log.info("there is enough space again", place=place)
        self._low = low

        queues = self._store.status().queues
        stalled = {size for size, queue in queues.items() if queue.is_stalled}
        for size in stalled - self._stalled:
            log.warning("a queue has stopped moving", queue=size, workers=queues[size].workers)
        for size in self._stalled - stalled:
            log.info("a queue is moving again", queue=size)
        self._stalled = stalled
