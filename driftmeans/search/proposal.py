"""Proposes a relocation: merge two clusters cheaply, and use the freed centroid where the error is.

The freed centroid is the donor, the cluster that takes its rows is its partner, and the cluster
that it moves into is the host.

Invariant: a proposal moves centroids only, never a fixed one, and involves each cluster at most
once. The shapes are in `Proposer`.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmeans.kernels import costs
from driftmeans.kernels.compiler import inlined, lean_kernel
from driftmeans.kernels.data import Array, Data, Float64, Int64, copy_row, weight_of
from driftmeans.kernels.partition import Partition, add_work, move_centroid
from driftmeans.kernels.random import draw, new_state, uniform
from driftmeans.kernels.simd import fill
from driftmeans.kernels.solution import INERTIA, WEIGHT, inertia_of, label_of

# A centroid that lands on the drawn row itself takes an outlier. One that lands close beside the
# host's centroid splits that cluster in two, which is the only way to win rows in many dimensions.
_SPLIT_SHARE, _SPLIT_OFFSET = 0.7, 0.1
# This share of proposals moves one more centroid than asked.
_EXTRA_MOVE_SHARE = 0.15
# Merges that cost less than this share of a mean cluster's inertia count as about equally cheap.
_CHEAP_MERGE = 0.02
_DRAWS_PER_MOVE = 8
_SWAP_RATE = 0.4


class Proposer(NamedTuple):
    random_state: NDArray[np.uint64]  # (1,)
    donor_odds: Float64  # (k,), cumulative: high where a merge is cheap
    host_odds: Float64  # (k,): high where a cluster's inertia is
    row_odds: Float64  # (n,), cumulative: a row's error times its cluster's `host_odds`
    swap_rate: float  # the share of proposals in which two clusters swap their size limits
    involved: Int64  # (k,): whether the current proposal has used a cluster already


def new_proposer(data: Data, k: int, rng: np.random.Generator, *, swaps: bool) -> Proposer:
    return Proposer(
        random_state=new_state(rng),
        donor_odds=np.zeros(k),
        host_odds=np.zeros(k),
        row_odds=np.zeros(data.n),
        swap_rate=_SWAP_RATE if swaps else 0.0,
        involved=np.zeros(k, np.int64),
    )


@lean_kernel
def set_odds(data: Data, part: Partition, proposer: Proposer) -> float:
    """Set the odds, after `recompute_totals` and `find_neighbours`; return a row's typical error.

    That is the mean of the rows' errors, weighted by themselves so that outliers count.
    """
    solution, neighbours, state = part.solution, part.scratch.neighbours, proposer.random_state
    # Higher exponents favour the best candidates more. No value suits all data, so they are drawn.
    donor_exponent, host_exponent = 2 + 3 * uniform(state), 2.5 * uniform(state)
    cheapest, worst, inertia = math.inf, 1e-300, inertia_of(solution)
    for cluster in range(part.k):
        if cluster >= solution.fixed:
            cheapest = min(cheapest, neighbours[cluster]["merge_cost"])
        worst = max(worst, solution.totals[0, cluster, INERTIA])
    offset, cumulative = max(_CHEAP_MERGE * inertia / part.k, 1e-300), 0.0
    for cluster in range(part.k):
        if cluster >= solution.fixed:
            merge_cost = neighbours[cluster]["merge_cost"]
            cumulative += ((cheapest + offset) / (merge_cost + offset)) ** donor_exponent
        proposer.donor_odds[cluster] = cumulative
        own_inertia = solution.totals[0, cluster, INERTIA]
        proposer.host_odds[cluster] = (own_inertia / worst) ** host_exponent
    cumulative, typical, inverse_inertia = 0.0, 0.0, 1 / inertia
    for row in range(data.n):
        error = weight_of(data, row) * solution.squared[row]
        cumulative += error * proposer.host_odds[np.uintp(solution.labels[row])]
        typical += error * inverse_inertia * error
        proposer.row_odds[row] = cumulative
    add_work(part.scratch, 0, costs.proposal_odds(data.n, part.k))
    return typical


@inlined
def _interpolate(data: Data, point: Array, target: Array, share: float) -> None:
    """Move a point part of the way to a target, and back onto the unit sphere for cosine."""
    norm = 0.0
    for feature in range(data.d):
        point[feature] += share * (target[feature] - point[feature])
        norm += point[feature] ** 2
    if data.spherical and norm > 0:
        for feature in range(data.d):
            point[feature] /= math.sqrt(norm)


@inlined
def _merge(data: Data, best: Partition, trial: Partition, donor: int, partner: int) -> None:
    """Move the partner's centroid to the mean of both clusters."""
    totals, point = best.solution.totals[0], trial.scratch.point[0]
    weight, partner_weight = totals[donor, WEIGHT], totals[partner, WEIGHT]
    if partner != donor and partner >= best.solution.fixed and weight > 0 and partner_weight > 0:
        for feature in range(data.d):
            point[feature] = best.solution.centroids[donor, feature]
        share = partner_weight / (weight + partner_weight)
        _interpolate(data, point, trial.solution.centroids[partner], share)
        move_centroid(data, trial, partner, point)


@inlined
def _swap(data: Data, best: Partition, trial: Partition, state: Array) -> None:
    """Two free clusters change places, so that each place gets the other's size limits."""
    fixed, free = best.solution.fixed, best.k - best.solution.fixed
    first = int(uniform(state) * free)
    second = (first + 1 + int(uniform(state) * (free - 1))) % free
    for cluster, other in ((fixed + first, fixed + second), (fixed + second, fixed + first)):
        move_centroid(data, trial, cluster, best.solution.centroids[other])
        trial.solution.prices[cluster] = best.solution.prices[other]


@lean_kernel
def propose(
    data: Data, best: Partition, trial: Partition, proposer: Proposer, moves: int, shake_rate: float
) -> None:
    """In `trial`, a copy of `best`, move about `moves` centroids, all in different places.

    A share `shake_rate` of them stay within their own cluster.
    """
    state, involved, point = proposer.random_state, proposer.involved, trial.scratch.point[0]
    if proposer.swap_rate > 0 and uniform(state) < proposer.swap_rate:
        _swap(data, best, trial, state)
        return
    fill(involved, 0)
    moves += uniform(state) < _EXTRA_MOVE_SHARE
    for _ in range(_DRAWS_PER_MOVE * moves):
        donor, row = draw(state, proposer.donor_odds), draw(state, proposer.row_odds)
        partner, host = best.scratch.neighbours[donor]["partner"], label_of(best.solution, row)
        if uniform(state) < shake_rate and host >= best.solution.fixed:
            donor = partner = host
        if involved[donor] or involved[partner] or involved[host]:
            continue
        involved[donor] = involved[partner] = involved[host] = 1
        _merge(data, best, trial, donor, partner)
        copy_row(data, row, point)
        if host != donor and uniform(state) < _SPLIT_SHARE:
            _interpolate(data, point, trial.solution.centroids[host], 1 - _SPLIT_OFFSET)
        move_centroid(data, trial, donor, point)
        trial.solution.prices[donor] = best.solution.prices[host]
        moves -= 1
        if moves == 0:
            break
