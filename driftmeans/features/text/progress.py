"""Long work on texts tells how far it is, and stops when that call raises."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from driftmeans.kernels.threads import available_cores

# Gets the fraction done, always on the caller's thread.
OnProgress = Callable[[float], None]
Task = TypeVar("Task")


def part_of(on_progress: OnProgress, start: float, end: float) -> OnProgress:
    """For a step that takes the whole from the fraction `start` to `end`."""
    return lambda fraction: on_progress(start + fraction * (end - start))


def run_all(work: Callable[[Task], None], tasks: Sequence[Task], on_progress: OnProgress) -> None:
    """Run tasks of about equal size on all cores."""
    pool = ThreadPoolExecutor(available_cores(), thread_name_prefix="text")
    try:
        for done, _ in enumerate(pool.map(work, tasks), 1):
            on_progress(done / len(tasks))
    finally:
        pool.shutdown(cancel_futures=True)
