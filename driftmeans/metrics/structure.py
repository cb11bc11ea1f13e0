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
    evidence = valleys(groups)
    if not len(evidence):
        return False
    if np.median(evidence) >= SHALLOW and evidence.sum() / math.sqrt(len(evidence)) >= SIGNIFICANT:
        return True
    return not throughout and _count_significant(evidence) > 0


def count_groups(groups: ClusterGroups) -> int:
    """How many groups the clusters form, if those with no clear valley between them are one."""
    return 1 + _count_significant(valleys(groups))


def _count_significant(evidence: Floats) -> int:
    threshold = SIGNIFICANT + MORE_LINKS * math.log(max(1, len(evidence)))
    return int(np.count_nonzero(evidence >= threshold))


def largest_stands_apart(groups: ClusterGroups) -> bool:
    """Whether a valley parts the largest cluster from the second largest."""
    return bool((valleys(groups)[:1] >= SIGNIFICANT).any())
