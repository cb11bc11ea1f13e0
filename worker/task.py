"""One attempt at one job: from the stored table to the stored outcome."""

import math
import threading
import time
from collections.abc import Callable
from typing import TypeVar

import structlog
from redis import RedisError

from driftmeans.errors import OutOfMemory, Problem, Unavailable
from driftmeans.kernels.control import Canceled, Control
from driftmeans.pipeline import Outcome, cluster
from driftmeans.tables.table import Table
from driftmeans.worker.store import Store
from driftmeans.worker.store.attempts import Attempt
from driftmeans.worker.store.records import JobRecord, Progress

T = TypeVar("T")

_RETRY_SECONDS = 0.5

log = structlog.get_logger()


def run_job(job_id: str, *, store: Store, attempt: Attempt, cancel: threading.Event) -> None:
    """Claim the job and see it through. Setting `cancel` ends the attempt with nothing written."""
    with structlog.contextvars.bound_contextvars(job_id=job_id):
        try:
            if job := _despite_outages(lambda: store.attempts.claim(attempt), cancel):
                log.info("job started", attempt=job.attempts, queue=job.queue)
                _see_through(job, store, attempt, cancel)
        except Canceled:
            log.info("attempt stopped")
        except Exception as error:
            # RQ's loop ends without a word, and the attempt then counts as lost.
            log.error("attempt crashed", exc_info=error)
            raise


def _see_through(job: JobRecord, store: Store, attempt: Attempt, cancel: threading.Event) -> None:
    started = time.monotonic()
    try:
        outcome, table = _despite_outages(lambda: _compute(job, store, attempt, cancel), cancel)
        attempt.progress = Progress(stage="saving", fraction=1)
        counted = _despite_outages(lambda: store.attempts.succeed(attempt, outcome, table), cancel)
        status = "succeeded"
    except Canceled:
        raise
    # A panic in a library written in Rust is no Exception.
    except BaseException as error:
        problem = _explain(error)
        counted = _despite_outages(lambda: store.attempts.fail(attempt, problem), cancel)
        status = "failed"
    if not counted:
        raise Canceled
    log.info("job finished", status=status, seconds=round(time.monotonic() - started, 4))


def _compute(
    job: JobRecord, store: Store, attempt: Attempt, cancel: threading.Event
) -> tuple[Outcome, Table]:
    def on_stage(stage: str) -> None:
        attempt.progress = attempt.progress.model_copy(update={"stage": stage})

    def on_progress(fraction: float, best: float) -> None:
        attempt.progress = Progress(
            stage=attempt.progress.stage,
            fraction=max(fraction, attempt.progress.fraction),
            best_objective=best if math.isfinite(best) else None,
        )

    request, reference, table = store.jobs.inputs(job)
    outcome = cluster(
        table,
        request.options,
        request.arrays,
        limits=store.connection.settings,
        reference=reference,
        control=Control(
            time_limit=request.options.time_limit, cancel=cancel, on_progress=on_progress
        ),
        on_stage=on_stage,
    )
    return outcome, table


def _explain(error: BaseException) -> Problem:
    if isinstance(error, Problem):
        return error
    log.error("job raised an unexpected error", exc_info=error)
    if isinstance(error, MemoryError):
        return OutOfMemory("Send less data, or give the workers more memory.")
    return Problem("The job met a fault in driftmeans. The worker's log has it under the job's id.")


def _despite_outages(step: Callable[[], T], cancel: threading.Event) -> T:
    """Repeat a step until Redis is back or has room: neither is the job's fault."""
    while True:
        try:
            return step()
        except (RedisError, Unavailable):
            if cancel.wait(_RETRY_SECONDS):
                raise Canceled from None
