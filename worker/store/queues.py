"""The RQ queues. Each has its own workers, so that a quick job never waits behind a long one."""

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal, NotRequired, TypedDict, get_args

from redis import Redis
from rq import Queue
from rq.defaults import DEFAULT_RESULT_TTL
from rq.exceptions import InvalidJobOperation
from rq.job import Job
from rq.job_lifecycle import record_job_failure
from rq.serializers import JSONSerializer
from rq.worker_registration import WORKERS_BY_QUEUE_KEY

Size = Literal["small", "medium", "large"]
SIZES: tuple[Size, ...] = get_args(Size)

_TASK = "driftmeans.worker.task.run_job"

# The longest estimate, in seconds on one core, with which a job enters each queue.
_ESTIMATE_SECONDS: dict[Size, float] = {"small": 0.15, "medium": 6, "large": math.inf}
# A job that has run for this long while others wait behind it starts again in the next queue.
_RUN_SECONDS: dict[Size, float] = {"small": 0.75, "medium": 2.5, "large": math.inf}
# With nobody waiting it may run this many times longer. That bounds the work that a move wastes.
_RUN_FACTOR_WHEN_ALONE = 8
# An estimate allows for the whole search, and on clear clusters that ends many times sooner.
_MOST_OVERESTIMATE = 20

# What loading, preparing and describing the table add to the fit.
_CELL_SECONDS = 2e-8
_COLUMN_SECONDS = 5e-5


class NewEntry(TypedDict):
    """An entry that the script asks to have enqueued."""

    id: str
    job_id: str
    queue: Size
    at_front: bool
    replaces: NotRequired[str]


class Behind(TypedDict):
    """How many jobs wait behind a running one."""

    jobs: int
    of_other_owners: int


def size_for(*, fit_seconds: float, rows: int, columns: int) -> Size:
    seconds = fit_seconds + columns * (_COLUMN_SECONDS + rows * _CELL_SECONDS)
    return next(size for size in SIZES if seconds <= _ESTIMATE_SECONDS[size])


def may_be_medium(*, fit_seconds: float, rows: int, columns: int) -> bool:
    """Whether a job that is estimated as large could still end within the medium queue's time."""
    is_loaded_soon = rows * columns * _CELL_SECONDS <= _RUN_SECONDS["medium"] / 2
    return is_loaded_soon and fit_seconds <= _MOST_OVERESTIMATE * _ESTIMATE_SECONDS["medium"]


def size_after(size: Size, *, run_seconds: float, behind: Behind) -> Size:
    """The queue in which a running job belongs by now."""
    # Moving each job of one owner's batch out of the medium queue would only waste work.
    holds_up = behind["jobs"] if size == "small" else behind["of_other_owners"]
    allowed = _RUN_SECONDS[size] * (1 if holds_up else _RUN_FACTOR_WHEN_ALONE)
    return SIZES[SIZES.index(size) + 1] if run_seconds > allowed else size


def open_queue(size: Size, redis: Redis) -> Queue:
    return Queue(f"driftmeans-{size}", connection=redis, serializer=JSONSerializer)


class Queues:
    """All that is done to RQ's entries from outside a worker. An entry holds only a job's id."""

    def __init__(self, redis: Redis, *, retention_seconds: float) -> None:
        self._redis = redis
        self._queues = {size: open_queue(size, redis) for size in SIZES}
        self._retention = math.ceil(retention_seconds)

    def keys(self) -> dict[Size, dict[str, str]]:
        """Where RQ lists each queue's entries and workers, for the script to read."""
        return {
            size: {"entries": queue.key, "workers": WORKERS_BY_QUEUE_KEY % queue.name}
            for size, queue in self._queues.items()
        }

    def size_of(self, entry: Job) -> Size:
        return next(size for size, queue in self._queues.items() if queue.name == entry.origin)

    def enqueue(self, *entries: NewEntry) -> None:
        self.delete(entry.get("replaces") for entry in entries)
        # Each one that goes to the front passes those before it, so they go in reverse.
        front = [entry for entry in reversed(entries) if entry["at_front"]]
        with self._redis.pipeline() as transaction:
            for entry in front + [entry for entry in entries if not entry["at_front"]]:
                self._queues[entry["queue"]].enqueue_call(
                    _TASK,
                    args=[entry["job_id"]],
                    job_id=entry["id"],
                    at_front=entry["at_front"],
                    # The job's own `time_limit` applies.
                    timeout=-1,
                    result_ttl=min(self._retention, DEFAULT_RESULT_TTL),
                    failure_ttl=self._retention,
                    pipeline=transaction,
                )
            transaction.execute()

    def delete(self, entry_ids: Iterable[str | None]) -> None:
        for entry in self._fetch(entry_ids):
            # Its worker, or another sweep, may delete it at the same moment.
            with suppress(InvalidJobOperation):
                entry.delete()
            self._queues[self.size_of(entry)].intermediate_queue.remove(entry.id)

    def mark_failed(self, entry_ids: Iterable[str], *, reason: str) -> None:
        """For entries whose worker is no longer there to do it."""
        for entry in self._fetch(entry_ids):
            with self._redis.pipeline() as transaction:
                entry.execution_registry.delete(entry, transaction)
                queue = self._queues[self.size_of(entry)]
                transaction.lrem(queue.intermediate_queue_key, 1, entry.id)
                record_job_failure(entry, reason, transaction)
                transaction.execute()

    def _fetch(self, entry_ids: Iterable[str | None]) -> list[Job]:
        if not (wanted := list(filter(None, entry_ids))):
            return []
        return list(filter(None, Job.fetch_many(wanted, self._redis, serializer=JSONSerializer)))
