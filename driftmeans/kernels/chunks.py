"""Runs a kernel over many items on all cores, in slices that are short enough to stop between.

Invariant: the chunks depend only on the data's shape, and one thread does each chunk in order,
into that chunk's own totals. So the number of threads cannot change a result.

A `jitable` function that gets None in place of a runner is compiled from end to end and uses one
thread. That suits small data, where whole particles run side by side instead.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from driftmeans.kernels import costs
from driftmeans.kernels.control import Control
from driftmeans.kernels.data import round_up
from driftmeans.kernels.threads import run_parallel

# The first chunk and the first item. numba would compile a kernel once more for a literal 0.
FIRST: int = np.intp(0)  # type: ignore[assignment]


class OutOfTime(Exception):
    """The time limit passed during the search."""


@dataclass(frozen=True)
class ChunkRunner:
    control: Control
    timed: bool = True  # whether the time limit applies
    on_check: Callable[[], None] = lambda: None  # called before each slice, on any thread

    def check(self) -> None:
        self.on_check()
        self.control.check()
        if self.timed and self.control.expired:
            raise OutOfTime

    def run(
        self,
        kernel: Callable[..., object],
        args: tuple[Any, ...],
        items: int,
        work_each: float,
        chunks: int,
    ) -> None:
        """Call kernel(*args, chunk, start, stop) over range(items)."""
        size = _whole_tiles(items / chunks)
        step = _whole_tiles(costs.SLICE / work_each)
        failed = False

        def fail() -> None:
            nonlocal failed
            failed = True

        def run_chunk(chunk: int) -> None:
            stop = min(items, (chunk + 1) * size)
            for start in range(chunk * size, stop, step):
                if failed:
                    return
                self.check()
                kernel(*args, chunk, start, min(stop, start + step))

        if chunks == 1:
            run_chunk(0)
        else:
            run_parallel(run_chunk, chunks, self.control.threads, on_failure=fail)


def _whole_tiles(items: float) -> int:
    return round_up(int(items) + 1)
