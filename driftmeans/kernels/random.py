"""Random draws inside kernels.

Invariant: a draw depends only on `state`, a (1,) array of uint64 that the caller passes in.
"""

import numpy as np

from driftmeans.kernels.compiler import inlined
from driftmeans.kernels.data import Array


def new_state(rng: np.random.Generator) -> Array:
    return rng.integers(2**63, size=1, dtype=np.uint64)


@inlined
def uniform(state: Array) -> float:
    """A draw from [0, 1), by SplitMix64."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    z = (state[0] ^ (state[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.float64((z ^ (z >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@inlined
def draw(state: Array, cumulative_odds: Array) -> int:
    """An index, drawn in proportion to the odds whose cumulative sum is given."""
    threshold = uniform(state) * cumulative_odds[-1]
    low, high = 0, len(cumulative_odds) - 1
    while low < high:
        middle = (low + high) // 2
        if cumulative_odds[middle] > threshold:
            high = middle
        else:
            low = middle + 1
    return low
