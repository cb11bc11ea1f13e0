"""What each cluster is like, in numbers and in words."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from driftmeans.metrics.groups import ClusterGroups, Floats, Indices
from driftmeans.results.clusters import CommonValue, Trait

TRAITS, WORDS, NEAREST_ROWS, COMMON_VALUES = 5, 3, 3, 3
# In standard deviations: worth listing, worth a "slightly", and worth saying outright.
FAINT, SLIGHT, CLEAR = 0.1, 0.25, 0.5


def contrasts(groups: ClusterGroups) -> Floats:
    """By cluster and feature: standard deviations from the mean of all rows."""
    total, centre = groups.mass.sum(), groups.grand_mean
    gaps = np.where(groups.mass[:, None] > 0, groups.means - centre, 0)
    variance = (groups.scatter / total + groups.shares[:, None] * gaps**2).sum(axis=0)
    deviation = np.sqrt(variance)
    # A feature that varies only by rounding sets nothing apart.
    varies = deviation > 8 * np.spacing(np.abs(centre))
    return np.asarray(gaps / np.where(varies, deviation, np.inf))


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


def describe(
    found: list[Trait], centroid: Mapping[str, float], categories: Mapping[str, tuple[str, str]]
) -> str:
    """One line. `categories` gives the column and the value of each one-hot feature."""
    telling = [t for t in found if t.strength >= CLEAR] or [
        t for t in found if t.strength >= SLIGHT
    ]
    # "mostly north" makes "rarely south" needless.
    named = {
        categories[t.feature][0]
        for t in telling
        if t.feature in categories and t.direction == "high"
    }
    phrases = []
    for trait in telling:
        if trait.feature not in categories:
            degree = "" if trait.strength >= CLEAR else "slightly "
            phrases.append(f"{degree}{trait.direction} {trait.feature}")
            continue
        column, value = categories[trait.feature]
        if trait.direction == "high":
            often = "mostly" if centroid[trait.feature] > 0.5 else "more often"
            phrases.append(f"{column} {often} {value}")
        elif column not in named:
            phrases.append(f"{column} less often {value}")
    return " ".join(", ".join(phrases[:WORDS]).split()) or "close to the average"


def nearest(distances: Floats, ordered: Floats) -> Indices:
    """The places of the few smallest distances, given the same distances sorted."""
    if not len(distances):
        return np.empty(0, np.intp)
    close = np.flatnonzero(distances <= ordered[:NEAREST_ROWS][-1])
    return close[np.argsort(distances[close], kind="stable")[:NEAREST_ROWS]]


def common_values(codes: NDArray[np.int32], names: list[str]) -> list[CommonValue]:
    """The commonest of a cluster's values in one text column. A code of -1 is a missing one."""
    values, counts = np.unique(codes[codes >= 0], return_counts=True)
    return [
        CommonValue(value=names[values[i]], count=counts[i], share=counts[i] / len(codes))
        for i in np.argsort(-counts, kind="stable")[:COMMON_VALUES].tolist()
    ]
