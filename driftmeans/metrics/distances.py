"""How far each cluster's rows lie from its centroid, in little memory."""

from typing import NamedTuple

import numpy as np

from driftmeans.metrics.groups import ClusterGroups, Floats, Indices

MOST_KEPT = 20_001
_BLOCK_ROWS = 2**18


class Distances(NamedTuple):
    ordered: Floats  # rising; of a large cluster, evenly spaced ones from the least to the greatest
    nearest: Indices  # the rows nearest the centroid, nearest first, and ties in row order


def cluster_distances(groups: ClusterGroups, *, nearest: int) -> list[Distances]:
    return [_distances(groups.squared, members, nearest) for members in groups.members]


def _distances(squared: Floats, members: Indices, nearest: int) -> Distances:
    ordered = squared[members]
    ordered.sort()
    close = members[:0]
    for start in range(0, len(members), _BLOCK_ROWS):
        block = members[start : start + _BLOCK_ROWS]
        close = np.concatenate([close, block[squared[block] <= ordered[:nearest][-1]]])
        close = close[np.argsort(squared[close], kind="stable")[:nearest]]
    if len(ordered) > MOST_KEPT:
        ordered = ordered[np.arange(MOST_KEPT) * (len(ordered) - 1) // (MOST_KEPT - 1)]
    return Distances(np.sqrt(ordered), close)
