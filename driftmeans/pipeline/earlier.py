"""The earlier runs that `match` and `warm_start` name, seen from this job's scaled space."""

import numpy as np

from driftmeans.errors import InvalidOption, Notice
from driftmeans.features.encoder import Encoder
from driftmeans.features.magnitudes import largest_safe
from driftmeans.metrics.groups import Floats, Indices
from driftmeans.model import Model
from driftmeans.search.warm_start import WarmStart
from driftmeans.tables.names import listed


def check_comparable(
    earlier: Model, option: str, *, inputs: list[str], cosine: bool
) -> list[Notice]:
    """Refuse a model that has nothing in common with the job. `option` is what named it."""
    if earlier.encoder.cosine != cosine:
        metric = "cosine" if earlier.encoder.cosine else "euclidean"
        raise InvalidOption(
            f"The clusters given as `{option}` were made with metric={metric}, so their centroids "
            f"cannot be compared with this job's. Send metric={metric}, or leave `{option}` out."
        )
    theirs = earlier.encoder.columns
    shared = set(theirs) & set(inputs)
    if not shared:
        raise InvalidOption(
            f"The clusters given as `{option}` were made from {_some(theirs)}, and this job uses "
            f"{_some(inputs)}. They need at least one feature in common."
        )
    apart = [name for name in theirs + inputs if name not in shared]
    if not apart or option != "match":
        return []
    message = f"Clusters were matched without {_some(apart)}, which only one of the two runs uses."
    return [Notice(code="match-features-differ", message=message)]


def _some(names: list[str]) -> str:
    return listed(map(repr, names))


def shared_centroids(earlier: Model, option: str, encoder: Encoder) -> tuple[Indices, Floats]:
    """The dimensions that both runs have, and the earlier centroids in them."""
    with np.errstate(over="ignore", invalid="ignore"):
        dimensions, centroids = earlier.centroids_in(encoder)
    if not len(dimensions):
        raise InvalidOption(f"The clusters given as `{option}` share no feature with this job's.")
    if not np.abs(centroids).max() <= 2 * largest_safe(len(dimensions), 1):
        raise InvalidOption(
            f"The clusters given as `{option}` lie too far from this data to be compared with it."
        )
    return dimensions, np.ascontiguousarray(centroids)


def whole_centroids(matched: Model, encoder: Encoder) -> Floats | None:
    """The matched model's centroids, if it has every one of this job's dimensions."""
    dimensions, centroids = shared_centroids(matched, "match", encoder)
    is_whole = len(dimensions) == len(encoder.dimensions)
    return centroids.take(np.argsort(dimensions), axis=1) if is_whole else None


def warm_start_from(earlier: Model, encoder: Encoder) -> WarmStart:
    dimensions, known = shared_centroids(earlier, "warm_start", encoder)
    centroids = np.full((len(known), len(encoder.dimensions)), np.nan)
    centroids[:, dimensions] = known
    return WarmStart(centroids, np.array(earlier.shares))
