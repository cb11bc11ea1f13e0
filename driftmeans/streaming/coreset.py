"""The second pass: draw the weighted rows that the search runs on, and sum up every column.

A uniform sample would miss a small cluster that lies far out, which can carry most of the inertia.
So each block of rows is sampled by importance, as the search samples a matrix in memory.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from driftmeans.features.encoders.base import Values
from driftmeans.kernels.chunks import ChunkRunner
from driftmeans.kernels.control import Control
from driftmeans.kernels.data import wrap
from driftmeans.search.sampling import distinct_rows, draw_by_importance
from driftmeans.sources.chunks import Chunk
from driftmeans.sources.reader import Reader
from driftmeans.streaming.encoding import Block, Encoding
from driftmeans.streaming.rescaling import Moments
from driftmeans.streaming.runners import Runner
from driftmeans.tables.table import Floats

_FEWEST_DRAWS = 4


@dataclass
class Coreset:
    moments: Moments  # Of all rows.
    rows: list[Floats] = field(default_factory=list)
    weights: list[Values] = field(default_factory=list)

    def add(self, other: "Coreset") -> None:
        self.moments.add(other.moments)
        self.rows += other.rows
        self.weights += other.weights

    def shuffled(self, seed: int) -> tuple[Floats, Values]:
        """Gives up its rows and weights, in an order that does not follow the files'."""
        rows, weights = np.concatenate(self.rows), np.concatenate(self.weights)
        self.rows.clear()
        order = np.random.default_rng(seed).permutation(len(rows))
        return rows[order], weights[order]


@dataclass(frozen=True)
class Drawing:
    rate: float
    seed: int
    # So many different rows are kept from each block. Only data that has few needs any.
    distinct: int


def draw_coreset(
    reader: Reader,
    chunks: list[Chunk],
    encoding: Encoding,
    drawing: Drawing,
    runner: Runner,
    *,
    check: Callable[[], None],
    on_progress: Callable[[float], None],
) -> Coreset:
    whole = Coreset(Moments.of_no_rows(encoding.encoder))
    task = partial(_draw_from_chunk, reader, encoding, drawing)
    runner.run(task, list(enumerate(chunks)), whole.add, check=check, on_progress=on_progress)
    return whole


def _draw_from_chunk(
    reader: Reader, encoding: Encoding, drawing: Drawing, item: tuple[int, Chunk], control: Control
) -> Coreset:
    rng = np.random.default_rng([drawing.seed, 2, item[0]])
    part = Coreset(Moments.of_no_rows(encoding.encoder))
    with reader.open(item[1]) as batches:
        for batch in batches:
            source = encoding.encoder.read(batch.table(), first_row=batch.first_row)
            for block in part.moments.gather(encoding, source, encoding.weights(source), control):
                if block.weights is None or block.weights.any():
                    rows, weights = _draw(block, drawing, rng, ChunkRunner(control))
                    part.rows.append(rows)
                    part.weights.append(weights)
    return part


def _draw(
    block: Block, drawing: Drawing, rng: np.random.Generator, runner: ChunkRunner
) -> tuple[Floats, Values]:
    data = wrap(block.rows, block.weights)
    size = max(math.ceil(drawing.rate * data.n), _FEWEST_DRAWS)
    if size < data.n:
        keep = distinct_rows(data, drawing.distinct, runner)
        data = draw_by_importance(data, size, keep, rng, runner)
    weights = data.row_weights()
    return data.rows[weights > 0], weights[weights > 0]
