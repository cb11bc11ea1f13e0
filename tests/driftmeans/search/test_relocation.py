import numpy as np
import pytest

from driftmeans.kernels.data import wrap
from driftmeans.search.particle import Refiner
from driftmeans.search.relocation import Turn
from tests import twins
from tests.twins import CREW


def improved(rows, start, *, trials, shared):
    refiner = Refiner(wrap(rows), len(start), CREW, shared=shared)
    turn = Turn(work=1e10, trials=trials, max_iter=99, patient=False, hartigan=True, xie_beni=False)
    return refiner.improve(refiner.enter(start), turn, np.random.default_rng(0))


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("d", [2, 70])
def test_relocation_escapes_where_k_means_is_stuck(d, shared):
    truth = np.arange(1200) // 40
    rows = np.random.default_rng(0).normal(size=(1200, d))
    rows[:, :2] += 60 * np.column_stack(np.divmod(truth, 6))
    best = twins.inertia(rows, truth, 30)
    assert improved(rows, rows[:30], trials=0, shared=shared)[1] > 2 * best
    centroids, objective = improved(rows, rows[:30], trials=150, shared=shared)
    assert objective == pytest.approx(best)
    assert objective == pytest.approx(twins.distances(rows, centroids).min(axis=1).sum())
