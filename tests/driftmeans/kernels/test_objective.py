import numpy as np
import pytest

from driftmeans.kernels.objective import objective_of
from tests import twins
from tests.twins import RUNNER


def test_xie_beni_and_merge_costs_match_their_formulas():
    rows = twins.blobs(900, 11, 40)
    data, part = twins.labelled(rows, rows[:40])
    assert objective_of(data, part, RUNNER, True) == pytest.approx(twins.xie_beni(rows, rows[:40]))
    sizes = np.bincount(part.solution.labels[:900])
    ward = (
        twins.distances(rows[:40], rows[:40]) * np.outer(sizes, sizes) / np.add.outer(sizes, sizes)
    )
    np.fill_diagonal(ward, np.inf)
    np.testing.assert_allclose(part.scratch.neighbours["merge_cost"], ward.min(axis=1))
    np.testing.assert_array_equal(part.scratch.neighbours["partner"], ward.argmin(axis=1))


def test_a_far_centroid_cannot_win_on_xie_beni():
    data, part = twins.labelled(twins.blobs(50, 2, 2), [[0, 0], [1e9, 0]])
    assert objective_of(data, part, RUNNER, True) == np.inf
