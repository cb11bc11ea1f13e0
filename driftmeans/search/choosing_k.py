"""Choosing k: a quick fit at every k from the top down, each started from the one before."""

import copy
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from driftmeans.errors import Notice
from driftmeans.kernels.chunks import ChunkRunner
from driftmeans.kernels.control import Control
from driftmeans.kernels.data import wrap
from driftmeans.metrics.groups import ClusterGroups, Floats, Matrix, group_rows
from driftmeans.metrics.sampling import sample
from driftmeans.metrics.scores import score
from driftmeans.metrics.silhouette import silhouette_sample, silhouettes
from driftmeans.results.report import KScore
from driftmeans.search.fitting import Fit, TooFewDistinctRows, fit
from driftmeans.search.k_range import KRange
from driftmeans.search.plan import SearchPlan
from driftmeans.search.sampling import distinct_rows, draw_by_importance

# An elbow shows only against what follows it, so the sweep starts this far above k_max.
LOOKAHEAD = 3
CHANCE_ELBOW = 2  # one this sharp turns up in any curve
# Data up to this size is swept whole.
ALL_ROWS, ALL_CELLS = 8_000, 200_000
SAMPLE_ROWS, ROWS_PER_CLUSTER, SILHOUETTE_ROWS, SHAPE_SIDE = 2_000, 100, 500, 200
# Silhouettes below the first are weak and above the second strong (Kaufman and Rousseeuw).
# One in between is weak unless it beats that of even noise by the margin.
WEAK, STRONG, MARGIN = 0.25, 0.7, 0.04


class Choice(NamedTuple):
    k: int
    curve: list[KScore]
    warnings: list[Notice]
    cut_short: bool  # by the time limit


@dataclass(frozen=True)
class _StandIn:
    rows: Matrix
    weights: Floats | None
    sampled: bool
    usable: int  # the data's rows that have weight
    top: int  # the k that the sweep starts from


def choose_k(
    rows: Matrix,
    weights: Floats | None,
    k_range: KRange,
    *,
    plan: SearchPlan,
    control: Control,
) -> Choice:
    k_min, k_max = k_range
    quick = SearchPlan(effort="fast", seed=plan.seed, metric=plan.metric)
    # The sweep leaves half the time to the winner's fit, which alone reports progress.
    control = copy.copy(control)
    control.time_limit /= 2
    control.on_progress = lambda fraction, best_objective: None
    data = _stand_in(rows, weights, k_min=k_min, k_max=k_max, seed=plan.seed, control=control)
    curve, inertias = _sweep(data, k_min=k_min, k_max=k_max, plan=quick, control=control)
    # With under two rows a cluster, any k fits well.
    candidates = [point for point in curve if 2 * point.k <= data.usable] or curve[:1]
    best = max(candidates, key=lambda point: _merit(point, inertias))
    warnings, cut_short = [], control.expired
    if not cut_short:
        if _is_weak(best, data, quick, control):
            warnings.append(_weak_warning(best))
            best = curve[0] if k_min == 1 else best
        if best.k == k_max > k_min:
            message = f"The best k was the largest allowed, {k_max}. Raise `k_max` to look further."
            warnings.append(Notice(code="k-at-maximum", message=message))
    return Choice(best.k, curve, warnings, cut_short)


def _stand_in(
    rows: Matrix, weights: Floats | None, *, k_min: int, k_max: int, seed: int, control: Control
) -> _StandIn:
    """The rows themselves, or of large data a weighted sample that keeps small far clusters."""
    data, runner = wrap(rows, weights), ChunkRunner(control, timed=False)
    usable = len(rows) if weights is None else int(np.count_nonzero(weights))
    distinct = distinct_rows(data, max(k_min, min(k_max + LOOKAHEAD, usable - 1)), runner)
    if len(distinct) < k_min:
        raise TooFewDistinctRows(len(distinct))
    size = max(SAMPLE_ROWS, ROWS_PER_CLUSTER * len(distinct))
    sampled = len(rows) > size and (len(rows) > ALL_ROWS or rows.size > ALL_CELLS)
    if sampled:
        data = draw_by_importance(data, size, distinct, np.random.default_rng(seed), runner)
        rows, weights = data.rows, data.row_weights()
    return _StandIn(rows, weights, sampled, usable, top=len(distinct))


