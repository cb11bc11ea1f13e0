"""Weighted samples that the search uses in place of large data.

Besides the sample, drawing one needs at most 16 bytes for each row of the data.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from driftmeans.kernels import costs
from driftmeans.kernels.bounds import WIDE
from driftmeans.kernels.chunks import ChunkRunner
from driftmeans.kernels.data import Array, Data, wrap
from driftmeans.kernels.lloyd import label_around
from driftmeans.kernels.partition import new_partition, restart
from driftmeans.kernels.solution import WEIGHT, centroids_of
from driftmeans.kernels.update import recompute_totals, update_centroids
from driftmeans.search.seeding import kmeans_plus_plus

_LANDMARKS, _LANDMARK_ROWS = 24, 1024
# Long arrays are handled in blocks of about this size, which keeps temporary arrays small.
_BLOCK_BYTES, _BLOCK_ROWS = 2**24, 2**18
# With more features than this, a cell's rows are too far apart for their mean to represent them.
MAX_CELL_FEATURES = 10


def distinct_rows(data: Data, wanted: int, runner: ChunkRunner) -> Array:
    """The indices of `wanted` different rows that have weight, or of all if there are fewer."""
    found = np.empty(0, np.intp)
    start, size = 0, 2 * wanted
    while len(found) < wanted and start < data.n:
        runner.check()
        block = np.arange(start, min(data.n, start + size))
        block = np.concatenate(
            [found, block[data.weights[block] > 0] if len(data.weights) else block]
        )
        rows = data.rows[block] + 0.0  # Adding zero gives −0 and 0 the same bytes.
        found = block[np.unique(rows.view(f"V{data.d * rows.itemsize}"), return_index=True)[1]]
        start, size = start + size, min(4 * size, max(wanted, _BLOCK_BYTES // (8 * data.d + 256)))
    return found[:wanted]


def coreset(
    data: Data, size: int, keep: Array, rng: np.random.Generator, runner: ChunkRunner
) -> Data:
    """About `size` weighted rows whose best clustering is close to that of all the rows."""
    if data.d > MAX_CELL_FEATURES or costs.float32_row(data.d, size // 2) > costs.MAX_CELL_SEARCH:
        return draw_by_importance(data, size, keep, rng, runner)
    # Each drawn row is replaced by the mean of its cell, which is the rows nearest to it. That
    # removes nearly all the noise of sampling, and turns duplicates into weights.
    drawn = draw_by_importance(data, size // 2, keep, rng, runner)
    cells = label_around(data, drawn.rows[distinct_rows(drawn, drawn.n, runner)], runner)
    update_centroids(data, cells)
    means, weights = centroids_of(data, cells.solution), cells.solution.totals[0, :, WEIGHT]
    sample = wrap(means, weights, spherical=data.spherical)
    if len(data.sizes):
        return sample.with_sizes(np.bincount(cells.solution.labels[: data.n], data.sizes, cells.k))
    return sample


def draw_by_weight(data: Data, size: int, rng: np.random.Generator) -> Data:
    """About `size` rows, each drawn in proportion to its weight."""
    if data.n <= size:
        return data
    weights = data.row_weights()
    order = (np.arange(block.start, block.stop) for block in _blocks(data.n))
    return _draw(data, weights * (size / weights.sum()), order, rng)


def draw_by_importance(
    data: Data, size: int, keep: Array, rng: np.random.Generator, runner: ChunkRunner
) -> Data:
    """About `size` rows and those in `keep`, weighted so that any inertia is unbiased.

    Half the odds go by squared distance from a few landmarks, so that tiny far clusters, which
    can carry most of the inertia, are kept whole.
    """
    landmarks, chances = _nearest_landmarks(data, rng, runner)
    weights = data.row_weights()
    # The squared distances become the chances in place.
    chances *= weights
    chances /= chances.sum() or 1.0
    total_weight = weights.sum()
    for block in _blocks(data.n):
        chances[block] += weights[block] / total_weight
    chances *= size / 2
    chances[keep] = 1
    order = (
        block.start + np.flatnonzero(landmarks[block] == landmark)
        for landmark in range(landmarks.max() + 1)
        for block in _blocks(data.n)
    )
    return _draw(data, chances, order, rng)


def _blocks(n: int) -> Iterator[slice]:
    return (slice(start, min(n, start + _BLOCK_ROWS)) for start in range(0, n, _BLOCK_ROWS))


def _nearest_landmarks(
    data: Data, rng: np.random.Generator, runner: ChunkRunner
) -> tuple[Array, Array]:
    """Each row's nearest landmark, and its squared distance from it."""
    if data.d < WIDE:
        few_rows = draw_by_weight(data, _LANDMARK_ROWS, rng)
        part = label_around(data, kmeans_plus_plus(few_rows, _LANDMARKS, rng, runner), runner)
    else:  # Every ordinary row is about as far from any landmark, so the centre will do.
        part = new_partition(data, 1, chunked=True)
        restart(data, part, data.origin[None, : data.d].copy())
        part.solution.labels[:] = 0
    recompute_totals(data, part, runner)
    solution = part.solution
    del part  # This frees the bounds before the labels are copied.
    return solution.labels[: data.n].astype(np.int8), solution.squared


def _draw(data: Data, chances: Array, order: Iterable[Array], rng: np.random.Generator) -> Data:
    """Systematic sampling, which gives every stretch of `order` its share of the sample.

    `order` gives all the row indices, in blocks. A row is drawn wherever the cumulative chance,
    plus one random offset, passes a whole number.
    """
    np.minimum(chances, 1, out=chances)
    offset, cumulative, drawn = rng.random(), np.zeros(1), []
    for rows in order:
        cumulative = np.cumsum(np.concatenate([cumulative[-1:], chances[rows]]))
        passed = np.floor(cumulative + offset)
        drawn.append(rows[passed[1:] > passed[:-1]])
    chosen = np.sort(np.concatenate(drawn))
    weights = data.row_weights()[chosen] / chances[chosen]
    sample = wrap(data.rows[chosen], weights, spherical=data.spherical)
    return sample.with_sizes(data.sizes[chosen] / chances[chosen]) if len(data.sizes) else sample
