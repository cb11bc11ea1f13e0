"""Rows to stand in for large data during the search."""

import numpy as np

from worker.core.crew import Crew
from worker.core.data import Array, Data
from worker.core.nearest import assign
from worker.core.seeding import seed

_LANDMARKS, _LANDMARK_ROWS = 24, 2048
_BLOCK_BYTES = 2**24


def distinct_rows(data: Data, wanted: int, crew: Crew) -> Array:
    """The indices of `wanted` different rows that have weight, or of all if there are fewer."""
    found = np.empty(0, np.intp)
    start, size = 0, 2 * wanted
    while len(found) < wanted and start < data.n:
        crew.check()
        block = np.arange(start, min(data.n, start + size))
        block = np.concatenate(
            [found, block[data.weights[block] > 0] if len(data.weights) else block]
        )
        rows = data.rows[block] + 0.0  # which makes −0 and 0 the same bytes
        found = block[np.unique(rows.view(f"V{rows.strides[0] or 1}"), return_index=True)[1]]
        start, size = start + size, min(4 * size, max(wanted, _BLOCK_BYTES // (8 * data.d + 256)))
    return found[:wanted]


def draw_by_weight(data: Data, size: int, rng: np.random.Generator) -> Data:
    """About `size` rows, each as likely as it is heavy."""
    if data.n <= size:
        return data
    return _draw(data, data.row_weights(), np.arange(data.n), size, rng)


def draw_by_importance(
    data: Data, size: int, keep: Array, rng: np.random.Generator, crew: Crew
) -> Data:
    """About `size` rows and those in `keep`, weighted so that any inertia is unbiased.

    Half the odds go by squared distance from a few landmarks, so that tiny far clusters, which
    can carry most of the inertia, are kept whole.
    """
    landmarks = seed(draw_by_weight(data, _LANDMARK_ROWS, rng), _LANDMARKS, rng, crew)
    labels, squared = assign(data.rows, landmarks, crew.control)
    weights = data.row_weights()
    errors = weights * squared
    odds = weights / weights.sum() + errors / max(errors.sum(), np.finfo(float).tiny)
    odds[keep] = odds.sum() / size * 2
    return _draw(data, odds, np.argsort(labels.astype(np.int8), kind="stable"), size, rng)


def _draw(data: Data, odds: Array, order: Array, size: int, rng: np.random.Generator) -> Data:
    """Systematic sampling: evenly spaced tickets along `order`, so no region is left to luck."""
    chances = np.minimum(odds * (size / odds.sum()), 1)
    tickets = np.floor(np.cumsum(chances[order]) + rng.random())
    chosen = np.sort(order[np.diff(tickets, prepend=0) > 0])
    return data.subset(chosen, data.row_weights()[chosen] / chances[chosen])
