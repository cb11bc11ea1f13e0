"""Choosing k: which values to try, and which of them wins."""

import math
from dataclasses import dataclass

import numpy as np

from driftmeans.kernels.chunks import ChunkRunner, OutOfTime
from driftmeans.kernels.control import Control
from driftmeans.kernels.data import Array, Data, wrap
from driftmeans.metrics.structure import count_groups, has_structure, largest_stands_apart
from driftmeans.search.fitting import TooFewDistinctRows
from driftmeans.search.k_curve import Candidate, CurveFitter
from driftmeans.search.k_range import KRange
from driftmeans.search.sampling import distinct_rows

# k is a fact about the data, so the job's seed has no part in choosing it.
SEED = 0
# Values of k that are fitted and scored together. A run that the time limit cuts short is lost.
RUN = 12
CHANCE_ELBOW = 2  # one this sharp turns up in any curve
# An elbow in the probe is followed up if it is this sharp, for this many values on either side.
HINT_ELBOW, HINT_REACH = 1.4, 2
# With this silhouette, clusters lie far apart.
FAR_SILHOUETTE = 0.75
# A silhouette is nearly as good as another if it is at least this share of it.
NEARLY = 0.97


@dataclass(frozen=True)
class Choice:
    k: int
    tried: list[Candidate]  # by k; empty if the time ran out first
    ranking: list[Candidate]  # those that could have been chosen, from the best down
    cut_short: bool  # by the time limit


def choose_k(
    rows: Array, weights: Array | None, k_range: KRange, *, spherical: bool, control: Control
) -> Choice:
    data = wrap(rows, weights, spherical=spherical)
    distinct = len(distinct_rows(data, k_range.lowest, ChunkRunner(control, timed=False)))
    if distinct < k_range.lowest:
        raise TooFewDistinctRows(distinct)
    chooser = _Chooser(data, k_range, control)
    try:
        chooser.try_every_k(k_range.always_tried)
        if k_range.highest is None:
            chooser.look_further()
    except OutOfTime:
        return chooser.choice(cut_short=True)
    return chooser.choice(cut_short=False)


def merit(candidate: Candidate) -> float:
    """The product of three signs of a good k, each of which fails where the others hold.

    Calinski-Harabasz favours a large k with few features and a small one with many. The
    silhouette stops at a few far groups of clusters. The inertia has an elbow only where the
    clusters are distinct."""
    score = candidate.score
    if score.silhouette is None:
        return -math.inf
    if score.calinski_harabasz is None:  # every row lies on its centroid
        return math.inf
    elbow = max(candidate.elbow, CHANCE_ELBOW)
    return elbow * math.sqrt(score.calinski_harabasz) * score.silhouette


