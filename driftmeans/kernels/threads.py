"""A plain thread pool for kernels that release the GIL.

Invariant: when `run_parallel` returns or raises, none of its tasks is still running.
"""

import math
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from pathlib import Path

_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


@cache
def _pool() -> ThreadPoolExecutor:
    """Its threads start only when they are needed."""
    return ThreadPoolExecutor(max_workers=256, thread_name_prefix="kernel")


# A forked child has none of its parent's threads, so it needs a pool of its own.
os.register_at_fork(after_in_child=_pool.cache_clear)


@cache
def available_cores() -> int:
    """The cores that this process may use, within its affinity and its container's quota.

    NUMBA_NUM_THREADS lowers the number. joblib sets it so that its workers share the machine.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quota, period = _CPU_QUOTA.read_text().split() if _CPU_QUOTA.exists() else ("max", "1")
    allowed = math.inf if quota == "max" else math.ceil(int(quota) / int(period))
    asked = os.environ.get("NUMBA_NUM_THREADS", "")
    return max(1, int(min(cores or 1, allowed, int(asked) if asked.isdecimal() else math.inf)))


def run_parallel(
    function: Callable[[int], object],
    n_tasks: int,
    threads: int | None = None,
    *,
    on_failure: Callable[[], object] = lambda: None,
) -> None:
    """Run function(0) to function(n_tasks - 1), in any order, and wait for all of them.

    After an error or Ctrl-C no more tasks start, and `on_failure` can tell running ones to stop.
    """
    tasks = iter(range(n_tasks))

    def abandon() -> None:
        on_failure()
        for _ in tasks:
            pass

    def run_tasks() -> None:
        try:
            for task in tasks:
                function(task)
        except BaseException:
            abandon()
            raise

    helpers: list[Future[None]] = []
    try:
        for _ in range(min(threads or available_cores(), n_tasks) - 1):
            helpers.append(_pool().submit(run_tasks))
        run_tasks()
        for helper in _started(helpers):
            helper.result()
    except BaseException:
        abandon()
        wait(_started(helpers))
        raise


def _started(helpers: list[Future[None]]) -> list[Future[None]]:
    """A helper that has not started by now has nothing left to do, and is canceled."""
    return [helper for helper in helpers if not helper.cancel()]
