"""With `scale=auto`, a category or a flag that is unrelated to all other columns counts less.

Such a column has clean gaps between its values, so at full weight it cuts every real group in
pieces: each segment once for men and once for women.
"""

import numpy as np

from driftmeans.features.encoders import Category, Input, Number
from driftmeans.features.encoders.base import Training, Values
from driftmeans.features.source import Source

# From this correlation on a column counts in full. Below it, its weight falls to the least.
RELATED, LEAST_EMPHASIS = 0.25, 0.5
_SAMPLE_ROWS, _MOST_DIMENSIONS = 2_000, 600


def lessen_unrelated(inputs: list[Input], source: Source, training: Training) -> list[Input]:
    """`source` encodes with `inputs`. Where no columns are related, all stay as they are."""
    discrete = list(map(_is_discrete, inputs))
    sizes = [len(column.dimensions) for column in inputs]
    if len(inputs) < 3 or not any(discrete) or sum(sizes) > _MOST_DIMENSIONS:
        return inputs
    weights = training.row_weights()
    rows = slice(None, None, (len(weights) // _SAMPLE_ROWS) | 1)
    if not weights[rows].any():
        return inputs
    with np.errstate(over="ignore", invalid="ignore"):
        values = source.encode(rows).values[weights[rows] > 0]
    strengths = _relatedness(values, weights[rows][weights[rows] > 0], sizes)
    if strengths.max() < RELATED:
        return inputs
    # Rounded, so that the last bits of a matrix product do not reach the model.
    emphases = np.clip(np.square(strengths / RELATED), LEAST_EMPHASIS, 1).round(2).tolist()
    return [
        column.model_copy(update={"emphasis": emphasis}) if lessens and emphasis < 1 else column
        for column, lessens, emphasis in zip(inputs, discrete, emphases, strict=True)
    ]


def _is_discrete(column: Input) -> bool:
    return isinstance(column, Category) or (isinstance(column, Number) and column.scale == "flag")


def _relatedness(values: Values, weights: Values, sizes: list[int]) -> Values:
    """For each input, its dimensions' strongest correlations with another input's, averaged."""
    shares = weights / weights.sum()
    values -= np.einsum("i,ij", shares, values)
    values *= np.sqrt(shares)[:, None]
    variances = np.einsum("ij,ij->j", values, values)
    values /= np.sqrt(np.where(variances > 1e-20, variances, np.inf))
    # Through einsum: BLAS would wake a thread pool of its own for little work.
    scores = np.ascontiguousarray(values.T, np.float32)
    squared = np.square(np.einsum("ji,ki->jk", scores, scores))
    owners = np.repeat(np.arange(len(sizes)), sizes)
    squared[owners[:, None] == owners] = 0
    explained = np.bincount(owners, squared.max(axis=1) * variances)
    return np.asarray(np.sqrt(explained / np.maximum(np.bincount(owners, variances), 1e-20)))
