"""The labelled table and the centroids, as streams of bytes.

Each writer raises what it has to at the call, before the first chunk.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal, Protocol

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from driftmeans.tables.names import free_name
from driftmeans.tables.packing import TextSize
from driftmeans.tables.schema import TableSummary
from driftmeans.tables.table import Table
from driftmeans.tables.writers.formats import write_csv, write_npy, write_parquet
from driftmeans.tables.writers.labels import (
    LabelBatch,
    cluster_column,
    distance_column,
    name_column,
)
from driftmeans.tables.writers.workbook import Sheets, write_workbook

_CHUNK_CELLS = 2**17
# Each column of a chunk has a fixed cost, which too few rows would not repay.
_LEAST_CHUNK_ROWS = 256
_MOST_ENTRIES_IN_A_CELL = 1300


class Rereadable(Protocol):
    """A stored table, or a source."""

    @property
    def summary(self) -> TableSummary: ...
    @property
    def text_size(self) -> TextSize: ...
    def batches(self) -> Iterator[Table]: ...


def write_centroids(
    features: Sequence[str],
    clusters: Sequence[int],
    centroids: ArrayLike,
    *,
    format: Literal["csv", "npy"],
) -> Iterator[bytes]:
    points = np.asarray(centroids, np.float64)
    if format == "npy":
        return write_npy(len(points), [points])
    frame = pl.from_numpy(points, orient="row").insert_column(0, pl.Series("cluster", clusters))
    return write_csv(_chunks(frame), [free_name("cluster", features), *features])


def write_table(
    table: Rereadable,
    labels_of: Callable[[range], LabelBatch],
    *,
    format: Literal["csv", "xlsx", "parquet"],
    cluster_names: Mapping[int, str],
    more_sheets: Sheets,
) -> Iterator[bytes]:
    layout = table.summary.layout
    # A cell of a worksheet may be too small for a whole list.
    longest = max(map(len, layout.vectors.values()), default=0)
    is_spread = format == "xlsx" and longest > _MOST_ENTRIES_IN_A_CELL
    names = layout.names if is_spread else layout.sent_names
    added = ["cluster", "distance", *(["cluster_name"] if cluster_names else [])]
    added = [free_name(name, names) for name in added]
    unnamed = set(layout.unnamed)
    header = ["" if name in unnamed else name for name in names] + added

    def frames() -> Iterator[pl.DataFrame]:
        first = 0
        for batch in table.batches():
            found = labels_of(range(first, first + batch.rows))
            first += batch.rows
            clusters = cluster_column(added[0], found.labels)
            results = [clusters, distance_column(added[1], found.distances)]
            if cluster_names:
                results.append(name_column(added[2], clusters, cluster_names))
            yield from _chunks(
                pl.DataFrame([*(_cells(batch, name, format) for name in names), *results])
            )

    if format == "csv":
        return write_csv(frames(), header)
    if format == "parquet":
        # Parquet allows one blank name, and a blank first one marks a saved index.
        return write_parquet(frame.rename({frame.columns[0]: header[0]}) for frame in frames())
    return write_workbook(
        header, frames(), rows=table.summary.rows, text=table.text_size, more_sheets=more_sheets
    )


def _cells(batch: Table, name: str, format: str) -> pl.Series:
    cells = batch.cells(name)
    if name not in batch.layout.vectors:
        return cells
    if format == "parquet":
        # Not every reader of Parquet takes a missing list of fixed length.
        return cells.arr.to_list()
    entries = cells.arr.to_list().list.eval(pl.element().cast(pl.String).fill_null("null"))
    return ("[" + entries.list.join(",") + "]").alias(name)


def _chunks(frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    return frame.iter_slices(max(_CHUNK_CELLS // frame.width, _LEAST_CHUNK_ROWS))
