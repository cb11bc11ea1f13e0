import math

import pytest

from driftmeans.search.size_limits import LimitsNotMet, SizeLimits


@pytest.mark.parametrize(
    ("limits", "total", "counts", "expected"),
    [
        (SizeLimits(balance=0), 100, True, (25, 25)),
        (SizeLimits(balance=0), 102, True, (25, 26)),
        (SizeLimits(balance=0.1), 120, True, (27, 33)),
        (SizeLimits(balance=0.1, max_size=31.5), 120, True, (27, 31)),
        (SizeLimits(balance=0.5), 10, False, (1.25, 3.75)),
        (SizeLimits(min_size=0), 10, True, (1, math.inf)),
    ],
)
def test_limits_resolve_to_bounds(limits, total, counts, expected):
    lower, upper = limits.resolve(4, total, counts=counts)
    assert set(zip(lower, upper, strict=True)) == {expected}


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        (SizeLimits(max_size=40), "at most 3 × 40 = 120, but there are 150 rows"),
        (SizeLimits(min_size=[100, 40, 20]), r"at least 100 \+ 40 \+ 20 = 160"),
        (SizeLimits(min_size=[1, 2]), "lists 2 sizes, but k is 3"),
        (SizeLimits(min_size=30, max_size=[99, 20, 99]), "Cluster 1 needs at least 30"),
        (SizeLimits(balance=0.1, max_size=[30, 99, 99]), "`balance` allows 45 to 55"),
    ],
)
def test_impossible_limits_show_the_arithmetic(limits, message):
    with pytest.raises(LimitsNotMet, match=message):
        limits.resolve(3, 150, counts=True)
