"""Who runs the tasks of a pass.

Invariant: results are handed over in the order of their items, whichever finishes first. So the
runner cannot change a sum.
"""

import math
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from typing import Any, TypeAlias, TypeVar

from driftmeans.kernels.control import Control
from driftmeans.streaming.memory import release_unused

Item = TypeVar("Item")
Result = TypeVar("Result")
Task: TypeAlias = Callable[[Item, Control], Result]
Submit: TypeAlias = Callable[[Task[Any, Any], Any], Future[Any]]

POLL_SECONDS = 0.05


class Runner(ABC):
    def run(
        self,
        task: Task[Item, Result],
        items: Sequence[Item],
        on_result: Callable[[Result], object],
        *,
        check: Callable[[], None],
        on_progress: Callable[[float], None] = lambda fraction: None,
        most_waiting: float = math.inf,
    ) -> None:
        """`check` raises to end the pass. `most_waiting` bounds the results that are held."""
        remaining, started = iter(items), deque[Future[Result]]()
        with self._start(len(items), check) as submit:
            for done in range(1, len(items) + 1):
                # With two tasks for each thread, none idles while a result is taken in.
                at_once = int(max(2, min(2 * self._threads(), most_waiting)))
                for item in islice(remaining, max(0, at_once - len(started))):
                    started.append(submit(task, item))
                while True:
                    check()
                    self._watch(started[0])
                    if wait([started[0]], POLL_SECONDS).done:
                        break
                on_result(self._result(started.popleft()))
                on_progress(done / len(items))

    @abstractmethod
    def _start(self, tasks: int, check: Callable[[], None]) -> AbstractContextManager[Submit]: ...

    @abstractmethod
    def _threads(self) -> int: ...

    def _watch(self, future: Future[Any]) -> None:  # noqa: B027
        """Raise if the task is never going to end."""

    def _result(self, future: Future[Result]) -> Result:
        return future.result()


class Threads(Runner):
    """The threads of this process."""

    def __init__(self, count: int) -> None:
        self._count = count

    @contextmanager
    def _start(self, tasks: int, check: Callable[[], None]) -> Iterator[Submit]:
        # With fewer tasks than threads, the kernels of each take up the rest.
        control = Control(cancel=threading.Event(), threads=max(1, self._count // max(tasks, 1)))
        release_unused()
        pool = ThreadPoolExecutor(self._count, "pass")
        try:
            yield lambda task, item: pool.submit(task, item, control)
        finally:
            control.cancel.set()
            pool.shutdown(cancel_futures=True)
            release_unused()

    def _threads(self) -> int:
        return self._count
