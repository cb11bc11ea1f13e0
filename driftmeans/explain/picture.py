"""What the report page draws, made while the training matrix is still at hand."""

import numpy as np

from driftmeans.explain.profiles import Profiles
from driftmeans.metrics.groups import ClusterGroups, Floats, Indices
from driftmeans.metrics.sampling import Sample
from driftmeans.results.picture import COMPONENT_AXIS, STRIP_AXIS, Picture, Places

FEWEST_POINTS, MOST_POINTS, MOST_CELLS = 300, 3_000, 1_000_000
# Wider data is first narrowed to a few directions, among which the main ones lie. That is quicker,
# and LAPACK solves so small a problem without waking its threads.
WIDEST_EXACT, SKETCH = 24, 12


def picture(
    groups: ClusterGroups,
    drawn: Sample,
    profiles: Profiles,
    *,
    numbers: Indices,
    kept: Indices | None,
) -> Picture:
    """One or two columns of numbers are drawn as they are, places on a map, and all else in the
    plane that shows most of the scaled space."""
    order, width = np.argsort(numbers), groups.rows.shape[1]
    count = min(max(MOST_CELLS // width, FEWEST_POINTS), MOST_POINTS)
    # Each cluster's first row is kept, so that thinning hides no cluster.
    labels = drawn.labels
    shown = (np.arange(len(labels)) - drawn.starts[labels]) * count % len(labels) < count
    rows = drawn.index[shown] if kept is None else kept[drawn.index[shown]]
    labels = numbers[labels[shown]]
    steering = [j for j, variable in enumerate(profiles.variables) if variable.steers]
    kinds = [profiles.variables[j].kind for j in steering]

    def cells(columns: list[int]) -> tuple[Floats, Indices, Floats]:
        """The rows that have these columns, their labels, and each cluster's medians."""
        points = np.column_stack([profiles.variables[j].read(rows) for j in columns])
        known = ~np.isnan(points).any(axis=1)
        medians = profiles.ranks.median[order][:, [profiles.places[j] for j in columns]]
        return points[known], labels[known], medians

    places = None
    if "latitude" in kinds and "longitude" in kinds:
        columns = [steering[kinds.index(kind)] for kind in ("latitude", "longitude")]
        points, known, centres = cells(columns)
        latitudes, longitudes = points.T.tolist()
        places = Places(
            latitudes=latitudes,
            longitudes=longitudes,
            labels=known.tolist(),
            centres=_known_points(centres),
        )
        if len(steering) == 2 and width <= 3:
            return Picture(axes=None, x=[], y=[], labels=[], centres=[], places=places)
    if width <= 2 and kinds == ["number"] * width:
        points, labels, centres = cells(steering)
        names = [profiles.variables[j].name for j in steering]
        axes = (names[0], names[1] if width == 2 else STRIP_AXIS)
    else:
        points = np.concatenate([drawn.rows[shown], groups.centroids[order]])
        if width > 1:
            points, axes = _principal_plane(points, drawn.copies[shown])
        else:
            axes = (f"{COMPONENT_AXIS} (100% of the variance)", STRIP_AXIS)
        points, centres = points[: len(labels)], points[len(labels) :]
    if width == 1:
        points = np.column_stack([points, labels])
        centres = np.column_stack([centres, numbers[order]])
    x, y = points.T.tolist()
    return Picture(
        axes=axes, x=x, y=y, labels=labels.tolist(), centres=_known_points(centres), places=places
    )


def _known_points(points: Floats) -> list[tuple[float, float] | None]:
    return [(a, b) if a == a and b == b else None for a, b in points.tolist()]


def _principal_plane(points: Floats, copies: Floats) -> tuple[Floats, tuple[str, str]]:
    """Project on the two directions in which the first len(copies) points vary most.

    Products go through einsum: BLAS would wake a thread pool of its own for little work."""
    shares = copies / copies.sum()
    points = points - np.einsum("i,ij", shares, points[: len(shares)])
    unit = np.abs(points).max() or 1.0  # higher powers of the data must not overflow
    points /= unit
    weighted = points[: len(shares)] * np.sqrt(shares)[:, None]
    total = np.einsum("ij,ij", weighted, weighted) or 1.0
    if points.shape[1] > WIDEST_EXACT:
        # The centroids, which come last, span most of what there is to see.
        rng, centroids = np.random.default_rng(0), points[len(shares) :]
        guess = rng.normal(size=(SKETCH, points.shape[1]))
        guess[::2] = np.einsum(
            "sc,cj->sj", rng.normal(size=(SKETCH // 2, len(centroids))), centroids
        )
        sharper = np.einsum("is,ij->sj", np.einsum("ij,sj->is", weighted, guess), weighted)
        points = np.einsum("ij,sj->is", points, np.linalg.qr(sharper.T)[0].T.copy())
        weighted = points[: len(shares)] * np.sqrt(shares)[:, None]
    variances, directions = np.linalg.eigh(np.einsum("ij,ik->jk", weighted, weighted))
    first, second = np.abs(variances[:-3:-1]) / total
    return np.einsum("ij,sj->is", points, directions.T[:-3:-1]) * unit, (
        f"{COMPONENT_AXIS} ({first:.0%} of the variance)",
        f"Second principal component ({second:.0%})",
    )
