"""Relocation: merge the clusters that are missed least, and use the freed centroids where the
error is greatest. A trial is kept if it ends better, and is dropped as soon as it cannot.

K-Means alone never moves a centroid across the data. The idea is from Fritzke's breathing K-Means.
"""

import math
from typing import NamedTuple

import numpy as np

from worker.core.chance import draw, new_state, uniform
from worker.core.compiler import driver, inlined, lean_kernel
from worker.core.crew import Crew
from worker.core.data import Array, Data, copy_row, weight_of
from worker.core.hartigan import polish
from worker.core.lloyd import descend, measure, sweep
from worker.core.partition import (
    COST,
    MASS,
    WORK,
    Partition,
    copy_solution,
    distances_from,
    has_empty,
    inertia_of,
    place,
)
from worker.core.simd import copy, fill

KN = np.zeros(16)
KN[:11] = [3, 1, 0.5, 3, 0.5, 1e-5, 0, 12, 0.1, 2, 4]


class Survey(NamedTuple):
    """Where a solution could spare a centroid, and where it wants one."""

    state: Array
    partners: Array  # the cluster that each would merge with most cheaply
    merge_costs: Array
    separations: Array  # each centroid's squared distance from the nearest other
    donor_odds: Array  # running totals, by cluster
    site_odds: Array  # running totals, by row
    busy: Array  # clusters that the trial has changed already
    kn: Array


class Turn(NamedTuple):
    """How much one particle may do in one generation."""

    work: float
    trials: int
    max_iter: int
    tolerance: float
    hartigan: bool
    xie_beni: bool
    batch: int


def new_survey(data: Data, k: int, rng: np.random.Generator) -> Survey:
    return Survey(
        state=new_state(rng),
        partners=np.zeros(k, np.int64),
        merge_costs=np.zeros(k),
        separations=np.zeros(k),
        donor_odds=np.zeros(k),
        site_odds=np.zeros(data.n),
        busy=np.zeros(k, np.int64),
        kn=KN,
    )


@lean_kernel
def _pair_up(
    data: Data, part: Partition, survey: Survey, _chunk: int, start: int, stop: int
) -> None:
    """Find each cluster's cheapest merge by Ward's formula, which needs no rows."""
    distances, masses = part.distances[0], part.masses
    for cluster in range(part.k):
        masses[cluster] = max(part.tallies[0, cluster, MASS], 1e-300)
    for cluster in range(start, stop):
        distances_from(part.centroids[cluster], part.columns, part.k, distances)
        distances[cluster] = math.inf
        partner, cheapest, nearest = cluster, math.inf, math.inf
        for other in range(part.k):
            nearest = min(nearest, distances[other])
            if distances[other] * masses[other] < cheapest * (masses[cluster] + masses[other]):
                partner = other
                cheapest = distances[other] * masses[other] / (masses[cluster] + masses[other])
        survey.partners[cluster], survey.merge_costs[cluster] = partner, cheapest * masses[cluster]
        survey.separations[cluster] = nearest
    part.counters[0, WORK] += (stop - start) * part.k * (data.d + 30) // 8


@driver
def pair_up(data: Data, part: Partition, survey: Survey, crew: Crew | None) -> None:
    if crew is None:
        _pair_up(data, part, survey, 0, 0, part.k)
    else:
        crew.run(_pair_up, (data, part, survey), part.k, part.k * (data.d + 30) / 8, 1)


