"""Limits on cluster sizes as users give them, and the bounds that follow for k clusters."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from driftmeans.kernels.data import Array

# The flow network takes 20 bytes for each pair of clusters.
MAX_K = 5000
# Sums of sizes may be off by this share from rounding alone.
ROUNDING = 1e-12


class LimitsNotMet(ValueError):
    """No clustering within the limits exists, or none was found. The message is for users."""


@dataclass(frozen=True)
class SizeLimits:
    """A size is a count of rows, or a sum of the rows' sizes. All the limits given apply."""

    balance: float | None = None
    min_size: float | Sequence[float] | None = None
    max_size: float | Sequence[float] | None = None

    @property
    def is_empty(self) -> bool:
        return self.balance is None and self.min_size is None and self.max_size is None

    @property
    def listed(self) -> bool:
        """Whether each cluster has its own limits, and so keeps its index as its number."""
        return any(isinstance(limit, list) for limit in self._lists_or_numbers().values())

    def _lists_or_numbers(self) -> dict[str, float | list[float] | None]:
        limits = {"min_size": self.min_size, "max_size": self.max_size}
        return {name: np.asarray(limit).tolist() for name, limit in limits.items()}

    def resolve(
        self, k: int, total: float, *, counts: bool, largest: float = 0
    ) -> tuple[Array, Array]:
        """Each cluster's least and greatest size, which is infinite if it has no limit.

        `largest` is the size of the largest row.
        """
        if k > MAX_K:
            raise LimitsNotMet(f"Size limits work with up to {MAX_K:,} clusters, but k is {k:,}.")
        if not total > 0:
            raise LimitsNotMet("The sizes add up to 0, so there is nothing to share out.")
        lower, upper = self.explicit(k)
        if counts:
            lower, upper = np.maximum(np.ceil(lower), 1), np.floor(upper)
        what = f"there are {total:,.0f} rows" if counts else f"the sizes add up to {_text(total)}"
        _check(lower, upper, total, what, "`min_size`", "`max_size`")
        _check_row(largest, upper)
        if self.balance is None:
            return lower, upper
        mean = total / k
        least, most = max(0.0, mean * (1 - self.balance)), mean * (1 + self.balance)
        if counts:  # Whole rows always allow the two counts next to the mean.
            least = min(math.floor(mean), math.ceil(least * (1 - ROUNDING)))
            most = max(math.ceil(mean), math.floor(most * (1 + ROUNDING)))
        lower, upper = np.maximum(lower, least), np.minimum(upper, most)
        what = f"{what}, and `balance` allows {_text(least)} to {_text(most)} in each cluster"
        _check(lower, upper, total, what, "`min_size` with `balance`", "`max_size` with `balance`")
        if self.balance:  # With 0, the limits widen until whole rows fit.
            _check_row(largest, upper)
        return lower, upper

    def explicit(self, k: int) -> tuple[Array, Array]:
        """The bounds from `min_size` and `max_size` alone."""
        bounds = []
        for (name, limit), default in zip(
            self._lists_or_numbers().items(), (0.0, math.inf), strict=True
        ):
            if isinstance(limit, list) and len(limit) != k:
                raise LimitsNotMet(
                    f"`{name}` lists {len(limit):,} sizes, but k is {k:,}. Give one for each "
                    "cluster, or a single number for all."
                )
            bounds.append(np.full(k, default if limit is None else limit, np.float64))
        return bounds[0], bounds[1]


def _check(lower: Array, upper: Array, total: float, what: str, least: str, most: str) -> None:
    if lower.sum() > total * (1 + ROUNDING):
        raise LimitsNotMet(
            f"By {least}, the clusters need at least {_sum_text(lower)}, but {what}. "
            "Lower `min_size` or `k`."
        )
    if upper.sum() < total * (1 - ROUNDING):
        raise LimitsNotMet(
            f"By {most}, the clusters hold at most {_sum_text(upper)}, but {what}. "
            "Raise `max_size` or `k`."
        )
    for cluster in np.flatnonzero(lower > upper)[:1]:
        raise LimitsNotMet(
            f"Cluster {cluster} needs at least {_text(lower[cluster])} by {least}, but holds at "
            f"most {_text(upper[cluster])} by {most}. Widen its limits."
        )


def _check_row(largest: float, upper: Array) -> None:
    if largest > upper.max() * (1 + ROUNDING):
        raise LimitsNotMet(
            f"One row has a size of {_text(largest)}, but no cluster may hold more than "
            f"{_text(upper.max())}. Widen the limits, lower `k`, or split that row."
        )


def _text(size: float) -> str:
    return f"{size:,.12g}"


def _sum_text(sizes: Array) -> str:
    if (sizes == sizes[0]).all():
        return f"{len(sizes):,} × {_text(sizes[0])} = {_text(sizes.sum())}"
    terms = [_text(size) for size in sizes[:10]] + ["…"] * (len(sizes) > 10)
    return f"{' + '.join(terms)} = {_text(sizes.sum())}"


def violations(loads: Array, lower: Array, upper: Array) -> Array:
    """By how much each load lies outside its limits, beyond rounding."""
    outside = np.maximum(lower * (1 - ROUNDING) - loads, loads - upper * (1 + ROUNDING))
    return np.maximum(outside, 0)
