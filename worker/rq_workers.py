"""The RQ workers of `driftmeans`. A stock `rq worker` runs the same task without them."""

import math
import threading
import time
import traceback
from datetime import timedelta
from types import FrameType
from typing import Any

from redis.client import Pipeline
from rq import Queue, SimpleWorker, worker_registration
from rq.job import Job, JobStatus
from rq.serializers import JSONSerializer
from rq.utils import now
from rq.worker import WorkerStatus

from driftmeans.worker.store import Store
from driftmeans.worker.store.client import connect
from driftmeans.worker.store.queues import Size, open_queue

HEARTBEAT_SECONDS = 1
# RQ lists a worker, and the job that it runs, for this long after a heartbeat.
_PRESENCE_SECONDS = 5
# RQ waits for an entry for 15 s less than this, and then checks its connection.
_WORKER_TTL = 18
_SUSPENSION_CHECK_SECONDS = 0.1


class JobWorker(SimpleWorker):
    """Runs jobs in its own process, where the compiled kernels stay loaded.

    Unlike RQ's own, it sends heartbeats during a job, so that its death shows within seconds.
    """

    max_connection_wait_time = 1.0

    def __init__(self, size: Size, store: Store) -> None:
        settings = store.connection.settings
        self._store = store
        self._max_job_bytes = settings.job_bytes
        self._heartbeat_at = -math.inf
        # RQ lengthens its connection's timeout to suit its blocking reads, so it gets its own.
        queue = open_queue(size, connect(settings))
        super().__init__([queue], serializer=JSONSerializer, worker_ttl=_WORKER_TTL)

    def serialize(self) -> dict[str, Any]:
        return super().serialize() | {"state": self._state, "max_job_bytes": self._max_job_bytes}

    def register_birth(self) -> None:
        """`work` is called again after a fault in Redis, which may still list this worker."""
        self.birth_date = self.birth_date or now()
        self._send_heartbeat()

    def heartbeat(self, timeout: int | None = None, pipeline: Pipeline | None = None) -> None:
        """RQ asks for five around each job, which would cost more than a small job does."""
        if self.birth_date and time.monotonic() > self._heartbeat_at + HEARTBEAT_SECONDS / 2:
            self._send_heartbeat()

    def keep_listed(self) -> None:
        """For another thread to call once in each `HEARTBEAT_SECONDS`."""
        self.heartbeat()

    def set_state(self, state: str, pipeline: Pipeline | None = None) -> None:
        """RQ says twice after each job that the worker is idle."""
        if state != self._state:
            super().set_state(state, pipeline)

    def get_heartbeat_ttl(self, job: Job, working_time: float = 0) -> int:
        return _PRESENCE_SECONDS + math.ceil(self._store.connection.settings.lease_seconds)

    def subscribe(self) -> None:
        """Listen for RQ's commands, if this Redis user may and no earlier `work` still does."""
        if not self.pubsub_thread and self._store.connection.may_subscribe(
            self.pubsub_channel_name
        ):
            super().subscribe()  # type: ignore[no-untyped-call]

    def teardown(self) -> None:
        """`work` ends only for a fault in Redis. The worker stays listed, but runs no job now."""
        self.executions.clear()

    def request_stop(self, signum: int, frame: FrameType | None) -> None:
        """Take no other job. This waits for a kernel to return, so a thread does the rest."""
        self._stop_requested = True

    def _send_heartbeat(self) -> None:
        """It writes the whole registration, since Redis may have lost it."""
        self._heartbeat_at, self.last_heartbeat = time.monotonic(), now()
        (queue,) = self.queues
        with self._store.connection.redis.pipeline() as transaction:
            transaction.hset(self.key, mapping=self.serialize())  # type: ignore[arg-type]
            transaction.hdel(self.key, "death")
            transaction.expire(self.key, _PRESENCE_SECONDS)
            worker_registration.register(self, transaction)
            transaction.sadd(Queue.redis_queues_keys, queue.key)
            for execution in list(self.executions.values()):
                ttl = self.get_heartbeat_ttl(execution.job)
                execution.heartbeat(queue.started_job_registry, ttl, transaction)
                transaction.expire(self.executions_key, ttl)
            transaction.execute()


class SmallJobWorker(JobWorker):
    """RQ takes seven round trips to record a start and a success, about as long as a small job.

    So a job that succeeds before the next heartbeat is recorded once, as finished. Any other takes
    RQ's usual steps, only later.
    """

    def __init__(self, size: Size, store: Store) -> None:
        super().__init__(size, store)
        self._unrecorded: Job | None = None
        self._recording = threading.Lock()
        self._suspension_checked_at = -math.inf

    def execute_job(self, job: Job, queue: Queue) -> None:
        job.worker_name, job.started_at, failure = self.name, now(), None
        self._unrecorded = job
        try:
            job.perform()
        except Exception:
            failure = traceback.format_exc()
        job.ended_at = now()
        with self._recording:
            is_recorded, self._unrecorded = self._unrecorded is None, None
        # The task clears `result_ttl` if the job did not end in this attempt.
        if not is_recorded and not failure and job.result_ttl:
            self._record_as_finished(job, queue, job.result_ttl, job.ended_at - job.started_at)
            return
        if not is_recorded:
            self._record_start(job)
        *_, execution = self.executions.values()
        if failure:
            self.handle_job_failure(job, queue, exc_string=failure, execution=execution)
        else:
            self.handle_job_success(job, queue, queue.started_job_registry, execution)
        self.executions.clear()
        self.set_state(WorkerStatus.IDLE)

    def keep_listed(self) -> None:
        with self._recording:
            if self._unrecorded:
                self._record_start(self._unrecorded)
                self._unrecorded = None
        super().keep_listed()

    def check_for_suspension(self, burst: bool) -> None:
        if time.monotonic() > self._suspension_checked_at + _SUSPENSION_CHECK_SECONDS:
            super().check_for_suspension(burst)
            self._suspension_checked_at = time.monotonic()

    def _record_start(self, job: Job) -> None:
        started_at = job.started_at
        self.prepare_execution(job)
        self.prepare_job_execution(job, remove_from_intermediate_queue=True)
        job.started_at = started_at

    def _record_as_finished(
        self, job: Job, queue: Queue, seconds_kept: int, took: timedelta
    ) -> None:
        with self.connection.pipeline() as transaction:
            transaction.lrem(queue.intermediate_queue_key, 1, job.id)
            job.set_status(JobStatus.FINISHED, transaction)
            job.save(transaction, include_meta=False, include_result=False)
            transaction.expire(job.key, seconds_kept)
            queue.finished_job_registry.add(job, seconds_kept, transaction)
            self.increment_successful_job_count(transaction)
            self.increment_total_working_time(took, transaction)
            transaction.execute()
