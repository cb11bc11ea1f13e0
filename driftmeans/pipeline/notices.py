"""The warnings about what the search found."""

import numpy as np

from driftmeans.errors import Notice
from driftmeans.explain.stability import UNRELIABLE
from driftmeans.metrics.groups import ClusterGroups, Floats, Indices
from driftmeans.metrics.structure import has_structure
from driftmeans.pipeline.assessment import Assessment
from driftmeans.pipeline.planning import JobPlan
from driftmeans.results.report import Drift
from driftmeans.search.choosing_k import Choice
from driftmeans.search.clustering import Clustering
from driftmeans.search.k_range import KRange
from driftmeans.tables.names import listed


def about(found: Clustering, assessed: Assessment, plan: JobPlan) -> list[Notice]:
    silhouette = assessed.explanation.metrics.silhouette
    return [
        # Limits draw borders where the data has none, as their user intends.
        *([] if found.limits_bind else _weak_structure(assessed.groups, silhouette, found.choice)),
        *_k_at_maximum(found.choice, plan),
        *_unstable(assessed.stability, assessed.numbers),
        *_replaced(assessed.drift),
        *_time_limit(found, plan.columns.options.time_limit, left_out=assessed.left_out),
    ]


def _weak_structure(
    groups: ClusterGroups, silhouette: float | None, choice: Choice | None
) -> list[Notice]:
    k = len(groups.centroids)
    if k == 1 and choice and choice.ranking and choice.ranking[0].k > 1:
        message = (
            "The data shows no separate groups, so it was kept as one cluster. To get segments all "
            "the same, send a `k` from the report's `k_alternatives`."
        )
        return [Notice(code="weak-structure", message=message)]
    if not groups.has_silhouette or has_structure(groups, silhouette):
        return []
    at = f"at the best k, {k}," if choice else f"at k={k}"
    score = "" if silhouette is None else f" The silhouette is {silhouette:.2f}."
    advice = "See the report's `k_alternatives`" if choice else "Leave `k` out to try other values"
    message = (
        f"The structure is weak: {at} the rows do not clearly thin out between the clusters, "
        f"which are slices of one mass rather than separate groups.{score} They may still serve "
        f"as segments. {advice}."
    )
    return [Notice(code="weak-structure", message=message)]


def _k_at_maximum(choice: Choice | None, plan: JobPlan) -> list[Notice]:
    k_range = plan.k
    if choice is None or not isinstance(k_range, KRange):
        return []
    # `min_size` may have lowered the range, and then a larger `k_max` would not help.
    if plan.size_limits.min_size or not choice.k == k_range.ceiling > k_range.lowest:
        return []
    message = f"The best k was the largest allowed, {choice.k}. Raise `k_max` to look further."
    return [Notice(code="k-at-maximum", message=message)]


def _unstable(stability: Floats, numbers: Indices) -> list[Notice]:
    doubtful = np.sort(numbers[stability < UNRELIABLE]).tolist()
    if not doubtful:
        return []
    which, they = ("cluster", "it comes") if len(doubtful) == 1 else ("clusters", "they come")
    message = (
        f"Do not rely on {which} {listed(map(str, doubtful))}: {they} out differently when the "
        f"rows are resampled (`stability` under {UNRELIABLE}). Another k may give firmer clusters."
    )
    return [Notice(code="unstable-clusters", message=message)]


def _replaced(drift: Drift | None) -> list[Notice]:
    if drift is None or not (drift.new or drift.gone):
        return []
    changes = [
        f"{word}: {listed(map(str, numbers))}."
        for word, numbers in (("Gone", drift.gone), ("New", drift.new))
        if numbers
    ]
    message = (
        f"Not every cluster has a counterpart in `match`. {' '.join(changes)} Read the report's "
        "`drift` before you replace a model with this one."
    )
    return [Notice(code="clusters-changed", message=message)]


def _time_limit(found: Clustering, seconds: float, *, left_out: list[str]) -> list[Notice]:
    """One warning for all that the limit cut short."""
    parts = []
    if found.choice and found.choice.cut_short:
        parts.append(_unfinished_choice(found.choice))
    if found.fit.stop_reason == "time_limit":
        parts.append("The search was stopped, and every row was labelled from its best so far.")
    if left_out:
        parts.append(f"There was no time for {listed(f'`{name}`' for name in left_out)}.")
    if not parts:
        return []
    message = f"The job had to keep to {seconds:g} s. {' '.join(parts)} Raise `time_limit`."
    return [Notice(code="time-limit", message=message)]


def _unfinished_choice(choice: Choice) -> str:
    if not choice.tried:
        return f"No value of k could be tried, so k was not chosen: {choice.k} is just `k_min`."
    return (
        f"Only the values of k in `k_curve`, from {choice.tried[0].k} to {choice.tried[-1].k}, "
        f"were tried, and {choice.k} is the best of those."
    )
