import math
from types import SimpleNamespace

import numpy as np

from driftmeans.kernels.control import Control
from driftmeans.pipeline import progress
from tests.pipeline import blobs, grid, run


def test_one_bar_rises_through_every_stage():
    seen, stages = [], []
    control = Control(on_progress=lambda fraction, best: seen.append((len(stages), fraction)))
    run(blobs(grid(6), 300), k_max=40, control=control, on_stage=stages.append)
    assert stages == ["preparing", "choosing_k", "searching", "scoring"]
    fractions = [fraction for _, fraction in seen]
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1] <= 1) == (0, True)
    for stage in (2, 3, 4):
        assert len({fraction for during, fraction in seen if during == stage}) > 1


def test_a_step_that_reports_nothing_moves_with_time_and_stays_within_its_share(monkeypatch):
    clock, seen = SimpleNamespace(now=0.0), []
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    control = Control(on_progress=lambda fraction, best: seen.append((fraction, best)))
    job = progress.JobControl(control, {"preparing": 1, "searching": 3}, lambda stage: None)
    job.begin("preparing")
    job.on_progress(0, 7.0)
    job.on_progress(0, math.inf)
    for _ in range(50):
        clock.now += 1
        job.check()
    fractions, bests = np.array(seen[2:]).T
    assert (np.diff(fractions) > 0).all()
    assert 0.24 < fractions[-1] < 0.25
    assert set(bests) == {7}
