"""A plain thread pool for kernels that release the GIL."""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from pathlib import Path

_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")
# Threads start only when they are needed.
_POOL = ThreadPoolExecutor(max_workers=256, thread_name_prefix="kernel")


@cache
def available() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quota, period = _CPU_QUOTA.read_text().split() if _CPU_QUOTA.exists() else ("max", "1")
    allowed = math.inf if quota == "max" else math.ceil(int(quota) / int(period))
    return int(min(cores or 1, allowed))


def spread(function: Callable[[int], object], n_tasks: int, threads: int | None = None) -> None:
    """Run function(0) to function(n_tasks - 1), in any order, and wait for all of them."""
    tasks = iter(range(n_tasks))

    def drain() -> None:
        for task in tasks:
            function(task)

    helpers = [_POOL.submit(drain) for _ in range(min(threads or available(), n_tasks) - 1)]
    try:
        drain()
    finally:
        # A helper that has not woken up yet has nothing left to do.
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
