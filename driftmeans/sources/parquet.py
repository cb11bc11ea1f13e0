"""Parquet files in chunks of whole row groups."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from driftmeans.sources.batches import Batch
from driftmeans.sources.chunks import BATCHES_IN_A_CHUNK, Chunk, batch_rows
from driftmeans.sources.files import File
from driftmeans.tables.readers.columnar import arrow_cells
from driftmeans.tables.readers.context import Reading, damaged
from driftmeans.tables.readers.vectors import Cells

_PROBE_ROWS = 256
_PAGE_BYTES = 2**20  # As most programs write them.
_LEAST_BUFFER_BYTES = 2**13


def split(file: File, stream: Any, reading: Reading, batch_bytes: int) -> Iterator[Chunk]:
    with damaged("Parquet"):
        metadata = pq.read_metadata(stream)
    start = first_row = rows = size = 0
    for stop in range(1, metadata.num_row_groups + 1):
        group = metadata.row_group(stop - 1)
        rows, size = rows + group.num_rows, size + group.total_byte_size
        is_full = rows and rows >= BATCHES_IN_A_CHUNK / 2 * batch_rows(batch_bytes, size / rows)
        if is_full or (rows and stop == metadata.num_row_groups):
            buffers = _buffer_bytes(metadata.row_group(start))
            yield Chunk(file, "parquet", range(start, stop), first_row, rows, size, buffers)
            start, first_row, rows, size = stop, first_row + rows, 0, 0


def _buffer_bytes(group: pq.RowGroupMetaData) -> int:
    """Each column's reader holds a page as it is stored and expanded, and a dictionary."""
    sizes = (group.column(j).total_uncompressed_size for j in range(group.num_columns))
    return sum(3 * min(size, _PAGE_BYTES) for size in sizes)


def read(
    chunk: Chunk, stream: Any, reading: Reading, batch_bytes: int, wanted: Sequence[str] | None
) -> Iterator[Batch]:
    with damaged("Parquet"):
        metadata = pq.read_metadata(stream)
        file = pq.ParquetFile(
            stream,
            metadata=metadata,
            # A row group may be larger than memory, so its columns are read a little at a time.
            buffer_size=max(batch_bytes // metadata.num_columns, _LEAST_BUFFER_BYTES),
            pre_buffer=False,
            page_checksum_verification=True,
        )
        names = wanted and [name for name in file.schema_arrow.names if _gives(name, wanted)]
        options = {"row_groups": chunk.span, "columns": names, "use_threads": False}
        size = batch_rows(batch_bytes, _row_bytes(file, chunk))
        parts = file.iter_batches(size, **options)
    first_row = chunk.first_row
    while batch := _next_batch(parts, replace(reading), first_row):
        first_row += batch.rows
        yield batch


def _gives(column: str, wanted: Sequence[str]) -> bool:
    """A list or a struct gives columns whose names start with its own."""
    return any(name.startswith(column.strip()) for name in wanted)


def _row_bytes(file: pq.ParquetFile, chunk: Chunk) -> float:
    """The file's own sizes are too small wherever it keeps values as a dictionary."""
    schema = file.schema_arrow
    if all(pa.types.is_primitive(field.type) for field in schema):
        return float(sum(max(field.type.bit_width // 8, 4) for field in schema))
    probe = next(file.iter_batches(_PROBE_ROWS, row_groups=chunk.span, use_threads=False))
    return float(max(probe.nbytes / probe.num_rows + 8 * len(schema), chunk.size / chunk.rows))


def _next_batch(parts: Iterator[pa.RecordBatch], reading: Reading, first_row: int) -> Batch | None:
    with damaged("Parquet"):
        if (part := next(parts, None)) is None:
            return None
        part.validate(full=True)
        names, cells = arrow_cells(pa.Table.from_batches([part]), reading)
        return Batch("parquet", names, list(map(_as_series, cells)), reading, first_row)


def _as_series(cells: Cells) -> pl.Series:
    if isinstance(cells, pl.Series):
        return cells
    return pl.Series(cells.astype(np.result_type(cells, np.float32), copy=False))