class _Chooser:
    """Can make a choice at any time, from the values of k that it has scored so far."""

    _fitter: CurveFitter

    def __init__(self, data: Data, k_range: KRange, control: Control) -> None:
        self._data, self._range, self._control = data, k_range, control
        self._rng = np.random.default_rng(SEED)
        self._usable = np.count_nonzero(data.weights) if len(data.weights) else data.n
        self._tried: dict[int, Candidate] = {}
        self._eligible: list[Candidate] = []
        self._group_counts: dict[int, int] = {}

    def try_every_k(self, ks: range) -> None:
        """From the bottom up, since small values are the quickest to try and the likeliest."""
        ks = range(ks.start, min(ks.stop, self._usable + 1))
        for first in ks[::RUN]:
            run = range(first, min(first + RUN, ks.stop))
            if not self._tried or run[-1] > self._fitter.highest:
                highest = min(2 * run[-1], ks[-1])
                self._fitter = CurveFitter(
                    self._data, highest, self._rng, ChunkRunner(self._control)
                )
            if not self._add(self._fitter.candidates(run)):
                return
            # The work grows with k, and looking further takes about as long as one run.
            done = (run.stop**2 - ks.start**2) / (ks.stop**2 - ks.start**2)
            self._control.on_progress(done if self._range.highest else done / 2, math.inf)

    def look_further(self) -> None:
        """Try the values around a sharp elbow, and go on upwards while the largest is the best."""
        beyond = range(self._range.always_tried.stop, self._range.ceiling + 1)
        hint = self._fitter.probe(beyond, HINT_REACH)
        if hint and hint.elbow >= HINT_ELBOW:
            stop = min(hint.k + HINT_REACH + 1, len(hint.start) + 1, beyond.stop)
            run = range(max(hint.k - HINT_REACH, beyond.start), stop)
            self._add(self._fitter.candidates(run, hint.start))
        while (k := self._ranking()[0].k + 1) in beyond and k not in self._tried:
            if not self._add(self._fitter.candidates(range(k, min(k + HINT_REACH, beyond.stop)))):
                return

    def _add(self, candidates: list[Candidate]) -> bool:
        """Return whether there were any."""
        fresh = [candidate for candidate in candidates if candidate.k not in self._tried]
        self._tried |= {candidate.k: candidate for candidate in fresh}
        useful = list(filter(self._is_useful, fresh))
        usual = [candidate for candidate in useful if candidate.k <= self._range.usual_highest]
        self._eligible += usual
        if large := useful[len(usual) :]:
            self._eligible += filter(self._has_real_groups, [max(large, key=merit)])
        return bool(candidates)

    def _has_real_groups(self, candidate: Candidate) -> bool:
        """Only those justify a large k, and not the combinations of a few categories."""
        return 2 * candidate.k <= self._fitter.distinct and has_structure(
            self._fitter.groups(candidate), candidate.score.silhouette, throughout=True
        )

    def _is_useful(self, candidate: Candidate) -> bool:
        # With under two rows a cluster, any k fits well.
        if candidate.k == 1 or 2 * candidate.k > self._usable:
            return False
        # Cutting the far end off a long tail scores well, and is of no use.
        return not candidate.is_dominated or largest_stands_apart(self._fitter.groups(candidate))

    def _ranking(self) -> list[Candidate]:
        if self._eligible:
            return sorted(self._eligible, key=merit, reverse=True)
        tried = list(self._tried.values())
        roomy = [c for c in tried if c.k > 1 and 2 * c.k <= self._usable]
        return sorted(roomy, key=merit, reverse=True) or tried[:1]

    def _count_groups(self, candidate: Candidate) -> int:
        if candidate.k not in self._group_counts:
            self._group_counts[candidate.k] = count_groups(self._fitter.groups(candidate))
        return self._group_counts[candidate.k]

    def _has_structure(self, candidate: Candidate) -> bool:
        return has_structure(self._fitter.groups(candidate), candidate.score.silhouette)

    def _winner(self, ranking: list[Candidate]) -> Candidate:
        """The candidate with the highest merit, unless the valleys between the clusters show that
        it has missed separate groups, or that it only cuts slices."""
        best = ranking[0]
        balanced = next((c for c in ranking if not c.is_dominated), best)
        if best.is_dominated and self._count_groups(balanced) > best.k:
            best = balanced
        # Beside a few far rows, cutting the large group into slices has the higher merit.
        for other in self._eligible:
            is_far = other.is_dominated and other.silhouette >= FAR_SILHOUETTE
            if is_far and other.k < best.k and self._count_groups(best) <= other.k:
                return other
        # Small groups hardly lower the inertia, and so make no elbow.
        for other in sorted(self._eligible, key=lambda c: -c.k):
            is_finer = other.k > best.k and other.silhouette >= NEARLY * best.silhouette
            if is_finer and self._count_groups(other) == other.k:
                return other
        # With few features, the merit of slices goes on rising with k.
        is_arbitrary = best.k > self._range.most_slices and best.elbow <= CHANCE_ELBOW
        if is_arbitrary and best.silhouette < FAR_SILHOUETTE and not self._has_structure(best):
            return next((c for c in ranking if c.k <= self._range.most_slices), best)
        return best

    def choice(self, *, cut_short: bool) -> Choice:
        tried, ranking = [self._tried[k] for k in sorted(self._tried)], self._ranking()
        if not tried:
            return Choice(self._range.lowest, [], [], cut_short)
        best = self._winner(ranking)
        ranking = [best, *(candidate for candidate in ranking if candidate is not best)]
        if self._range.lowest == 1 < best.k and not self._has_structure(best):
            best = tried[0]
        return Choice(best.k, tried, ranking, cut_short)
