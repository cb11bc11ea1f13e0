"""The sums by cluster that the scores are made of, as a function of one chunk of rows.

Invariant: the totals of two chunks add up to those of their rows together.

`rows` is (n, d), `labels` (n,) and `centres` (k, d). `copies` is (n,), or empty if every row counts
once. The sums are `by_cluster` (3, k) and `by_feature` (2, k, d).
"""

import operator
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from driftmeans.kernels.compiler import kernel
from driftmeans.kernels.control import Control
from driftmeans.kernels.threads import run_parallel

Matrix: TypeAlias = NDArray[np.floating]
Floats: TypeAlias = NDArray[np.float64]
Labels: TypeAlias = NDArray[np.int32]
Scalar = TypeVar("Scalar", bound=np.generic)

# Chunks follow from the data's shape alone, so the thread count cannot change a sum.
CHUNK_CELLS = 250_000
MAX_CHUNKS = 16
# What a kernel gets when every row counts once. Copies are read-only, so that it compiles once.
NO_COPIES = np.frombuffer(b"")


@dataclass(frozen=True)
class Totals:
    """By cluster, about given centres. All but `sizes` count each row as often as its copies."""

    sizes: Floats
    mass: Floats
    distances: Floats
    offsets: Floats  # by feature too: the differences from the centre
    squares: Floats  # by feature too: their squares

    @classmethod
    def of_no_rows(cls, centres: Floats) -> "Totals":
        return cls(*np.zeros((3, len(centres))), *np.zeros((2, *centres.shape)))

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(*map(operator.add, vars(self).values(), vars(other).values()))


def chunk_totals(rows: Matrix, labels: Labels, copies: Floats | None, centres: Floats) -> Totals:
    by_cluster, by_feature = np.zeros((3, len(centres))), np.zeros((2, *centres.shape))
    copies = NO_COPIES if copies is None else read_only(copies)
    _add(read_only(rows), labels, copies, read_only(centres), by_cluster, by_feature)
    return Totals(*by_cluster, *by_feature)


def read_only(array: NDArray[Scalar]) -> NDArray[Scalar]:
    """Some arrays come read-only, which numba would compile anew. So all of them are made so."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def totals(
    rows: Matrix, labels: Labels, copies: Floats | None, centres: Floats, control: Control
) -> Totals:
    """The totals of all rows: those of the chunks, added up in order."""
    # Each chunk has k sums of its own, which must stay small beside the rows.
    count = max(1, min(rows.size // CHUNK_CELLS, len(rows) // (16 * len(centres)), MAX_CHUNKS))
    found: dict[int, Totals] = {}

    def add(i: int) -> None:
        control.check()
        span = slice(len(rows) * i // count, len(rows) * (i + 1) // count)
        weights = None if copies is None else copies[span]
        found[i] = chunk_totals(rows[span], labels[span], weights, centres)

    run_parallel(add, count, control.threads)
    return reduce(operator.add, (found[i] for i in range(count)))


@kernel
def _add(
    rows: Matrix,
    labels: Labels,
    copies: Floats,
    centres: Floats,
    by_cluster: Floats,
    by_feature: Floats,
) -> None:
    for i in range(len(rows)):
        c, weight, squared = labels[i], copies[i] if len(copies) else 1.0, 0.0
        by_cluster[0, c] += 1
        if weight > 0:
            for j in range(rows.shape[1]):
                difference = rows[i, j] - centres[c, j]
                by_feature[0, c, j] += weight * difference
                by_feature[1, c, j] += weight * difference * difference
            for j in range(rows.shape[1]):  # apart, so that the loop above can use vectors
                squared += (rows[i, j] - centres[c, j]) ** 2
            by_cluster[1, c] += weight
            by_cluster[2, c] += weight * np.sqrt(squared)
