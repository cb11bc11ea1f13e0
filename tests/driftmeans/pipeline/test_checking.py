import pytest

from driftmeans.errors import InvalidOption
from driftmeans.limits import Limits
from driftmeans.options import Arrays, Options
from driftmeans.pipeline import check
from tests.pipeline import noise, table


def checked(rows, limits=None, **options):
    summary = table(rows).summary
    return check(summary, Options(**options), Arrays(), limits=limits or Limits(), reference=None)


@pytest.mark.parametrize("limits", [Limits(max_particles=5), Limits(max_expanded_bytes=64 * 5)])
def test_a_swarm_past_a_limit_is_refused_at_submission(limits):
    with pytest.raises(InvalidOption, match="`particles` is 6, above the limit of 5"):
        checked([[0], [1]], limits, k=1, particles=6)


def test_the_estimate_counts_every_k_of_a_range_that_the_rows_allow():
    rows = noise("normal", 3_000, 2)
    assert checked(noise("normal", 1_000, 10)).seconds < 0.15
    assert checked(rows, k_max=500, effort="fast").seconds > 2
    assert checked(rows[:3], k_max=500).seconds < 0.02


def test_the_estimate_keeps_to_the_time_limit():
    search = {"k": 4, "algorithm": "kmeans", "restarts": 1_000_000}
    assert checked(noise("normal", 3_000, 2), **search).seconds > 100
    assert checked(noise("normal", 3_000, 2), **search, time_limit=1).seconds < 1.1


def test_the_memory_estimate_grows_with_rows_and_with_k():
    rows = noise("normal", 4_000, 8)
    sizes = [checked(rows[:n], k=k).memory_bytes for n, k in ((400, 2), (4_000, 2), (4_000, 400))]
    assert sizes[0] < sizes[1] < sizes[2]
