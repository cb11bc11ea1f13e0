import threading

import numpy as np
import pytest

from driftmeans.kernels import costs
from driftmeans.kernels.control import Control
from driftmeans.search import progress
from driftmeans.search.fitting import fit
from driftmeans.search.plan import SearchPlan
from driftmeans.search.size_limits import SizeLimits
from tests import twins


@pytest.mark.parametrize("limits", [None, SizeLimits(balance=0.1)])
def test_progress_rises_in_small_steps_within_one_generation(monkeypatch, limits):
    monkeypatch.setattr(progress, "_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(costs, "SLICE", 1_000_000)
    reports = []
    control = Control(on_progress=lambda share, _: reports.append((share, threading.get_ident())))
    rows, plan = twins.blobs(20_000, 96, 50, spread=0.3), SearchPlan(effort="fast")
    fit(rows, 400, plan, limits=limits, control=control)
    shares, threads = zip(*reports, strict=True)
    assert set(threads) == {threading.get_ident()}
    steps = np.diff(shares, prepend=0)
    assert 0 <= steps.min() <= steps.max() < 0.3
    assert 0.6 < shares[-1] <= 1
