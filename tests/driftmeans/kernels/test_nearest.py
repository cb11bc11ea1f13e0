import numpy as np
import pytest

from driftmeans.kernels.nearest import assign
from tests import twins


@pytest.mark.parametrize("kind", twins.AWKWARD)
@pytest.mark.parametrize(("d", "k"), [(2, 50), (9, 13), (80, 25)])
def test_a_row_gets_the_same_answer_alone_as_among_others(d, k, kind):
    rows = twins.AWKWARD[kind](twins.blobs(1200, d, k, spread=1))
    centroids = rows[:k].astype(float)
    labels, squared = assign(rows, centroids)
    twins.assert_nearest(rows, centroids, labels)
    np.testing.assert_allclose(squared, twins.distances(rows, centroids).min(axis=1), rtol=1e-13)
    for row in range(0, 1200, 53):
        assert assign(rows[row : row + 1], centroids) == (labels[row], squared[row])


@pytest.mark.parametrize(("n", "d"), [(3, 2), (5000, 2), (5000, 64)])
def test_ties_go_to_the_lowest_index(n, d):
    centroids = np.full((30, d), 9.0)
    centroids[[7, 20]] = [[1], [-1]]
    assert set(assign(np.zeros((n, d)), centroids)[0]) == {7}


def test_no_rows_give_no_labels():
    assert assign(np.empty((0, 2)), np.eye(2))[0].tolist() == []
