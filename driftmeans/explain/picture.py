"""What the report page draws, made while the training matrix is still at hand."""

import numpy as np

from driftmeans.features.encoder import Encoder
from driftmeans.metrics.groups import ClusterGroups, Floats, Indices
from driftmeans.metrics.sampling import Sample
from driftmeans.results.picture import Picture

HEAT_FEATURES = 16
FEWEST_POINTS, MOST_POINTS, MOST_CELLS = 300, 3_000, 1_000_000
# Wider data is first narrowed to this many directions, among which the main ones lie.
SKETCH = 32


def picture(
    groups: ClusterGroups,
    drawn: Sample,
    contrasts: Floats,
    *,
    numbers: Indices,
    encoder: Encoder,
) -> Picture:
    features, order = encoder.features, np.argsort(numbers)
    count = min(max(MOST_CELLS // len(features), FEWEST_POINTS), MOST_POINTS)
    # Each cluster's first row is kept, so that thinning hides no cluster.
    labels = drawn.labels
    shown = (np.arange(len(labels)) - drawn.starts[labels]) * count % len(labels) < count
    points = np.concatenate([drawn.rows[shown], groups.centroids])
    if len(features) > 2:
        flat, axes = _principal_plane(points, drawn.copies[shown])
    elif len(features) == 2:
        flat, axes = encoder.to_data_units(points), (features[0], features[1])
    else:
        strips = np.concatenate([numbers[labels[shown]], numbers])
        flat, axes = (
            np.column_stack([encoder.to_data_units(points), strips]),
            (features[0], "cluster"),
        )
    rows, centres = flat[: -len(numbers)], flat[-len(numbers) :]
    telling = np.arange(len(features))
    if len(features) > HEAT_FEATURES:
        between = (groups.shares[:, None] * contrasts**2).sum(axis=0)
        telling = np.argsort(-between, kind="stable")[:HEAT_FEATURES]
    return Picture(
        axes=axes,
        x=rows[:, 0].tolist(),
        y=rows[:, 1].tolist(),
        labels=numbers[labels[shown]].tolist(),
        centres=centres[order].tolist(),
        heat_features=[features[j] for j in telling],
        heat=contrasts[order][:, telling].round(2).tolist(),
    )


def _principal_plane(points: Floats, copies: Floats) -> tuple[Floats, tuple[str, str]]:
    """Project on the two directions in which the first len(copies) points vary most.

    Products go through einsum: BLAS would wake a thread pool of its own for little work."""
    shares = copies / copies.sum()
    points = points - np.einsum("i,ij", shares, points[: len(shares)])
    unit = np.abs(points).max() or 1.0  # higher powers of the data must not overflow
    points /= unit
    weighted = points[: len(shares)] * np.sqrt(shares)[:, None]
    total = np.einsum("ij,ij", weighted, weighted) or 1.0
    if points.shape[1] > SKETCH:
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
        f"First principal component ({first:.0%} of the variance)",
        f"Second principal component ({second:.0%})",
    )
