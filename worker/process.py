"""A worker process of `driftmeans`: an RQ worker on one queue, and a maintenance thread."""

import os
import select
import signal
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import NoReturn

import structlog
from redis import RedisError

from driftmeans.errors import Problem
from driftmeans.worker.machine import settle_garbage_collector
from driftmeans.worker.rq_workers import HEARTBEAT_SECONDS, JobWorker, SmallJobWorker
from driftmeans.worker.runner import Runner, warm_up
from driftmeans.worker.settings import Settings
from driftmeans.worker.store import Store, migration
from driftmeans.worker.store.queues import Size
from driftmeans.worker.task import use_runner

log = structlog.get_logger()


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
    worker = (SmallJobWorker if size == "small" else JobWorker)(size, store)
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
        while not select.select([stop_signals], [], [], HEARTBEAT_SECONDS)[0]:
            with suppress(RedisError):
                store.maintenance.sweep()
                worker.keep_listed()
    except Exception as error:
        log.error("the maintenance thread crashed", exc_info=error)
    _exit(worker, runner)


def _exit(worker: JobWorker, runner: Runner) -> NoReturn:
    try:
        runner.stop()
        worker.register_death()  # type: ignore[no-untyped-call]
    finally:
        os._exit(0)
