"""The webhooks that are waiting to be sent."""

from typing import Literal

from driftmeans.worker.store.connection import Connection
from driftmeans.worker.store.records import JobRecord
from driftmeans.worker.store.versions import read_job


class Webhooks:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def take_due(self, *, limit: int, lease: float) -> list[JobRecord]:
        """Jobs whose webhook is due. Each is due again after `lease` seconds, unless settled."""
        return list(map(read_job, self._connection.run("take_webhooks", limit=limit, lease=lease)))

    def settle(
        self,
        job_id: str,
        outcome: Literal["delivered", "retried", "abandoned"],
        *,
        retry_in: float | None = None,
    ) -> None:
        self._connection.run("settle_webhook", id=job_id, outcome=outcome, retry_in=retry_in)
