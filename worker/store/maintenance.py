"""Recurring work that no request asks for. Any number of processes may do it at once."""

import time
from typing import Any

import structlog

from driftmeans.errors import WorkerLost
from driftmeans.limits import MIB
from driftmeans.worker.store.connection import Connection
from driftmeans.worker.store.space import Space

_STATS = "dm:stats"

log = structlog.get_logger()


class Maintenance:
    def __init__(self, connection: Connection, space: Space) -> None:
        self._connection = connection
        self._space = space
        self._purged_at = time.monotonic()

    def sweep(self) -> None:
        """Erase what has expired, and queue again the jobs whose worker or entry is lost."""
        self._run("sweep")

    def recover_slot(self, worker_slot: str) -> None:
        """Take back the job, if any, that the last worker in this slot died with."""
        self._run("recover_slot", worker_slot=worker_slot)

    def requeue_format_1(self, job_ids: list[str]) -> None:
        self._run("requeue_format_1", ids=job_ids)

    def purge_log(self) -> None:
        """Rewrite Redis's log if it has held deleted data long enough, or its disk is full."""
        connection, disk = self._connection, self._space.room("redis_disk")
        counts = connection.redis.hmget(_STATS, ["erased", "purged"])
        erased, purged = (int(count or 0) for count in counts)
        if erased == purged:
            self._purged_at = time.monotonic()
        is_due = time.monotonic() - self._purged_at >= (connection.settings.purge_seconds or 0)
        margin = min(disk.total / 20, 64 * MIB)
        frees_space = disk.for_uploads < margin and (
            erased != purged or connection.log.growth() > margin
        )
        if (is_due or frees_space) and self._space.can_rewrite_log():
            self._purged_at = time.monotonic()
            if connection.log.rewrite():
                connection.run("note_purge", erased=erased)
            else:
                log.warning("Redis could not rewrite its log, which still holds deleted data")

    def _run(self, op: str, **arguments: Any) -> None:
        max_attempts = self._connection.settings.max_attempts
        problem = WorkerLost(
            f"The worker died or fell silent during each of {max_attempts} attempts, most likely "
            "because it ran out of memory. Send less data, or give the workers more memory."
        )
        error = problem.document().model_dump_json()
        found = self._connection.run(op, max_attempts=max_attempts, error=error, **arguments)
        for job_id in found["lost_jobs"]:
            log.warning("worker lost", job_id=job_id)
        queues = self._connection.queues
        if found["new_entries"]:
            queues.enqueue(*found["new_entries"])
        queues.mark_failed(found["failed_entries"], reason=problem.title)
        queues.delete(found["idle_entries"])
