"""Whether a clustering has found groups in the data at all."""

import math

import numpy as np

from driftmeans.metrics.groups import ClusterGroups, Floats
from driftmeans.metrics.valleys import valleys

# Below this silhouette a row is as near to the next cluster as to its own, whatever else is true.
NO_SILHOUETTE = 0.02
# Fewer rows than this have no density to speak of, so they are judged by their silhouette.
FEW_ROWS, CLEAR_SILHOUETTE = 40, 0.55
# The z-score that noise rarely reaches on one link, and how it rises with the log of their number.
SIGNIFICANT, MORE_LINKS = 2.5, 0.35
# Shallow valleys count if the links average this z-score, and together are significant.
SHALLOW = 1.3


def has_structure(
    groups: ClusterGroups, silhouette: float | None, *, throughout: bool = False
) -> bool:
    """Whether some of the clusters are parted by valleys, or with `throughout` most of them."""
    if silhouette is not None and silhouette < NO_SILHOUETTE:
        return False
    if silhouette is not None and silhouette >= CLEAR_SILHOUETTE and len(groups.order) < FEW_ROWS:
        return True
    evidence = _evidence(groups)
    if not len(evidence):
        return False
    if np.median(evidence) >= SHALLOW and evidence.sum() / math.sqrt(len(evidence)) >= SIGNIFICANT:
        return True
    return not throughout and _count_significant(evidence) > 0


def count_groups(groups: ClusterGroups) -> int:
    """How many groups the clusters form, if those with no clear valley between them are one."""
    return 1 + _count_significant(_evidence(groups))


def _count_significant(evidence: Floats) -> int:
    threshold = SIGNIFICANT + MORE_LINKS * math.log(max(1, len(evidence)))
    return int(np.count_nonzero(evidence >= threshold))


def largest_stands_apart(groups: ClusterGroups) -> bool:
    """Whether a valley parts the largest cluster from the second largest."""
    return bool((_evidence(groups)[:1] >= SIGNIFICANT).any())


def _evidence(groups: ClusterGroups) -> Floats:
    evidence = valleys(groups)
    if len(evidence):
        evidence[0] = max(evidence[0], _empty_stretch(groups))
    return evidence


def _empty_stretch(groups: ClusterGroups) -> float:
    """The z-score of the gap between the largest cluster and a second one of very few rows.

    Even in a tail as long as Pareto's with index 1, the chance that the m farthest rows all lie r
    times as far out as any other is only r to the power of −m."""
    large, small = (groups.members[c] for c in np.argsort(-groups.mass, kind="stable")[:2])
    if len(small) > min(FEW_ROWS, len(large) / 4):
        return -math.inf
    origin, end = groups.means[groups.labels[[large[0], small[0]]]]
    along = np.einsum("ij,j", groups.rows, end - origin) - np.einsum("j,j", origin, end - origin)
    inner, outer = along[large].max(), along[small].min()
    if not outer > 2 * inner > 0:
        return -math.inf
    return math.sqrt(2 * len(small) * math.log(outer / inner)) - 1
