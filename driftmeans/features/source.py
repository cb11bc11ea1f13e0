"""A table's cells for a list of inputs, encoded a block of rows at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from driftmeans.features.encoders.base import Block, ColumnEncoder, Flags, Step
from driftmeans.features.encoders.measure import Numbers
from driftmeans.tables.table import Floats, Table

_BLOCK_CELLS = 2**16  # Small enough for every operation on a block to stay in the cache.
_STEP_CELLS, _MOST_CELLS = 2**14, 2**21  # With many steps, larger blocks save on calls.


def steps_for(inputs: Sequence[ColumnEncoder]) -> list[Step]:
    parts = [part for column in inputs for part in column.parts]
    runs = [list(run) for _, run in groupby(parts, type)]
    return [step for run in runs for step in run[0].steps(run)]


@dataclass(frozen=True)
class Source:
    table: Table  # Under the training data's names.
    steps: Sequence[Step]
    cells: Sequence[Any]  # What each step read.
    absent: frozenset[str] = frozenset()  # Optional columns that the table lacked.
    first_row: int = 0  # The rows that came before this table, for messages.

    @property
    def parts(self) -> list[ColumnEncoder]:
        """What each column of `gaps` and `unfamiliar` stands for."""
        return [part for step in self.steps for part in step.parts]

    @property
    def matrix(self) -> Floats | None:
        """The table's own array, if it has the shape and order of the training matrix."""
        cells, numbers = self.cells[0], self.table.numbers
        whole = len(self.cells) == 1 and isinstance(cells, Numbers) and cells.is_whole_matrix
        return numbers if whole and cells.array is numbers else None

    def blocks(self, width: int, rows: slice = slice(None)) -> Iterator[slice]:
        cells = min(max(_BLOCK_CELLS, _STEP_CELLS * len(self.steps)), _MOST_CELLS)
        start, stop, _ = rows.indices(self.table.rows)
        size = max(1, cells // max(1, width))
        return (slice(row, min(row + size, stop)) for row in range(start, stop, size))

    def gaps(self, rows: slice) -> Flags:
        pairs = zip(self.steps, self.cells, strict=True)
        return np.hstack([step.gaps(cells, rows) for step, cells in pairs])

    def encode(self, rows: slice) -> Block:
        blocks = [s.encode(cells, rows) for s, cells in zip(self.steps, self.cells, strict=True)]
        if len(blocks) == 1:
            return blocks[0]
        values = np.empty((len(blocks[0].values), sum(b.values.shape[1] for b in blocks)))
        np.concatenate([block.values for block in blocks], axis=1, out=values)
        return Block(values, np.hstack([block.gaps for block in blocks]))

    def unfamiliar(self, rows: slice) -> Flags:
        pairs = zip(self.steps, self.cells, strict=True)
        return np.hstack([step.unfamiliar(cells, rows) for step, cells in pairs])
