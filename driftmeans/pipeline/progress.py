"""One progress bar for a whole job, in which each step has a share by its estimated cost."""

import math
import time
from collections.abc import Callable
from itertools import accumulate

from driftmeans.kernels.control import Control

_TICK_SECONDS = 0.1
# The steps that callers see under another name.
_STAGES = {"refining": "searching", "labelling": "scoring", "stability": "scoring"}


class JobControl(Control):
    """Takes each step's own progress, from 0 to 1, and reports that of the job.

    Some steps cannot say how far they have come, but all of them look for a cancel often. The bar
    then moves by the time that has passed, ever more slowly, and never past the step's share.
    """

    def __init__(
        self, control: Control, seconds: dict[str, float], on_stage: Callable[[str], None]
    ) -> None:
        vars(self).update(vars(control))
        self._bar = _Bar(seconds, control.on_progress, on_stage)
        self.on_progress = self._bar.advance

    def begin(self, step: str) -> None:
        self._bar.begin(step)

    def check(self) -> None:
        super().check()
        self._bar.tick()


class _Bar:
    def __init__(
        self,
        seconds: dict[str, float],
        on_progress: Callable[[float, float], None],
        on_stage: Callable[[str], None],
    ) -> None:
        self._seconds, self._total = seconds, sum(seconds.values())
        self._before = dict(zip(seconds, accumulate(seconds.values(), initial=0.0), strict=False))
        self._on_progress, self._on_stage = on_progress, on_stage
        self._step = self._stage = ""
        self._fraction, self._best = 0.0, math.inf
        self._began = self._ticked = time.monotonic()

    def begin(self, step: str) -> None:
        self._step, self._fraction = step, 0.0
        self._began = self._ticked = time.monotonic()
        if self._stage != (stage := _STAGES.get(step, step)):
            self._stage = stage
            self._on_stage(stage)
        self.advance(0, self._best)

    def advance(self, fraction: float, best: float) -> None:
        self._fraction = max(self._fraction, fraction)
        self._best = best if math.isfinite(best) else self._best
        done = self._before[self._step] + self._fraction * self._seconds[self._step]
        self._on_progress(min(1.0, done / self._total), self._best)

    def tick(self) -> None:
        now = time.monotonic()
        if now - self._ticked >= _TICK_SECONDS:
            # The part that is left shrinks as 1 ÷ (elapsed + estimate) does.
            span = self._seconds[self._step] - self._began
            left = (1 - self._fraction) * (self._ticked + span) / (now + span)
            self._ticked = now
            self.advance(1 - left, self._best)
