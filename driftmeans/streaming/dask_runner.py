"""Runs the tasks of a pass on Dask, whose workers read their own chunks.

A task depends on nothing but its chunk, so Dask simply runs it again when a worker dies.
"""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import Any

from driftmeans.errors import OutOfMemory, Unavailable
from driftmeans.kernels.control import Control
from driftmeans.streaming.runners import POLL_SECONDS, Result, Runner, Submit, Task

_ASK_SECONDS = 0.5


class Dask(Runner):
    """It connects for its first pass. Only a thread of its own ever waits for the scheduler, so a
    silent one can delay neither a cancel nor the failure."""

    def __init__(self, url: str, *, timeout_seconds: float) -> None:
        self._url, self._timeout = url, timeout_seconds
        self._client: Any = None
        self._closed = Event()
        self._thread = Thread(target=self._keep_in_touch, daemon=True)
        self._worker_threads = 0
        self._answered = self._had_workers = time.monotonic()

    def close(self) -> None:
        """The scheduler then drops the tasks that are left."""
        self._closed.set()

    @contextmanager
    def _start(self, tasks: int, check: Callable[[], None]) -> Iterator[Submit]:
        if self._thread.ident is None:
            # Imported late, since it is optional.
            import distributed  # noqa: F401

            self._answered = self._had_workers = time.monotonic()
            self._thread.start()
        while not self._worker_threads:
            check()
            self._check_cluster()
            time.sleep(POLL_SECONDS)
        yield self._submit

    def _submit(self, task: Task[Any, Result], item: Any) -> Future[Result]:
        """Dask's own executor leaves a future unfinished if fetching its result fails."""
        client = self._client
        if client.status != "running":
            raise _lost("closed the connection")
        started = client.submit(_run_task, task, item, pure=False)

        async def fetch() -> Result:
            result: Result = await client.gather(started, asynchronous=True)
            return result

        return asyncio.run_coroutine_threadsafe(fetch(), client.loop.asyncio_loop)

    def _threads(self) -> int:
        return self._worker_threads

    def _watch(self, future: Future[Any]) -> None:
        if not future.done():
            self._check_cluster()

    def _result(self, future: Future[Result]) -> Result:
        from distributed import KilledWorker

        if future.cancelled() or isinstance(future.exception(), CancelledError | OSError):
            raise _lost("lost a task, as it does when it stops")
        if isinstance(future.exception(), KilledWorker):
            raise OutOfMemory(
                "Several Dask workers died on the same chunk. Give each more memory for a thread."
            )
        if isinstance(future.exception(), ImportError):
            raise _lost("has workers on which this version of driftmeans is not installed")
        return future.result()

    def _check_cluster(self) -> None:
        now = time.monotonic()
        if now - self._answered > self._timeout:
            raise _lost(f"has not answered for {self._timeout:g} s")
        if self._answered - self._had_workers > self._timeout:
            raise _lost(f"has had no workers for {self._timeout:g} s")

    def _keep_in_touch(self) -> None:
        from distributed import Client

        while not self._closed.is_set():
            # Whatever goes wrong, the scheduler has not answered, and `_check_cluster` says so.
            with suppress(Exception):
                self._client = self._client or Client(
                    self._url, timeout=self._timeout, set_as_default=False
                )
                threads = sum(self._client.nthreads().values())
                self._answered, self._worker_threads = time.monotonic(), threads
                if threads:
                    self._had_workers = self._answered
            self._closed.wait(_ASK_SECONDS)
        if self._client:
            with suppress(Exception):
                self._client.close(timeout=self._timeout)


def _run_task(task: Task[Any, Result], item: Any) -> Result:
    """Dask runs as many tasks as a worker has threads, so each keeps to one."""
    return task(item, Control(threads=1))


def _lost(what: str) -> Unavailable:
    return Unavailable(
        f"The Dask scheduler (DRIFTMEANS_DASK_URL) {what}. Submit the job again once it is well."
    )
