"""From rows to numbered clusters. A job and the `KMeans` estimator both run this."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from driftmeans.kernels.control import Control
from driftmeans.kernels.data import Array
from driftmeans.search import fitting
from driftmeans.search.continuity import continued
from driftmeans.search.k_range import KRange, allowed_k
from driftmeans.search.plan import SearchPlan
from driftmeans.search.size_limits import SizeLimits
from driftmeans.search.warm_start import WarmStart, starting_centroids

if TYPE_CHECKING:
    from driftmeans.search.choosing_k import Choice

_BLOCK_ROWS = 2**20


@dataclass(frozen=True)
class Clustering:
    """`fit` keeps the search's own order of clusters, which settles exact ties. So new rows are
    assigned to `fit.centroids`, and `numbers` then turns each index into the cluster's number."""

    fit: fitting.Fit
    numbers: NDArray[np.intp]  # for each of the fit's clusters
    pinned: int  # this many come first and have their index as number; the rest go by size
    plan: SearchPlan  # with every amount filled in
    choice: "Choice | None"  # only if k was chosen

    @property
    def k(self) -> int:
        return len(self.numbers)

    @property
    def limits_bind(self) -> bool:
        return self.fit.limited is not None and bool(self.fit.limited.prices.any())

    @property
    def stop_reason(self) -> fitting.StopReason:
        return "time_limit" if self.choice and self.choice.cut_short else self.fit.stop_reason

    @property
    def labels(self) -> NDArray[np.int32]:
        """Each row's cluster number."""
        return np.asarray(self.numbers.astype(np.int32)[self.fit.labels])

    @property
    def centroids(self) -> Array:
        """The centroids in order of number."""
        return np.take(self.fit.centroids, np.argsort(self.numbers), axis=0)


def find_clusters(
    rows: Array,
    k: int | KRange,
    plan: SearchPlan,
    *,
    weights: Array | None = None,
    start: Array | WarmStart | None = None,
    earlier: Array | None = None,
    fixed: Array | None = None,
    limits: SizeLimits | None = None,
    sizes: Array | None = None,
    control: Control | None = None,
    on_stage: Callable[[str], None] = lambda stage: None,
) -> Clustering:
    """Choose k if it is a range, fit, and number the clusters by size.

    The arguments are those of `fitting.fit`. Among the values that `fixed` and `limits` allow, k is
    chosen as without them. The clusters of k `earlier` centroids are kept if the search finds none
    that are clearly better. Raises `fitting.TooFewDistinctRows` and `LimitsNotMet`.
    """
    control, limits, choice = control or Control(), limits or SizeLimits(), None
    pinned = 0 if fixed is None else len(fixed)
    total = len(rows) if sizes is None else float(sizes.sum())
    k = allowed_k(k, fixed=pinned, limits=limits, total=total, counts=sizes is None)
    if isinstance(k, KRange):
        # Imported here because the scores load libraries that a fit with a given k does not need.
        from driftmeans.search.choosing_k import choose_k

        on_stage("choosing_k")
        half = copy.copy(control)
        half.time_limit /= 2  # the rest is for the fit
        choice = choose_k(rows, weights, k, spherical=plan.metric == "cosine", control=half)
        k = choice.k
    on_stage("searching")
    # A chosen k is fitted afresh, so that giving that k leads to the same result.
    plan = plan.resolved(rows=len(rows), features=rows.shape[1], k=k)
    is_free = fixed is None and limits.is_empty
    if isinstance(start, WarmStart):
        start = starting_centroids(rows, weights, k, start, plan, control, relocate=is_free)
    fit = fitting.fit(
        rows,
        k,
        plan,
        weights=weights,
        start=start,
        control=control,
        fixed=fixed,
        limits=limits,
        sizes=sizes,
    )
    is_usual = is_free and start is None and plan.relocates and plan.objective == "inertia"
    if earlier is not None and len(earlier) == k and is_usual:
        fit = continued(fit, earlier, rows, weights, plan, control)
    pinned = k if limits.listed else pinned
    ranks = by_size(_sizes(fit.labels, k)[pinned:], fit.centroids[pinned:])
    return Clustering(fit, np.append(np.arange(pinned), pinned + ranks), pinned, plan, choice)


def _sizes(labels: Array, k: int) -> Array:
    """In blocks, since `bincount` makes a copy of twice the labels' size."""
    blocks = range(0, len(labels), _BLOCK_ROWS)
    return np.asarray(sum(np.bincount(labels[i : i + _BLOCK_ROWS], minlength=k) for i in blocks))


def by_size(sizes: NDArray[np.integer], centroids: Array) -> NDArray[np.intp]:
    """Each cluster's number: the largest first, and equal sizes in order of their centroids."""
    keys = [-sizes] if len(set(sizes.tolist())) == len(sizes) else [*centroids.T[::-1], -sizes]
    return np.argsort(np.lexsort(keys))