@lean_kernel
def _set_odds(data: Data, part: Partition, survey: Survey) -> None:
    cheapest, dearest = math.inf, 1e-300
    for cluster in range(part.k):
        cheapest = min(cheapest, survey.merge_costs[cluster])
        dearest = max(dearest, part.tallies[0, cluster, COST])
    # Merges that cost next to nothing are all alike.
    offset = max(inertia_of(part) / part.k * 0.02, 1e-300)
    running, appeal = 0.0, part.distances[0]
    for cluster in range(part.k):
        running += ((cheapest + offset) / (survey.merge_costs[cluster] + offset)) ** survey.kn[0]
        survey.donor_odds[cluster] = running
        appeal[cluster] = (part.tallies[0, cluster, COST] / dearest) ** survey.kn[1]
    running = 0.0
    for row in range(data.n):
        running += weight_of(data, row) * part.squared[row] * appeal[np.uintp(part.labels[row])]
        survey.site_odds[row] = running
    part.counters[0, WORK] += 3 * data.n + 150 * part.k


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
def _propose(data: Data, part: Partition, survey: Survey, count: int) -> None:
    """Move up to `count` centroids, no two of them from or to the same place."""
    fill(survey.busy, 0)
    for _ in range(8 * count):
        donor, row = draw(survey.state, survey.donor_odds), draw(survey.state, survey.site_odds)
        partner, host = survey.partners[donor], part.labels[row]
        if survey.busy[donor] or survey.busy[partner] or survey.busy[host]:
            continue
        survey.busy[donor] = survey.busy[partner] = survey.busy[host] = 1
        mass, partner_mass = part.tallies[0, donor, MASS], part.tallies[0, partner, MASS]
        if mass > 0 and partner_mass > 0:
            for feature in range(data.d):
                part.point[0, feature] = part.centroids[donor, feature]
            _blend(data, part, partner, partner_mass / (mass + partner_mass))
            place(data, part, partner, part.point[0])
        copy_row(data, row, part.point[0])
        # On the row itself a centroid takes an outlier. Close beside the host it splits the host
        # in two, which is the only way to win rows when there are many features.
        if host != donor and uniform(survey.state) < survey.kn[2]:
            _blend(data, part, host, 1 - survey.kn[8])
        place(data, part, donor, part.point[0])
        count -= 1
        if count == 0:
            break


@lean_kernel
def _xie_beni(part: Partition, survey: Survey) -> float:
    mass, nearest = 0.0, math.inf
    for cluster in range(part.k):
        mass += part.tallies[0, cluster, MASS]
        nearest = min(nearest, survey.separations[cluster])
    return inertia_of(part) / (mass * nearest) if nearest > 0 and not has_empty(part) else math.inf


@driver
def score(data: Data, part: Partition, survey: Survey, crew: Crew | None, xie_beni: bool) -> float:
    if not xie_beni:
        return inertia_of(part)
    pair_up(data, part, survey, crew)
    return _xie_beni(part, survey)


@lean_kernel
def _batch_size(survey: Survey, batch: int) -> int:
    return batch if batch > 1 else 1 + int(uniform(survey.state) ** survey.kn[3] * survey.kn[9])


@driver
def _settle(data: Data, part: Partition, crew: Crew | None, turn: Turn, target: float, kn) -> bool:
    """Take a changed solution downhill; return whether it may be kept."""
    sweep(data, part, crew)
    if turn.xie_beni:  # flung centroids would win, so only a resting solution counts
        return descend(data, part, crew, turn.max_iter, 0.0, math.inf, 0.0)
    descend(data, part, crew, turn.max_iter, turn.tolerance, target, kn[7])
    # Hartigan's moves gain about one row's share of the inertia in each cluster they touch.
    if turn.hartigan and inertia_of(part) < target * (1 + kn[4] * part.k / data.n):
        polish(data, part, crew, turn.max_iter, target, kn[10])
    return True


@lean_kernel
def _keep_distances(source: Partition, target: Partition) -> None:
    copy(source.squared, target.squared)


@driver
def improve(
    data: Data, best: Partition, trial: Partition, survey: Survey, crew: Crew | None, turn: Turn
) -> float:
    """Settle `best`, then try relocations for one turn. Return its objective."""
    best.counters[0, WORK] = trial.counters[0, WORK] = 0
    rested = _settle(data, best, crew, turn, math.inf, survey.kn)
    measure(data, best, crew)
    objective = score(data, best, survey, crew, turn.xie_beni) if rested else math.inf
    batch, surveyed = turn.batch, False
    for _ in range(turn.trials):
        if best.counters[0, WORK] + trial.counters[0, WORK] > turn.work or objective == 0:
            break
        if not surveyed:
            pair_up(data, best, survey, crew)
            _set_odds(data, best, survey)
            surveyed = True
        copy_solution(best, trial)
        _propose(data, trial, survey, _batch_size(survey, batch))
        rested = _settle(data, trial, crew, turn, objective, survey.kn)
        to_beat = objective * (1 - 1e-9)
        survey.kn[14] += 1
        if rested and score(data, trial, survey, crew, turn.xie_beni) < to_beat:
            measure(data, trial, crew)
            measured = score(data, trial, survey, crew, turn.xie_beni)
            if measured < to_beat:
                copy_solution(trial, best)
                _keep_distances(trial, best)
                objective, surveyed = measured, False
                survey.kn[15] += 1
                continue
        batch = max(1, batch // 2)
    return objective


@lean_kernel
def improve_alone(
    data: Data, best: Partition, trial: Partition, survey: Survey, turn: Turn
) -> float:
    return improve(data, best, trial, survey, None, turn)
