"""How far each centroid lies from the mean of all rows, in the space that was clustered."""

from collections.abc import Sequence

import numpy as np

from driftmeans.metrics.groups import ClusterGroups, Floats
from driftmeans.results.clusters import Trait

TRAITS = 5
FAINT = 0.1  # in standard deviations: a smaller contrast is not worth listing


def contrasts(groups: ClusterGroups) -> Floats:
    """By cluster and feature: standard deviations from the mean of all rows."""
    total, centre = groups.mass.sum(), groups.grand_mean
    offsets = np.where(groups.mass[:, None] > 0, groups.means - centre, 0)
    variance = (groups.scatter / total + groups.shares[:, None] * offsets**2).sum(axis=0)
    deviation = np.sqrt(variance)
    # A feature that varies only by rounding sets nothing apart.
    varies = deviation > 8 * np.spacing(np.abs(centre))
    return np.asarray(offsets / np.where(varies, deviation, np.inf))


def traits(contrast: Floats, features: Sequence[str]) -> list[Trait]:
    strengths = np.abs(contrast)
    return [
        Trait(
            feature=features[j],
            direction="high" if contrast[j] > 0 else "low",
            strength=strengths[j],
        )
        for j in np.argsort(-strengths, kind="stable")[:TRAITS].tolist()
        if strengths[j] >= FAINT
    ]
