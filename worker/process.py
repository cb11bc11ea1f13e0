"""A worker process: an RQ worker on one queue, and a thread that keeps watch beside it."""

import gc
import os
import select
import signal
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

import structlog
from redis import RedisError
from redis.client import Pipeline
from rq import Queue, SimpleWorker, worker_registration
from rq.job import Job
from rq.serializers import JSONSerializer
from rq.utils import now

from driftmeans import pipeline
from driftmeans.worker.settings import Settings
from driftmeans.worker.store import Store
from driftmeans.worker.store.attempts import Attempt
from driftmeans.worker.store.connection import connect
from driftmeans.worker.store.queues import Size, open_queue
from driftmeans.worker.task import run_job

_BEAT_SECONDS = 0.15
_PRESENCE_SECONDS = 5
# A canceled attempt that has not stopped by now is inside a call that cannot be interrupted.
_STOP_SECONDS = 0.6

log = structlog.get_logger()


@dataclass
class _Running:
    attempt: Attempt
    cancel: threading.Event = field(default_factory=threading.Event)
    ended: threading.Event = field(default_factory=threading.Event)


class JobWorker(SimpleWorker):
    """Runs jobs in its own process, where the compiled kernels stay loaded.

    RQ queues the jobs and hands them out. Its account of what becomes of them (registries,
    retries, results) is left out: that would be a second record, which could disagree with ours.
    """

    max_connection_wait_time = 1.0

    def __init__(self, size: Size, seat: str, store: Store) -> None:
        # RQ lengthens its connection's timeout to suit its blocking reads, so it gets its own.
        queue = open_queue(size, connect(store.connection.settings))
        super().__init__([queue], serializer=JSONSerializer, worker_ttl=18, prepare_for_work=False)
        self.hostname, self.pid = socket.gethostname(), os.getpid()
        self.birth_date = now()
        self.seat = seat
        self.store = store
        self.running: _Running | None = None
        self.leaving = False

    def execute_job(self, job: Job, queue: Queue) -> None:
        self.running = running = _Running(Attempt(job.id, self.seat))
        try:
            if not self.leaving:
                run_job(job.id, store=self.store, attempt=running.attempt, cancel=running.cancel)
        finally:
            self.running = None
            running.ended.set()

    def announce(self) -> None:
        """Appear in RQ's list of workers for a few seconds more, even if Redis had lost it."""
        self.last_heartbeat = now()
        state = "busy" if self.running else "idle"
        with self.store.connection.redis.pipeline() as transaction:
            transaction.hset(self.key, mapping=self.serialize() | {"state": state})
            transaction.expire(self.key, _PRESENCE_SECONDS)
            worker_registration.register(self, transaction)
            transaction.sadd(Queue.redis_queues_keys, self.queues[0].key)
            transaction.execute()

    def bootstrap(self, *args: Any, **kwargs: Any) -> None:
        self.store.upkeep.take_seat(self.seat)
        self.announce()

    def run_maintenance_tasks(self) -> None:
        worker_registration.clean_worker_registry(self.queues[0])
        self.last_cleaned_at = now()  # type: ignore[assignment]

    def heartbeat(self, timeout: int | None = None, pipeline: Pipeline | None = None) -> None:
        """Left to the watch, which goes on during a job."""

    def set_state(self, state: str, pipeline: Pipeline | None = None) -> None:
        """Left to the watch, which spares each job a round trip."""

    def teardown(self) -> None:
        """Left to the watch: `work` returns only for a fault in Redis, and is called again."""

    def _install_signal_handlers(self) -> None:
        """Left to the watch, since a Python handler would have to wait for a kernel to return."""


def serve_queue(size: Size, seat: str, settings: Settings) -> NoReturn:
    """Work until SIGTERM or SIGINT."""
    if size == "large":
        # Requests and small jobs come first when the cores are short. On Linux, only threads
        # that start after this call follow it.
        os.nice(5)
    pipeline.warm_up()
    # What start-up made stays for good, and need not be searched by every full collection.
    gc.freeze()
    # When memory runs out, Linux should pick a worker rather than Redis or the API.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("800")
    worker = JobWorker(size, seat, Store(settings))
    threading.Thread(target=_keep_watch, args=(worker, _stop_signals()), daemon=True).start()
    log.info("worker ready", queue=size, pid=os.getpid())
    # RQ would say that it is quitting each time that Redis is away or full.
    worker.log.disabled = True
    while True:
        try:
            worker.work()
        except RedisError as error:
            log.warning("Redis is away or full; trying again", exc_info=error)
        time.sleep(1)


def _stop_signals() -> int:
    """A descriptor that turns readable on a signal to stop, whatever the main thread is doing."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    return reader


def _keep_watch(worker: JobWorker, stop_signals: int) -> NoReturn:
    """Renew the lease and pass on cancellation; end the process when told to, or when stuck."""
    next_round = 0.0
    try:
        while not select.select([stop_signals], [], [], _BEAT_SECONDS)[0]:
            with suppress(RedisError):
                if (running := worker.running) and not _renew_or_stop(worker.store, running):
                    log.info("restarting to stop a job", job_id=running.attempt.job_id)
                    break
                if time.monotonic() >= next_round:
                    next_round = time.monotonic() + 1
                    worker.store.upkeep.sweep()
                    worker.announce()
        with suppress(RedisError):
            _leave(worker)
    except Exception as error:
        log.error("the watch crashed", exc_info=error)
    os._exit(0)


def _renew_or_stop(store: Store, running: _Running) -> bool:
    """Returns False if the attempt no longer counts and will not stop."""
    if not running.attempt.claimed or store.attempts.renew(running.attempt):
        return True
    running.cancel.set()
    return running.ended.wait(_STOP_SECONDS)


def _leave(worker: JobWorker) -> None:
    worker.leaving = True
    if running := worker.running:
        # A claim may be on its way, and only an attempt that has begun can be handed back.
        if not running.attempt.claimed:
            running.ended.wait(_BEAT_SECONDS)
        if worker.store.attempts.hand_back(running.attempt):
            log.info("job handed back", job_id=running.attempt.job_id)
    with worker.store.connection.redis.pipeline() as transaction:
        worker_registration.unregister(worker, transaction)
        transaction.delete(worker.key)
        transaction.execute()
