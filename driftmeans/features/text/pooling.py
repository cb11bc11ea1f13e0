"""The ways from the vectors of a text's tokens to one vector, under sentence-transformers' names.

Each takes an array of texts by tokens by dimensions, which holds no padding.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from driftmeans.features.text.vectors import Vectors


class Pooling(NamedTuple):
    flag: str  # Its name in older settings, after `pooling_mode_`.
    pool: Callable[[Vectors], Vectors]


def _weighted_by_position(tokens: Vectors) -> Vectors:
    pooled: Vectors = np.average(tokens, axis=1, weights=np.arange(1, tokens.shape[1] + 1))
    return pooled


POOLINGS = {
    "cls": Pooling("cls_token", lambda tokens: tokens[:, 0]),
    "max": Pooling("max_tokens", lambda tokens: tokens.max(axis=1)),
    "mean": Pooling("mean_tokens", lambda tokens: tokens.mean(axis=1)),
    "mean_sqrt_len_tokens": Pooling(
        "mean_sqrt_len_tokens", lambda tokens: tokens.sum(axis=1) / tokens.shape[1] ** 0.5
    ),
    "weightedmean": Pooling("weightedmean_tokens", _weighted_by_position),
    "lasttoken": Pooling("lasttoken", lambda tokens: tokens[:, -1]),
}
