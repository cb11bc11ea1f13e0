"""What no request asks for: lost workers, expiry, webhooks that are due, and counts."""

from typing import Literal

import structlog
from pydantic import BaseModel

from driftmeans.errors import WorkerLost
from driftmeans.worker.store.connection import Connection
from driftmeans.worker.store.queues import Size
from driftmeans.worker.store.records import JobRecord

# Upper bounds, in seconds, of the histograms of waits and run times.
BUCKETS = (
    "0.005",
    "0.025",
    "0.1",
    "0.25",
    "1.0",
    "2.5",
    "10.0",
    "30.0",
    "120.0",
    "600.0",
    "3600.0",
)

_GRACE_SECONDS = 3

log = structlog.get_logger()


class Census(BaseModel):
    queued: dict[Size, int]
    running: int
    workers: dict[Size, int]
    # Counters, such as `finished:failed` or `wait:small:0.1`.
    stats: dict[str, float]


class Upkeep:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def sweep(self) -> None:
        """Erase what has expired, and take jobs from workers that have fallen silent."""
        self._recover("sweep", queues=self._connection.queue_keys, grace=_GRACE_SECONDS)

    def take_seat(self, seat: str) -> None:
        """Take back the job, if any, that the last worker in this seat died with."""
        self._recover("take_seat", seat=seat)

    def census(self) -> Census:
        return Census.model_validate(
            self._connection.run("census", queues=self._connection.queue_keys)
        )

    def take_webhooks(self, *, limit: int, lease: float) -> list[JobRecord]:
        """Jobs whose webhook is due. Each is due again after `lease` seconds, unless settled."""
        due = self._connection.run("take_webhooks", limit=limit, lease=lease)
        return [JobRecord.model_validate(stored) for stored in due]

    def settle_webhook(
        self,
        job_id: str,
        outcome: Literal["delivered", "retried", "abandoned"],
        *,
        retry_in: float | None = None,
    ) -> None:
        self._connection.run("settle_webhook", id=job_id, outcome=outcome, retry_in=retry_in)

    def _recover(self, op: str, **arguments: object) -> None:
        max_attempts = self._connection.settings.max_attempts
        problem = WorkerLost(
            f"The worker died or fell silent during each of {max_attempts} attempts, most likely "
            "because it ran out of memory. Send less data, or give the workers more memory."
        )
        error = problem.document().model_dump_json()
        for job_id in self._connection.run(op, max_attempts=max_attempts, error=error, **arguments):
            log.warning("worker lost", job_id=job_id)