def _sweep(
    data: _StandIn, *, k_min: int, k_max: int, plan: SearchPlan, control: Control
) -> tuple[list[KScore], dict[int, float]]:
    """The curve, and the inertia by k, also for those just outside it."""
    curve: list[KScore] = []
    inertias, start = {}, None
    for k in range(data.top, max(k_min - 2, 0), -1):
        found = fit(data.rows, k, plan, weights=data.weights, start=start, control=control)
        groups = _grouped(data.rows, data.weights, found, control)
        inertias[k], start = found.inertia, _merged(groups)
        if k_min <= k <= k_max:
            curve.append(_score(groups, control, sampled=data.sampled))
        if curve and control.expired:
            break
    return curve[::-1], inertias


def _grouped(rows: Matrix, weights: Floats | None, found: Fit, control: Control) -> ClusterGroups:
    return group_rows(
        rows, found.labels, found.squared, found.centroids, weights=weights, control=control
    )


def _merged(groups: ClusterGroups) -> Floats:
    """One centroid fewer: Ward's merger of the pair that adds least to the inertia."""
    mass, centroids = groups.shares + 1e-300, groups.centroids.copy()
    costs = cdist(centroids, centroids, "sqeuclidean") / (1 / mass[:, None] + 1 / mass)
    np.fill_diagonal(costs, np.inf)
    a, b = np.unravel_index(costs.argmin(), costs.shape)
    centroids[a] += (centroids[b] - centroids[a]) * (mass[b] / (mass[a] + mass[b]))
    return np.delete(centroids, b, axis=0)


def _score(groups: ClusterGroups, control: Control, *, sampled: bool) -> KScore:
    if sampled:
        drawn = sample(groups, size=SILHOUETTE_ROWS, at_least=25)
    else:
        drawn = silhouette_sample(groups)
    metrics = score(groups, silhouettes(groups, drawn, control), control)
    return KScore(k=len(groups.centroids), **metrics.model_dump())


def _merit(point: KScore, inertias: dict[int, float]) -> float:
    """Each witness has a blind spot that the others cover. Calinski-Harabasz runs high on narrow
    data and low on wide data, the silhouette stops at a few far groups of clusters, and the
    inertia has an elbow only where clusters are distinct."""
    if point.silhouette is None:
        return -math.inf
    if point.calinski_harabasz is None:  # every row lies on its centroid
        return math.inf
    elbow = max(_elbow(point.k, inertias), CHANCE_ELBOW)
    return elbow * math.sqrt(point.calinski_harabasz) * point.silhouette


def _elbow(k: int, inertias: dict[int, float]) -> float:
    """How many times more the k-th cluster lowers the inertia than any of the next few does."""

    def gain(j: int) -> float:
        return math.log(inertias[j - 1] / inertias[j]) if inertias[j - 1] > inertias[j] > 0 else 0

    later = max((gain(j) for j in range(k + 1, k + 1 + LOOKAHEAD) if j in inertias), default=0)
    return gain(k) / later if later and k - 1 in inertias else 0


def _is_weak(best: KScore, data: _StandIn, plan: SearchPlan, control: Control) -> bool:
    """K-Means also cuts even noise into neat parts, the neater the fewer its dimensions."""
    if best.silhouette is None or best.silhouette >= STRONG:
        return False
    if best.silhouette < WEAK:
        return True
    rng = np.random.default_rng(plan.seed)
    odds = None if data.weights is None else data.weights / data.weights.sum()
    # The noise fills a box of the data's own proportions, which a small part of it shows.
    columns = slice(None, None, data.rows.shape[1] // SHAPE_SIDE + 1)
    some = data.rows[rng.choice(len(data.rows), SHAPE_SIDE, p=odds), columns].astype(np.float64)
    extents = np.linalg.svdvals(some - some.mean(axis=0))
    if not extents.any():
        return False
    count = min(data.usable, max(SILHOUETTE_ROWS, 20 * best.k))
    noise = rng.random((count, len(extents))) * (extents / extents[0])
    found = fit(noise, best.k, SearchPlan(effort="fast", seed=plan.seed), control=control)
    chance = _score(_grouped(noise, None, found, control), control, sampled=True).silhouette
    return best.silhouette < (chance or 0) + MARGIN


def _weak_warning(best: KScore) -> Notice:
    return Notice(
        code="weak-structure",
        message=f"The structure is weak: at the best k, {best.k}, the silhouette is only "
        f"{best.silhouette:.2f}. The clusters overlap, or are no clearer than those of data with "
        "no groups. See the report's `k_curve`, or set `k` to what suits your purpose.",
    )
