import numpy as np
import pytest

from driftmeans.kernels.data import wrap
from driftmeans.search.seeding import kmeans_plus_plus
from tests import twins
from tests.twins import RUNNER


def greedy_twin(rows, k, random):
    closest = twins.distances(rows, rows[[random.integers(len(rows))]])[:, 0]
    for _ in range(k - 1):
        candidates = random.choice(len(rows), 6, p=closest / closest.sum())
        options = np.minimum(twins.distances(rows, rows[candidates]), closest[:, None])
        closest = options[:, options.sum(axis=0).argmin()]
    return closest.sum()


def test_starts_are_as_good_as_the_twins():
    rows, random = twins.blobs(500, 5, 20), np.random.default_rng(0)
    starts = (kmeans_plus_plus(wrap(rows), 20, random, RUNNER) for _ in range(60))
    ours = np.mean([twins.distances(rows, start).min(axis=1).sum() for start in starts])
    assert ours == pytest.approx(
        np.mean([greedy_twin(rows, 20, random) for _ in range(60)]), rel=0.03
    )


@pytest.mark.parametrize("kind", twins.AWKWARD)
def test_seeds_are_different_rows_that_have_weight(kind):
    rows, weights = twins.AWKWARD[kind](twins.blobs(333, 9, 4)), np.arange(333) % 3
    seeds = kmeans_plus_plus(wrap(rows, weights), 40, np.random.default_rng(0), RUNNER)
    assert len(np.unique(seeds, axis=0)) == 40
    assert (twins.distances(rows[weights > 0], seeds).min(axis=0) == 0).all()
