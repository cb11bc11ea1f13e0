"""Turns the work that a fit has done into a steadily rising fraction."""

import math
import threading
import time
from collections.abc import Callable

from driftmeans.kernels.control import Control

_INTERVAL_SECONDS = 0.1
# The expected work is only an estimate. Beyond this share of it, a stage's fraction rises ever
# more slowly, so that it keeps moving without reaching the stage's end.
_LINEAR_SHARE = 0.8


class Progress:
    """A fit is a series of stages, each with a share of the bar in proportion to its work."""

    def __init__(self, control: Control, expected_work: float) -> None:
        self.best_objective = math.inf
        self._control, self._expected_work = control, expected_work
        self._thread, self._reported_at = threading.get_ident(), time.monotonic()
        self._earlier_stages = self._stage_work = self._fraction = 0.0
        self._work_done: Callable[[], float] = lambda: 0.0

    def begin_stage(self, expected_work: float, work_done: Callable[[], float]) -> None:
        self._earlier_stages += self._stage_work
        self._stage_work, self._work_done = expected_work, work_done

    def begin_last_stage(self, expected_work: float, work_done: Callable[[], float]) -> None:
        """Skip the stages that were planned, and give this one the rest of the bar."""
        rest, before = (1 - self._fraction) * self._expected_work, work_done()
        self._earlier_stages, self._stage_work = self._expected_work - rest, rest
        self._work_done = lambda: (work_done() - before) / expected_work * rest

    def end(self) -> None:
        """Let go of the stage, which refers back to this and would keep its arrays in memory."""
        self._work_done = lambda: 0.0

    def poll(self) -> None:
        """Report if it is time to. Calls from the pool's threads are ignored."""
        due = time.monotonic() - self._reported_at > _INTERVAL_SECONDS
        if due and threading.get_ident() == self._thread:
            share = self._work_done() / max(self._stage_work, 1.0)
            if share > _LINEAR_SHARE:
                rest = 1 - _LINEAR_SHARE
                share = 1 - rest**2 / (share - _LINEAR_SHARE + rest)
            self.report(share)

    def report(self, stage_share: float) -> None:
        """Report that at least this share of the current stage is done."""
        done = self._earlier_stages + stage_share * self._stage_work
        self._fraction = min(1.0, max(self._fraction, done / self._expected_work))
        self._reported_at = time.monotonic()
        self._control.on_progress(self._fraction, self.best_objective)
