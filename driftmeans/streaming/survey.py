"""The first pass: count the rows, and draw the sample that the columns are judged by."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from driftmeans.kernels.control import Control
from driftmeans.sources.batches import Batch, join
from driftmeans.sources.chunks import Chunk
from driftmeans.sources.reader import Reader
from driftmeans.streaming.opening import OpenSource
from driftmeans.streaming.runners import Runner
from driftmeans.streaming.witnesses import Witnesses
from driftmeans.tables.schema import Column
from driftmeans.tables.table import Table

SAMPLE_ROWS = 200_000
# A sample is held as it was read, as a table, and a few columns at a time for its statistics.
SAMPLE_COPIES = 4


@dataclass(frozen=True)
class Survey:
    rows: int
    table: Table  # The sample. The row numbers in its summary are those of the source.
    # All rows had one chance, except the witnesses. Those were sure to be drawn, and weigh less.
    weights: NDArray[np.float64]


@dataclass
class Picked:
    """Some rows, and where each stands among those of its chunk or its source."""

    batches: list[Batch] = field(default_factory=list)
    positions: list[NDArray[np.intp]] = field(default_factory=list)

    def add(self, batch: Batch, rows: NDArray[np.intp], positions: NDArray[np.intp]) -> None:
        if len(rows):
            self.batches.append(batch.take(rows))
            self.positions.append(positions)

    def joined(self) -> tuple[Batch, NDArray[np.intp]] | None:
        return (join(self.batches), np.concatenate(self.positions)) if self.batches else None


@dataclass(frozen=True)
class _Part:
    rows: int
    drawn: tuple[Batch, NDArray[np.intp]] | None
    witnesses: tuple[Batch, NDArray[np.intp]] | None
    repeating: set[int]


def survey(
    source: OpenSource,
    runner: Runner,
    *,
    size: int,
    seed: int = 0,
    categorical: Collection[str] = (),
    check: Callable[[], None],
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> Survey:
    """About `size` rows from all over the source, since its files may well be sorted."""
    rate = min(1.0, size / source.rows)
    named = [j for j, name in enumerate(source.head.header or ()) if name.strip() in categorical]
    witnesses, drawn, sure, rows = Witnesses(named), Picked(), Picked(), 0

    def add(part: _Part) -> None:
        nonlocal rows
        if part.witnesses:
            batch, positions = part.witnesses
            new = witnesses.pick(batch, part.repeating)
            sure.add(batch, new, rows + positions[new])
        if part.drawn:
            drawn.batches.append(part.drawn[0])
            drawn.positions.append(rows + part.drawn[1])
        rows += part.rows

    task = partial(_survey_chunk, source.reader, rate, seed, named)
    runner.run(task, list(enumerate(source.chunks)), add, check=check, on_progress=on_progress)
    # A row that is both counts as a witness, which comes first.
    positions, order = np.unique(np.concatenate(sure.positions + drawn.positions), True)
    weights = np.where(order < sum(map(len, sure.positions)), rate, 1.0)
    table = join(sure.batches + drawn.batches).take(order).table().described()
    columns = [_as_in_source(column, table, positions) for column in table.summary.columns]
    summary = table.summary.model_copy(update={"columns": columns})
    return Survey(rows, replace(table, known_summary=summary), weights)


def _survey_chunk(
    reader: Reader,
    rate: float,
    seed: int,
    categorical: Collection[int],
    item: tuple[int, Chunk],
    control: Control,
) -> _Part:
    rng = np.random.default_rng([seed, 1, item[0]])
    witnesses, drawn, sure, rows = Witnesses(categorical), Picked(), Picked(), 0
    repeating: set[int] = set()
    with reader.open(item[1]) as batches:
        for batch in batches:
            control.check()
            chosen = np.flatnonzero(rng.random(batch.rows) < rate)
            drawn.add(batch, chosen, rows + chosen)
            repeating |= (here := witnesses.repeating(batch))
            chosen = witnesses.pick(batch, here)
            sure.add(batch, chosen, rows + chosen)
            rows += batch.rows
        return _Part(rows, drawn.joined(), sure.joined(), repeating)


def _as_in_source(column: Column, table: Table, positions: NDArray[np.intp]) -> Column:
    update: dict[str, object] = {
        name: cell.model_copy(update={"row": int(positions[cell.row - 1]) + 1})
        for name in ("stray", "example", "ambiguous")
        if (cell := getattr(column, name))
    }
    if column.first_missing:
        update["first_missing"] = int(positions[column.first_missing - 1]) + 1
    if column.whole and column.distinct == table.rows > 1:
        values = table.numbers[:, table.positions[column.name]]
        update["counter"] = bool(np.ptp(values - positions) == 0)
    return column.model_copy(update=update)
