import numpy as np
import pytest

from driftmeans.kernels.data import wrap
from driftmeans.search.particle import Refiner
from driftmeans.search.relocation import RefineBudget
from tests import twins
from tests.twins import RUNNER


def refined(rows, start, *, trials, chunked):
    refiner = Refiner(wrap(rows), len(start), RUNNER, chunked=chunked)
    budget = RefineBudget(
        work=1e10, trials=trials, max_iter=99, to_convergence=False, hartigan=True, xie_beni=False
    )
    return refiner.refine(refiner.start_at(start), budget, np.random.default_rng(0))


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("d", [2, 70])
def test_relocation_escapes_where_k_means_is_stuck(d, chunked):
    truth = np.arange(1200) // 40
    rows = np.random.default_rng(0).normal(size=(1200, d))
    rows[:, :2] += 60 * np.column_stack(np.divmod(truth, 6))
    best = twins.inertia(rows, truth, 30)
    assert refined(rows, rows[:30], trials=0, chunked=chunked)[1] > 2 * best
    centroids, objective = refined(rows, rows[:30], trials=150, chunked=chunked)
    assert objective == pytest.approx(best)
    assert objective == pytest.approx(twins.distances(rows, centroids).min(axis=1).sum())
