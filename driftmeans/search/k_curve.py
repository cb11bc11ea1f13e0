"""Quick fits of a sample at a run of values of k, each started from the one above it."""

import math
from dataclasses import dataclass

import numpy as np

from driftmeans.kernels.chunks import ChunkRunner
from driftmeans.kernels.data import Array, Data
from driftmeans.kernels.nearest import assign
from driftmeans.kernels.threads import run_parallel
from driftmeans.metrics.groups import ClusterGroups, group_rows
from driftmeans.metrics.scores import score
from driftmeans.metrics.silhouette_curve import silhouette_curve
from driftmeans.results.report import KScore
from driftmeans.search.quick import QuickFit, quick_fit
from driftmeans.search.sampling import distinct_rows, draw_by_importance
from driftmeans.search.ward import merge_down

# An elbow shows only against what follows it, so the fits start this far above the run.
LOOKAHEAD = 3
# Centroids are searched for on a small sample, and then polished and scored on a larger one.
SEARCH_ROWS, ROWS_PER_CLUSTER = 2_000, 30
SCORING_ROWS, SCORING_CELLS = 10_000, 200_000
# The work of each fit, in passes over its sample.
SEARCH_PASSES, POLISH_PASSES, PROBE_PASSES = 40, 24, 10
# The probe for a large k has this many times the clusters of the largest k that it can find.
PROBE_SURPLUS = 1.25
# A cluster with more than this share of the rows is dominant.
DOMINANT_SHARE = 0.8


@dataclass(frozen=True)
class Candidate:
    score: KScore
    elbow: float
    centroids: Array
    shares: Array

    @property
    def k(self) -> int:
        return self.score.k

    @property
    def silhouette(self) -> float:
        return self.score.silhouette or 0.0

    @property
    def is_dominated(self) -> bool:
        return bool(self.shares.max() > DOMINANT_SHARE)


@dataclass(frozen=True)
class Hint:
    """Where the inertia has its sharpest elbow, and centroids to start a closer look from."""

    k: int
    elbow: float
    start: Array


class CurveFitter:
    """Holds samples that suit every k up to `highest`. They keep small far clusters."""

    def __init__(
        self, data: Data, highest: int, rng: np.random.Generator, runner: ChunkRunner
    ) -> None:
        self._rng, self._runner = rng, runner
        top = highest + LOOKAHEAD
        size = max(SEARCH_ROWS, ROWS_PER_CLUSTER * top)
        self._scored = self._draw(data, max(size, min(SCORING_ROWS, SCORING_CELLS // data.d)), top)
        self._searched = self._draw(self._scored, size, top)
        self._weights = self._searched.row_weights()
        self.highest = size // ROWS_PER_CLUSTER - LOOKAHEAD
        # Counted only as far as it matters.
        self.distinct = len(distinct_rows(self._searched, 2 * self.highest + LOOKAHEAD, runner))

    def _draw(self, data: Data, size: int, distinct: int) -> Data:
        if data.n <= 1.25 * size:
            return data
        keep = distinct_rows(data, distinct, self._runner)
        return draw_by_importance(data, size, keep, self._rng, self._runner)

    def candidates(self, ks: range, start: Array | None = None) -> list[Candidate]:
        """A candidate for each k that the distinct rows allow. `start` has LOOKAHEAD centroids
        more than the largest."""
        ks = range(ks.start, min(ks.stop, self.distinct + 1))
        if not ks:
            return []
        inertias, centroids = {}, {}
        top = len(start) if start is not None else min(ks[-1] + LOOKAHEAD, self.distinct)
        for k in range(top, max(ks[0] - 2, 0), -1):
            found = self._fit(k, start, SEARCH_PASSES, relocations=k)
            inertias[k], centroids[k] = found.inertia, found.centroids
            start = self._merged(found, max(1, k - 1))[0]
        clusterings = self._polished([centroids[k] for k in ks])
        silhouettes = silhouette_curve(clusterings, self._runner)
        return [
            Candidate(
                score=self._score(groups, silhouette),
                elbow=_elbow(k, inertias),
                centroids=groups.centroids,
                shares=groups.shares,
            )
            for k, groups, silhouette in zip(ks, clusterings, silhouettes, strict=True)
        ]

    def probe(self, ks: range, reach: int) -> Hint | None:
        """Look for an elbow among `ks` with one fit of many small clusters, merged two at a time.

        The hint's start suits a run that ends `reach` above its k."""
        many = min(math.ceil(PROBE_SURPLUS * ks.stop), self.distinct * 2 // 3)
        ks = range(ks.start, min(ks.stop, many - LOOKAHEAD + 1))
        if not ks:
            return None
        found = self._fit(many, None, PROBE_PASSES, relocations=2)
        costs = self._merged(found, ks[0] - 1)[1]
        inertias = dict(zip(range(many, 0, -1), np.cumsum([found.inertia, *costs]), strict=False))
        k = max(ks, key=lambda k: _elbow(k, inertias))
        return Hint(
            k, _elbow(k, inertias), self._merged(found, min(many, k + reach + LOOKAHEAD))[0]
        )

    def groups(self, candidate: Candidate) -> ClusterGroups:
        labels, squared = assign(self._scored.rows, candidate.centroids, self._runner.control)
        return self._grouped(labels, squared, candidate.centroids)

    def _score(self, groups: ClusterGroups, silhouette: float | None) -> KScore:
        metrics = score(groups, None, self._runner.control).model_dump()
        return KScore(k=len(groups.centroids), **metrics | {"silhouette": silhouette})

    def _fit(self, k: int, start: Array | None, passes: float, *, relocations: int) -> QuickFit:
        return quick_fit(
            self._searched,
            k,
            self._rng,
            self._runner,
            passes=passes,
            relocations=relocations,
            start=start,
        )

    def _merged(self, found: QuickFit, k: int) -> tuple[Array, Array]:
        masses = np.bincount(found.labels, self._weights, len(found.centroids))
        return merge_down(found.centroids, masses, k)

    def _polished(self, starts: list[Array]) -> list[ClusterGroups]:
        """Each has its own random stream, so threads may take them in any order."""
        streams, found = self._rng.spawn(len(starts)), {}
        is_larger = self._scored is not self._searched

        def polish(i: int) -> None:
            k = len(starts[i])
            fit = quick_fit(
                self._scored,
                k,
                streams[i],
                self._runner,
                passes=POLISH_PASSES,
                relocations=k * is_larger,
                start=starts[i],
                hartigan=not is_larger,
            )
            found[i] = self._grouped(fit.labels, fit.squared, fit.centroids)

        # On a small sample, threads would only wait for each other.
        run_parallel(polish, len(starts), self._runner.control.threads if is_larger else 1)
        return [found[i] for i in range(len(starts))]

    def _grouped(self, labels: Array, squared: Array, centroids: Array) -> ClusterGroups:
        data = self._scored
        weights = data.weights if len(data.weights) else None
        return group_rows(
            data.rows, labels, squared, centroids, weights=weights, control=self._runner.control
        )


def _elbow(k: int, inertias: dict[int, float]) -> float:
    """How many times more the k-th cluster lowers the inertia than any of the next few does."""

    def gain(j: int) -> float:
        return math.log(inertias[j - 1] / inertias[j]) if inertias[j - 1] > inertias[j] > 0 else 0

    later = max((gain(j) for j in range(k + 1, k + 1 + LOOKAHEAD) if j in inertias), default=0)
    return gain(k) / later if later and k - 1 in inertias else 0
