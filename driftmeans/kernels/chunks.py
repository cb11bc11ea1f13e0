"""Runs a kernel over many items on all cores, in slices short enough to stop between.

A driver that is given no crew runs compiled from end to end, on one thread. That suits small
data, where whole particles run side by side instead.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from driftmeans.kernels.control import Control
from driftmeans.kernels.data import round_up
from driftmeans.kernels.threads import spread

# Work is counted in rough CPU cycles, never in seconds, so that results repeat.
_SLICE_WORK = 100_000_000


# The first chunk and the first item. numba would compile a kernel once more for a literal 0.
FIRST: int = np.intp(0)  # type: ignore[assignment]


class OutOfTime(Exception):
    """The time limit passed during the search."""


@dataclass(frozen=True)
class ChunkRunner:
    control: Control
    timed: bool = True

    def check(self) -> None:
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
        """Call kernel(*args, chunk, start, stop) over range(items).

        The chunks are fixed, and each is done in order by one thread into its own totals, so
        the number of threads cannot change a result.
        """
        size = _whole_tiles(items / chunks)
        step = _whole_tiles(_SLICE_WORK / work_each)

        def run_chunk(chunk: int) -> None:
            stop = min(items, (chunk + 1) * size)
            for start in range(chunk * size, stop, step):
                self.check()
                kernel(*args, chunk, start, min(stop, start + step))

        spread(run_chunk, chunks, self.control.threads)


def _whole_tiles(items: float) -> int:
    return round_up(int(items) + 1)
