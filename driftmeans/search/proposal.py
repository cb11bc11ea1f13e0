"""Proposes a relocation: merge clusters that are missed least, and spend the freed centroids
where the error is greatest.
"""

import math
from typing import NamedTuple

import numpy as np

from driftmeans.kernels.compiler import inlined, lean_kernel
from driftmeans.kernels.data import Array, Data, copy_row, weight_of
from driftmeans.kernels.objective import MERGE_COST, PARTNER
from driftmeans.kernels.partition import COST, MASS, WORK, Partition, inertia_of, label_of, place
from driftmeans.kernels.random import draw, new_state, uniform
from driftmeans.kernels.simd import fill

# On the drawn row itself a centroid takes an outlier. Close beside that row's centroid it splits
# the cluster in two, which is the only way to win rows when there are many features.
_SPLIT_SHARE, _SPLIT_OFFSET = 0.7, 0.1
# Once the plain gains are used up, this share of moves just shakes a centroid within its cluster.
_SHAKE_SHARE = 0.25
_TWO_AT_ONCE_SHARE = 0.15


class Survey(NamedTuple):
    """Where a solution could spare a centroid, and where it wants one."""

    state: Array
    donor_odds: Array  # running totals, by cluster
    site_odds: Array  # running totals, by row
    busy: Array  # clusters that the proposal has changed already


def new_survey(data: Data, k: int, rng: np.random.Generator) -> Survey:
    return Survey(new_state(rng), np.zeros(k), np.zeros(data.n), np.zeros(k, np.int64))


@lean_kernel
def set_odds(data: Data, part: Partition, survey: Survey) -> float:
    """Survey a measured and paired partition; return the error of a row that matters.

    That is the mean of the rows' errors, weighted by themselves so that outliers count.
    """
    # No one greed suits all data, so it is drawn anew each time.
    donor_greed, site_greed = 2 + 3 * uniform(survey.state), 2.5 * uniform(survey.state)
    merge_costs, appeal = part.pairs[MERGE_COST], part.distances[0]
    cheapest, dearest = math.inf, 1e-300
    for cluster in range(part.k):
        cheapest = min(cheapest, merge_costs[cluster])
        dearest = max(dearest, part.tallies[0, cluster, COST])
    # Merges that cost next to nothing are all alike.
    offset = max(0.02 * inertia_of(part) / part.k, 1e-300)
    running = 0.0
    for cluster in range(part.k):
        running += ((cheapest + offset) / (merge_costs[cluster] + offset)) ** donor_greed
        survey.donor_odds[cluster] = running
        appeal[cluster] = (part.tallies[0, cluster, COST] / dearest) ** site_greed
    running, typical, share = 0.0, 0.0, 1 / inertia_of(part)
    for row in range(data.n):
        error = weight_of(data, row) * part.squared[row]
        running += error * appeal[np.uintp(part.labels[row])]
        typical += error * share * error
        survey.site_odds[row] = running
    part.counters[0, WORK] += 3 * data.n + 150 * part.k
    return typical


@inlined
def _blend(data: Data, part: Partition, cluster: int, share: float) -> None:
    """Pull the scratch point towards a centroid, staying on the sphere if there is one."""
    point, length = part.point[0], 0.0
    for feature in range(data.d):
        point[feature] += share * (part.centroids[cluster, feature] - point[feature])
        length += point[feature] ** 2
    if data.spherical and length > 0:
        for feature in range(data.d):
            point[feature] /= math.sqrt(length)


@lean_kernel
def propose(
    data: Data, best: Partition, trial: Partition, survey: Survey, count: int, weariness: float
) -> None:
    """In `trial`, a copy of `best`, move about `count` centroids, all in different places."""
    state, busy, point = survey.state, survey.busy, trial.point[0]
    fill(busy, 0)
    count += uniform(state) < _TWO_AT_ONCE_SHARE
    for _ in range(8 * count):
        donor, row = draw(state, survey.donor_odds), draw(state, survey.site_odds)
        partner, host = int(best.pairs[PARTNER, donor]), label_of(best, row)
        if uniform(state) < _SHAKE_SHARE * weariness:
            donor = partner = host
        if busy[donor] or busy[partner] or busy[host]:
            continue
        busy[donor] = busy[partner] = busy[host] = 1
        mass, partner_mass = best.tallies[0, donor, MASS], best.tallies[0, partner, MASS]
        if partner != donor and mass > 0 and partner_mass > 0:
            for feature in range(data.d):
                point[feature] = best.centroids[donor, feature]
            _blend(data, trial, partner, partner_mass / (mass + partner_mass))
            place(data, trial, partner, point)
        copy_row(data, row, point)
        if host != donor and uniform(state) < _SPLIT_SHARE:
            _blend(data, trial, host, 1 - _SPLIT_OFFSET)
        place(data, trial, donor, point)
        count -= 1
        if count == 0:
            break
