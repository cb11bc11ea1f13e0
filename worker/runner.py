"""Runs a process's jobs one at a time, while a thread keeps the running job's lease."""

import functools
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import structlog
from redis import RedisError
from rq.job import Job

from driftmeans import pipeline
from driftmeans.features.text import offered
from driftmeans.kernels.control import Canceled
from driftmeans.worker.attempt import claim, run_attempt
from driftmeans.worker.store import Store
from driftmeans.worker.store.attempts import Attempt
from driftmeans.worker.store.queues import size_after
from driftmeans.worker.store.records import Status

RENEW_SECONDS = 0.15
# A canceled attempt that has not stopped by now is inside a call that cannot be interrupted.
_STOP_SECONDS = 0.6

log = structlog.get_logger()
warm_up = functools.cache(pipeline.warm_up)


class Runner:
    """`on_stuck` is called, from another thread, if a canceled attempt does not stop."""

    def __init__(
        self, store: Store, *, worker_slot: str, on_stuck: Callable[[], object] = lambda: None
    ) -> None:
        offered.offer(store.connection.settings.text_models)
        self._store = store
        self._worker_slot = worker_slot
        self._on_stuck = on_stuck
        self._attempt: Attempt | None = None
        self._is_stopping = False
        threading.Thread(target=self._keep_leases, daemon=True).start()

    def run(self, job_id: str, entry: Job) -> Status | None:
        """The status with which the job ended, or None if it did not end in this attempt."""
        self._attempt = attempt = Attempt(
            job_id=job_id,
            entry_id=entry.id,
            queue=self._store.connection.queues.size_of(entry),
            worker_slot=self._worker_slot,
        )
        with structlog.contextvars.bound_contextvars(job_id=job_id):
            try:
                if self._is_stopping or not (job := claim(self._store, attempt)):
                    return None
                # Under a stock RQ worker, the first job does this. It is not the job's own time.
                warm_up()
                attempt.started = time.monotonic()
                return run_attempt(job, self._store, attempt)
            except Canceled:
                log.info("attempt stopped")
                return None
            except Exception as error:
                # The lease runs out, and the attempt then counts as lost.
                log.error("attempt crashed", exc_info=error)
                raise RuntimeError("the attempt crashed; see the worker's log") from None
            finally:
                self._attempt = None
                attempt.ended.set()

    def stop(self) -> None:
        """Hand back the running job, if any, for a process that is about to exit."""
        self._is_stopping = True
        if attempt := self._attempt:
            # A claim may be on its way, and only an attempt that has begun can be handed back.
            if not attempt.claimed:
                attempt.ended.wait(RENEW_SECONDS)
            if self._store.attempts.hand_back(attempt):
                log.info("job handed back", job_id=attempt.job_id)
            if not attempt.ended.is_set():
                self._store.connection.queues.delete([attempt.entry_id])

    def _keep_leases(self) -> None:
        while True:
            time.sleep(RENEW_SECONDS)
            attempt = self._attempt
            with suppress(RedisError):
                if attempt and attempt.claimed and not self._renew(attempt):
                    attempt.cancel.set()
                    if not attempt.ended.wait(_STOP_SECONDS):
                        self._on_stuck()

    def _renew(self, attempt: Attempt) -> bool:
        """Returns False if the attempt no longer counts, or has just been moved."""
        behind = self._store.attempts.renew(attempt)
        if behind is None:
            return False
        if attempt.started is None or attempt.stage == "saving":
            return True
        run_seconds = time.monotonic() - attempt.started
        size = size_after(attempt.queue, run_seconds=run_seconds, behind=behind)
        if size != attempt.queue and self._store.attempts.move(attempt, size):
            log.info("job moved, as it takes too long", job_id=attempt.job_id, queue=size)
        return size == attempt.queue
