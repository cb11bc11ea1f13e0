"""A worker process of `driftmeans`: an RQ worker on one queue, and a maintenance thread."""

import math
import os
import select
import signal
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread
from types import FrameType
from typing import Any, NoReturn

import structlog
from redis import RedisError
from redis.client import Pipeline
from rq import Queue, SimpleWorker, worker_registration
from rq.job import Job
from rq.serializers import JSONSerializer
from rq.utils import now

from driftmeans.errors import Problem
from driftmeans.worker.machine import settle_garbage_collector
from driftmeans.worker.runner import Runner, warm_up
from driftmeans.worker.settings import Settings
from driftmeans.worker.store import Store, migration
from driftmeans.worker.store.client import connect
from driftmeans.worker.store.queues import Size, open_queue
from driftmeans.worker.task import use_runner

_HEARTBEAT_SECONDS = 1
# RQ lists a worker, and the job that it runs, for this long after a heartbeat.
_PRESENCE_SECONDS = 5
# RQ waits for an entry for 15 s less than this, and then checks its connection.
_WORKER_TTL = 18

log = structlog.get_logger()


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
        if self.birth_date and time.monotonic() > self._heartbeat_at + _HEARTBEAT_SECONDS / 2:
            self._send_heartbeat()

    def set_state(self, state: str, pipeline: Pipeline | None = None) -> None:
        """RQ says twice after each job that the worker is idle."""
        if state != self._state:
            super().set_state(state, pipeline)

    def handle_execution_ended(self, job: Job, queue: Queue, heartbeat_ttl: int) -> None:
        """RQ would also send a heartbeat, to last through callbacks that our jobs do not have."""
        job.ended_at = now()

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
        """Take no other job. This waits for a kernel to return, so `_maintain` does the rest."""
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


def serve_queue(size: Size, worker_slot: str, settings: Settings) -> NoReturn:
    """Work until SIGTERM or SIGINT."""
    # Requests and quicker jobs come first when the cores are short. On Linux, only threads that
    # start after this call follow it.
    os.nice({"small": 0, "medium": 2, "large": 10}[size])
    warm_up()
    settle_garbage_collector()
    # When memory runs out, Linux should pick a worker rather than Redis or the API.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("800")
    store = Store(settings)
    worker = None
    while True:
        try:
            store.connection.check_rights()
            if worker is None:
                worker = _start_worker(size, worker_slot, store)
            worker.work()
        except RedisError as error:
            log.warning("Redis is away or full; trying again", exc_info=error)
        except Problem as problem:
            log.error(str(problem))
        time.sleep(1)


def _start_worker(size: Size, worker_slot: str, store: Store) -> JobWorker:
    def restart() -> None:
        log.info("restarting to stop a job")
        _exit(worker, runner)

    store.maintenance.recover_slot(worker_slot)
    migration.requeue_old_jobs(store)
    worker = JobWorker(size, store)
    # RQ would say that it is quitting each time that Redis is away or full.
    worker.log.disabled = True
    worker.register_birth()
    runner = use_runner(Runner(store, worker_slot=worker_slot, on_stuck=restart))
    Thread(target=_maintain, args=(worker, runner, store, _stop_signals()), daemon=True).start()
    log.info("worker ready", queue=size, pid=os.getpid())
    return worker


def _stop_signals() -> int:
    """A descriptor that turns readable on a signal to stop, whatever the main thread is doing."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    return reader


def _maintain(worker: JobWorker, runner: Runner, store: Store, stop_signals: int) -> NoReturn:
    """Send heartbeats and sweep, until the process is told to stop."""
    try:
        while not select.select([stop_signals], [], [], _HEARTBEAT_SECONDS)[0]:
            with suppress(RedisError):
                store.maintenance.sweep()
                worker.heartbeat()
    except Exception as error:
        log.error("the maintenance thread crashed", exc_info=error)
    _exit(worker, runner)


def _exit(worker: JobWorker, runner: Runner) -> NoReturn:
    try:
        runner.stop()
        worker.register_death()  # type: ignore[no-untyped-call]
    finally:
        os._exit(0)
