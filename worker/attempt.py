"""One attempt at one job: from the stored table or listing to the stored outcome."""

import math
import os
import time
from collections.abc import Callable
from contextlib import closing, nullcontext, suppress
from functools import partial
from typing import TypeVar

import structlog
from redis import RedisError

from driftmeans.errors import NewerVersion, OutOfMemory, Problem, StoreFull, Unavailable
from driftmeans.kernels.control import Canceled, Control
from driftmeans.sources.prefixes import Access
from driftmeans.streaming.dask_runner import Dask
from driftmeans.streaming.memory import Memory
from driftmeans.streaming.opening import open_source
from driftmeans.streaming.request import Request
from driftmeans.streaming.running import how_read, run
from driftmeans.tables.table import Table
from driftmeans.worker.store import Store
from driftmeans.worker.store.attempts import Attempt
from driftmeans.worker.store.client import as_problem, is_outage
from driftmeans.worker.store.jobs import Inputs
from driftmeans.worker.store.outputs import Finished
from driftmeans.worker.store.records import JobRecord, Status

T = TypeVar("T")

_RETRY_SECONDS = 0.5
# How long a result waits for room. A deletion, or the end of a refused upload, may make some.
_FULL_SECONDS = 3

log = structlog.get_logger()


class _CannotLoadHere(Exception):
    """Another worker, or this one later, may be able to."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.is_outage = isinstance(problem, Unavailable)


def claim(store: Store, attempt: Attempt) -> JobRecord | None:
    return _until_redis_answers(lambda: store.attempts.claim(attempt), attempt)


def run_attempt(job: JobRecord, store: Store, attempt: Attempt) -> Status | None:
    """Raises Canceled, with nothing written, if the attempt stops counting."""
    log.info("job started", attempt=job.attempts, queue=job.queue)
    started = time.monotonic()
    status: Status = "succeeded"
    try:
        inputs = _load(job, store, attempt)
        counted = _save(_compute(inputs, job.owner, store, attempt), store, attempt)
    except Canceled:
        raise
    except _CannotLoadHere as reason:
        log.warning(f"job left in the queue: {reason}")
        postpone = partial(store.attempts.postpone, attempt, is_outage=reason.is_outage)
        _until_redis_answers(postpone, attempt)
        return None
    # `rq worker` raises SystemExit for a cold shutdown. The job then goes to another worker.
    except SystemExit:
        raise
    # A panic in a library written in Rust is no Exception.
    except BaseException as error:
        problem = _explain(error)
        counted = _until_redis_answers(lambda: store.attempts.fail(attempt, problem), attempt)
        status = "failed"
    if not counted:
        raise Canceled
    log.info("job finished", status=status, seconds=round(time.monotonic() - started, 4))
    return status


def _load(job: JobRecord, store: Store, attempt: Attempt) -> Inputs:
    def load() -> Inputs:
        try:
            return store.jobs.inputs(job)
        except (NewerVersion, Unavailable) as problem:
            raise _CannotLoadHere(problem) from None

    _enter_stage(attempt, "loading")
    return _retry(load, store, attempt)


def _compute(inputs: Inputs, owner: str, store: Store, attempt: Attempt) -> Finished:
    def on_progress(fraction: float, best: float) -> None:
        attempt.fraction = max(fraction, attempt.fraction)
        attempt.best_objective = best if math.isfinite(best) else None

    asked, reference, warm_start, data = inputs
    settings = store.connection.settings
    memory = Memory(settings.job_bytes)
    request = Request(asked.options, asked.arrays, settings, memory, reference, warm_start)
    start = partial(
        run,
        request=request,
        control=Control(
            time_limit=asked.options.time_limit, cancel=attempt.cancel, on_progress=on_progress
        ),
        on_stage=partial(_enter_stage, attempt),
    )
    if isinstance(data, Table):
        return Finished(*start(data))
    layout = request.model.encoder.layout if request.model else None
    access = Access(settings.sources, owner)
    source = open_source(data, access, asked.options, settings, memory, layout)
    url, timeout = settings.dask_url, settings.dask_timeout_seconds
    with closing(Dask(url, timeout_seconds=timeout)) if url else nullcontext() as dask:
        outcome, rows = start(source, cluster_runner=dask)
    return Finished(outcome, rows, how_read(rows, memory))


def _save(finished: Finished, store: Store, attempt: Attempt) -> bool:
    attempt.fraction = 1
    _enter_stage(attempt, "saving")
    try:
        return _retry(lambda: store.attempts.succeed(attempt, finished), store, attempt)
    except (StoreFull, Unavailable) as problem:
        size = finished.row_bytes / 1e6
        detail = f"The result, with {size:,.1f} MB of labels and distances, could not be saved."
        log.warning(f"{detail} {problem}")
        raise type(problem)(f"{detail} {problem}") from None


def _enter_stage(attempt: Attempt, stage: str) -> None:
    attempt.stage = stage
    log.debug("stage", stage=stage, pid=os.getpid())


def _explain(error: BaseException) -> Problem:
    if isinstance(error, Problem):
        return error
    log.error("job raised an unexpected error", exc_info=error)
    if isinstance(error, MemoryError):
        return OutOfMemory("Send less data, or give the workers more memory.")
    return Problem("The job met a fault in driftmeans. The worker's log has it under the job's id.")


def _retry(step: Callable[[], T], store: Store, attempt: Attempt) -> T:
    """Repeat a step for as long as Redis is away. Any other trouble gets a limited time."""
    since = time.monotonic()
    while True:
        try:
            return step()
        except (RedisError, Unavailable, StoreFull) as error:
            problem = error if isinstance(error, Problem) else as_problem(error)
        timeout = store.connection.settings.storage_timeout_seconds
        if not _can_write(store, attempt):
            _until_redis_answers(lambda: store.attempts.renew(attempt), attempt)
            since = time.monotonic()
        elif time.monotonic() - since >= (_FULL_SECONDS if problem.status == 507 else timeout):
            raise problem
        _pause(attempt)


def _can_write(store: Store, attempt: Attempt) -> bool:
    with suppress(RedisError):
        store.attempts.renew(attempt)
        return True
    return False


def _until_redis_answers(step: Callable[[], T], attempt: Attempt) -> T:
    while True:
        try:
            return step()
        except RedisError as error:
            if not is_outage(error):
                raise
        _pause(attempt)


def _pause(attempt: Attempt) -> None:
    if attempt.cancel.wait(_RETRY_SECONDS):
        raise Canceled
