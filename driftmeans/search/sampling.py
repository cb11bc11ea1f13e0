"""Rows to stand in for large data during the search."""

import numpy as np

from driftmeans.kernels.chunks import ChunkRunner
from driftmeans.kernels.data import Array, Data, wrap
from driftmeans.kernels.lloyd import label_around, measure, recentre
from driftmeans.kernels.partition import MASS, WIDE, allocate, centroids_of, restart, row_work
from driftmeans.search.seeding import seed

_LANDMARKS, _LANDMARK_ROWS = 24, 1024
_BLOCK_BYTES = 2**24
# With more features than this, a cell's rows are too far apart for their mean to speak for them.
CELL_FEATURES = 10
# The most that sorting one row into its cell may cost, in cycles.
_CELL_WORK = 6000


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
        rows = data.rows[block] + 0.0  # which makes −0 and 0 the same bytes
        found = block[np.unique(rows.view(f"V{data.d * rows.itemsize}"), return_index=True)[1]]
        start, size = start + size, min(4 * size, max(wanted, _BLOCK_BYTES // (8 * data.d + 256)))
    return found[:wanted]


def stand_in(
    data: Data, size: int, keep: Array, rng: np.random.Generator, runner: ChunkRunner
) -> Data:
    """About `size` weighted rows whose best clustering is close to that of all the rows."""
    if data.d > CELL_FEATURES or row_work(data.d, size // 2) > _CELL_WORK:
        return draw_by_importance(data, size, keep, rng, runner)
    # Each drawn row gives way to the mean of the rows nearest to it. That all but removes the
    # noise of sampling, and turns duplicates into weights.
    drawn = draw_by_importance(data, size // 2, keep, rng, runner)
    cells = label_around(data, drawn.rows[distinct_rows(drawn, drawn.n, runner)], runner)
    recentre(data, cells)
    return wrap(centroids_of(data, cells), cells.tallies[0, :, MASS], spherical=data.spherical)


def draw_by_weight(data: Data, size: int, rng: np.random.Generator) -> Data:
    """About `size` rows, each as likely as it is heavy."""
    if data.n <= size:
        return data
    weights = data.row_weights()
    return _draw(data, weights * (size / weights.sum()), np.arange(data.n), rng)


def draw_by_importance(
    data: Data, size: int, keep: Array, rng: np.random.Generator, runner: ChunkRunner
) -> Data:
    """About `size` rows and those in `keep`, weighted so that any inertia is unbiased.

    Half the odds go by squared distance from a few landmarks, so that tiny far clusters, which
    can carry most of the inertia, are kept whole.
    """
    labels, squared = _find_landmarks(data, rng, runner)
    weights = data.row_weights()
    errors = weights * squared
    chances = (weights / weights.sum() + errors / (errors.sum() or 1.0)) * (size / 2)
    chances[keep] = 1
    return _draw(data, chances, np.argsort(labels.astype(np.int8), kind="stable"), rng)


def _find_landmarks(
    data: Data, rng: np.random.Generator, runner: ChunkRunner
) -> tuple[Array, Array]:
    """Each row's nearest landmark, and its squared distance from it."""
    if data.d < WIDE:
        landmarks = seed(draw_by_weight(data, _LANDMARK_ROWS, rng), _LANDMARKS, rng, runner)
        part = label_around(data, landmarks, runner)
    else:  # every ordinary row is about as far from any landmark, so the centre will do
        part = allocate(data, 1, shared=True)
        restart(data, part, data.origin[None, : data.d].copy())
        part.labels[:] = 0
    measure(data, part, runner)
    return part.labels[: data.n], part.squared


def _draw(data: Data, chances: Array, order: Array, rng: np.random.Generator) -> Data:
    """Systematic sampling: evenly spaced tickets along `order`, so no region is left to luck."""
    chances = np.minimum(chances, 1)
    tickets = np.floor(np.cumsum(chances[order]) + rng.random())
    chosen = np.sort(order[np.diff(tickets, prepend=0) > 0])
    weights = data.row_weights()[chosen] / chances[chosen]
    return wrap(data.rows[chosen], weights, spherical=data.spherical)
