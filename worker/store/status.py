"""The state of the whole service, for probes and metrics."""

from pydantic import BaseModel

from driftmeans.worker.store.connection import Connection
from driftmeans.worker.store.queues import Size

# A lost worker holds its queue up for one lease, so a stall is longer than that.
_STALL_LEASES = 2


class QueueStatus(BaseModel):
    waiting: int
    workers: int
    # The most memory that one of its workers allows a job.
    max_job_bytes: int | None = None
    # How long its oldest job has waited, and how much of that time no worker was busy with it.
    oldest_seconds: float = 0
    idle_seconds: float = 0
    # Its workers have put a job off because the storage is away, and have run none since.
    cannot_load: bool = False
    is_stalled: bool = False


class ServiceStatus(BaseModel):
    queues: dict[Size, QueueStatus]
    running: int
    postponed: int
    # Counters, such as `finished:failed` or `wait:small:0.1`.
    stats: dict[str, float]


def read_status(connection: Connection) -> ServiceStatus:
    status = ServiceStatus.model_validate(connection.run("status"))
    for queue in status.queues.values():
        is_idle = queue.idle_seconds > _STALL_LEASES * connection.settings.lease_seconds
        queue.is_stalled = is_idle or queue.cannot_load
    return status
