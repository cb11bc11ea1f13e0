"""A sample that draws from every cluster, however small.

Invariant: the drawn rows of a cluster together stand for exactly that cluster's weight.

`order` is (n,): the rows by cluster, which `starts` (k + 1,) divides. `copies` is (n,), or empty if
every row counts once. `mass` and `quotas` are (k,), and `offsets` has an entry for each draw.
"""

from dataclasses import dataclass

import numpy as np

from driftmeans.kernels.compiler import kernel
from driftmeans.metrics.groups import ClusterGroups, Floats, Indices
from driftmeans.metrics.totals import NO_COPIES


@dataclass(frozen=True)
class Drawn:
    """Rows in cluster order: cluster c has those from starts[c] to starts[c + 1]."""

    index: Indices
    starts: Indices
    hits: Floats  # how often each row was drawn; its copies, in a cluster that was taken whole
    copies: Floats  # how many of the data's rows it stands for

    @property
    def labels(self) -> Indices:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


@dataclass(frozen=True)
class Sample(Drawn):
    """Drawn rows with their values."""

    rows: Floats
    whole: bool


def sample(groups: ClusterGroups, *, size: int, at_least: int) -> Sample:
    drawn = draw(groups, size=size, at_least=at_least)
    rows = groups.rows[drawn.index].astype(np.float64, copy=False)
    return Sample(**vars(drawn), rows=rows, whole=len(rows) == len(groups.order))


def draw(groups: ClusterGroups, *, size: int, at_least: int) -> Drawn:
    """About `size` rows, shared out by weight, but `at_least` from each cluster."""
    quotas = np.diff(groups.starts)
    if len(groups.order) > size:
        quotas = np.minimum(quotas, np.maximum(size * groups.shares, at_least).astype(np.intp))
    whole = quotas.sum() == len(groups.order)
    offsets = np.empty(0) if whole else np.random.default_rng(0).random(quotas.sum())
    copies = NO_COPIES if groups.copies is None else groups.copies
    return Drawn(*_draw(groups.order, groups.starts, copies, groups.mass, quotas, offsets))


@kernel
def _draw(
    order: Indices, starts: Indices, copies: Floats, mass: Floats, quotas: Indices, offsets: Floats
) -> tuple[Indices, Indices, Floats, Floats]:
    """One row from each of a cluster's `quota` stretches of equal weight, at a random offset.

    That covers a sorted file evenly, and cannot fall into step with a file that repeats itself.
    """
    index, firsts = np.empty(quotas.sum(), np.intp), np.zeros(len(starts), np.intp)
    hits, stands_for = np.zeros(len(index)), np.zeros(len(index))
    count = 0
    for c, quota in enumerate(quotas):
        members = order[starts[c] : starts[c + 1]]
        if len(members) == quota:
            for row in members:
                index[count] = row
                hits[count] = stands_for[count] = copies[row] if len(copies) else 1.0
                count += 1
        else:
            place, passed = 0, 0.0
            for stretch in range(quota):
                offset = offsets[firsts[c] + stretch]
                if len(copies):
                    mark = (stretch + offset) * mass[c] / quota
                    while place + 1 < len(members) and passed + copies[members[place]] < mark:
                        passed += copies[members[place]]
                        place += 1
                else:
                    low, high = (
                        stretch * len(members) // quota,
                        (stretch + 1) * len(members) // quota,
                    )
                    place = low + int(offset * (high - low))
                if count == firsts[c] or index[count - 1] != members[place]:
                    index[count] = members[place]
                    count += 1
                hits[count - 1] += 1
                stands_for[count - 1] += mass[c] / quota
        firsts[c + 1] = count
    return index[:count], firsts, hits[:count], stands_for[:count]
