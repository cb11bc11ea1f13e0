"""The values that k may be chosen from."""

import math
from typing import NamedTuple

import numpy as np

from driftmeans.search.size_limits import LimitsNotMet, SizeLimits

# With no upper end, every k up to the first is tried, and one up to the second where it shows.
USUAL_HIGHEST, OPEN_HIGHEST = 10, 64
# About as many segments as people can name and act on.
MOST_SLICES = 6


class KRange(NamedTuple):
    """`KRange()` is what a job with no options chooses from."""

    lowest: int = 2
    highest: int | None = None

    @property
    def usual_highest(self) -> int:
        """A larger k can win only if the data has that many separate groups."""
        return max(USUAL_HIGHEST, self.lowest + 4)

    @property
    def most_slices(self) -> int:
        """A larger k can win only if the data has some structure."""
        return max(MOST_SLICES, self.lowest + 4)

    @property
    def always_tried(self) -> range:
        return range(self.lowest, (self.highest or self.usual_highest) + 1)

    @property
    def ceiling(self) -> int:
        """The largest k that can be chosen."""
        return self.highest or max(OPEN_HIGHEST, self.usual_highest)


def allowed_k(
    k: int | KRange,
    *,
    fixed: int,
    limits: SizeLimits,
    total: float,
    counts: bool,
    largest: float = 0,
) -> int | KRange:
    """What is left of `k` with this many fixed centroids, and these limits on sizes that add up to
    `total` and of which one is `largest`. Raises LimitsNotMet if nothing is."""
    if isinstance(k, KRange):
        k = _narrowed(k, fixed, limits, total, counts)
    least = k.lowest if isinstance(k, KRange) else k
    if least < fixed:
        raise LimitsNotMet(f"There are {fixed:,} `fixed_centroids`, but k is at most {least:,}.")
    if not limits.is_empty:
        limits.resolve(least, total, counts=counts, largest=largest)
    return k


def _narrowed(
    k: KRange, fixed: int, limits: SizeLimits, total: float, counts: bool
) -> int | KRange:
    if limits.listed:
        return max(np.asarray(limit).size for limit in (limits.min_size, limits.max_size))
    (least,), (most,) = limits.explicit(1)
    if counts:
        least, most = np.ceil(least), np.floor(most)
    lowest = max(k.lowest, fixed, math.ceil(min(total / float(most), 1e9)) if most else 1)
    if k.highest is not None and lowest > k.highest:
        return k.highest
    k = k._replace(lowest=lowest)
    if total < least * k.ceiling:
        return KRange(lowest, max(lowest, math.floor(total / least)))
    return k
