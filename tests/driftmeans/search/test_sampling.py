import numpy as np
import pytest

from driftmeans.kernels.data import wrap
from driftmeans.search.sampling import coreset, distinct_rows
from tests import twins
from tests.twins import RUNNER


@pytest.mark.parametrize("d", [3, 20, 64])
def test_a_coreset_keeps_the_weight_the_inertia_and_a_tiny_far_cluster(d):
    rows = twins.blobs(30_000, d, 5)
    rows[[7, 20_000]] += 1e4
    data = wrap(rows)
    sample = coreset(data, 3000, distinct_rows(data, 6, RUNNER), np.random.default_rng(0), RUNNER)
    assert sample.n < 3100
    assert sample.weights.sum() == pytest.approx(30_000, rel=0.03)
    assert sample.weights[sample.rows[:, 0] > 5e3].sum() == pytest.approx(2)
    estimate = twins.distances(sample.rows, rows[:8]).min(axis=1) @ sample.weights
    assert estimate == pytest.approx(twins.distances(rows, rows[:8]).min(axis=1).sum(), rel=0.05)


def test_distinct_rows_are_found_however_late_and_need_weight():
    rows, weights = np.zeros((9000, 2)), np.ones(9000)
    rows[1], rows[-2], rows[-1], weights[-2] = -0.0, 1, 2, 0
    assert sorted(distinct_rows(wrap(rows, weights), 5, RUNNER)) == [0, 8999]
