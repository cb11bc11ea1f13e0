"""Parquet and Arrow files, whose expanded size is checked before and while they are read."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from driftmeans.tables.readers.assembly import assemble
from driftmeans.tables.readers.content import Content
from driftmeans.tables.readers.context import Reading, check_expanded, damaged
from driftmeans.tables.readers.vectors import Cells, with_gaps
from driftmeans.tables.table import Table

Named = tuple[str, pa.ChunkedArray]

_BATCH_CELLS = 2**21
_PASSES = re.compile(r"u?int\d|float|double|bool|decimal128|(large_)?string|date|time")
_VECTORS = re.compile(r"\w*list<\w+: (u?int(8|16|32|64)|halffloat|float|double)( not null)?>.*")
_PLAIN_TYPES = {
    pa.float16(): pa.float32(),
    pa.null(): pa.float32(),
    pa.string_view(): pa.large_string(),  # polars is stricter about views than Arrow is.
}
# pyarrow cannot read text in these encodings as a dictionary.
_DELTA = {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}
# Arrow puts the expanded length of a compressed buffer before its LZ4 or Zstandard frame.
_FRAME = re.compile(rb"\x04\x22\x4d\x18|\x28\xb5\x2f\xfd")


def read_parquet(content: Content, reading: Reading) -> Table:
    with damaged("Parquet"):
        metadata = pq.read_metadata(pa.BufferReader(content.data))
        reading.check_shape(metadata.num_rows, metadata.num_columns, cell_bytes=4)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        chunks = [group.column(place) for group in groups for place in range(group.num_columns)]
        check_expanded(
            sum(max(4 * chunk.num_values, chunk.total_uncompressed_size) for chunk in chunks),
            reading.limits,
        )
        # Repeated text stays a dictionary until its full size is known.
        text = {chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"}
        delta = {chunk.path_in_schema for chunk in chunks if _DELTA.intersection(chunk.encodings)}
        file = pq.ParquetFile(
            pa.BufferReader(content.data),
            metadata=metadata,
            read_dictionary=text - delta,
            coerce_int96_timestamp_unit="us",  # In nanoseconds, Spark's year 9999 would overflow.
        )
        batches = file.iter_batches(_batch_rows(metadata, chunks, reading))
        return _read_batches(file.schema_arrow, batches, reading)


def _batch_rows(metadata: pq.FileMetaData, chunks: list[Any], reading: Reading) -> int:
    """Delta-coded text may repeat its longest value in every row, and a batch must still fit."""
    coded = [c.total_uncompressed_size for c in chunks if "DELTA_BYTE_ARRAY" in c.encodings]
    longest_row = sum(coded) // metadata.num_row_groups + 1
    fitting = reading.limits.max_expanded_bytes // longest_row
    return int(min(_BATCH_CELLS // metadata.num_columns, fitting)) + 1


def read_arrow(content: Content, reading: Reading) -> Table:
    lengths = (
        content.data[frame.start() - 8 : frame.start()] for frame in _FRAME.finditer(content.data)
    )
    sizes = (int.from_bytes(length, "little") for length in lengths)
    check_expanded(sum(size for size in sizes if size < 2**44), reading.limits)
    with damaged("Arrow"):
        if content.data[:6] == b"ARROW1":
            reader = pa.ipc.open_file(pa.BufferReader(content.data))
            batches = map(reader.get_batch, range(reader.num_record_batches))
        else:
            reader = batches = pa.ipc.open_stream(pa.BufferReader(content.data))
        return _read_batches(reader.schema, batches, reading)


def _read_batches(schema: pa.Schema, batches: Iterable[pa.RecordBatch], reading: Reading) -> Table:
    kept, rows, size = [], 0, 0
    for batch in batches:
        rows += batch.num_rows
        reading.check_size(rows, batch.num_columns, cell_bytes=4)
        batch.validate(full=True)
        size += sum(map(_expanded_size, batch.columns))
        check_expanded(size, reading.limits)
        kept.append(batch)
    return assemble(*arrow_cells(pa.Table.from_batches(kept, schema), reading), reading, typed=True)


def arrow_cells(table: pa.Table, reading: Reading) -> tuple[list[str], list[Cells]]:
    """The names and the columns, as `assemble` takes them."""
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    reading.index = [name for name in index if isinstance(name, str)]
    named = list(_flatten(zip(table.column_names, table.columns, strict=True), reading))
    return [name for name, _ in named], [_to_cells(column) for _, column in named]


def _flatten(columns: Iterable[Named], reading: Reading) -> Iterator[Named]:
    """Each field of a struct is a column of its own, such as `stats.spend`."""
    for name, column in columns:
        if pa.types.is_struct(column.type) and name not in reading.named_as_text:
            names = [f"{name}.{field.name}" for field in column.type]
            yield from _flatten(zip(names, column.flatten(), strict=True), reading)
        else:
            yield name, column


def _expanded_size(array: pa.Array) -> int:
    kind = array.type
    if pa.types.is_dictionary(kind) and _is_text(kind.value_type):
        lengths = pc.binary_length(array.dictionary.cast(pa.large_binary()))
        return 16 * len(array) + int(pc.sum(lengths.take(array.indices)).as_py() or 0)
    if pa.types.is_string_view(kind) or pa.types.is_binary_view(kind):
        return 16 * len(array) + int(
            pl.Series(array).cast(pl.Binary).bin.size().cast(pl.Int64).sum()
        )
    if re.match("run_end|(large_)?list_view|(dense|sparse)_union|dictionary.*<.*<", str(kind)):
        return len(array) * int(array.get_total_buffer_size())  # Each row may show all of it.
    if pa.types.is_struct(kind):
        return sum(map(_expanded_size, array.flatten()))
    if pa.types.is_nested(kind) and hasattr(array, "values"):
        return 8 * len(array) + _expanded_size(array.values)
    return max(int(array.get_total_buffer_size()), 4 * len(array))


def _is_text(kind: pa.DataType) -> bool:
    return "string" in str(kind) or "binary" in str(kind)


def _to_cells(column: pa.ChunkedArray) -> Cells:
    """Numbers, vectors, truth values, dates and text pass. Anything else is turned into text."""
    if _VECTORS.fullmatch(str(column.type)):
        lengths = pc.unique(pc.list_value_length(column)).drop_null().to_pylist()
        if len(lengths) == 1 and lengths[0]:
            vectors = np.asarray(pc.list_flatten(column)).reshape(-1, lengths[0])
            return with_gaps(vectors, np.asarray(column.is_valid()))
    column = _for_polars(column)
    if pa.types.is_duration(column.type):
        return pl.Series(column).dt.total_seconds(fractional=True)
    if not _PASSES.match(str(column.type)):
        return pl.Series(list(map(_as_text, column.to_pylist())), dtype=pl.String)
    cells = pl.Series(column)
    if cells.dtype.is_temporal():
        cells.min(), cells.max()  # A date outside the calendar fails here, not in the worker.
    return cells


def _for_polars(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The same values, in a type that polars takes."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        kind = _PLAIN_TYPES.get(kind.value_type, kind.value_type)
        chunks = [chunk.dictionary.cast(kind).take(chunk.indices) for chunk in column.chunks]
        column = pa.chunked_array(chunks, kind)
    if pa.types.is_timestamp(kind) and re.match("[-+]", kind.tz or ""):
        return column.cast(pa.timestamp(kind.unit, "UTC"))  # polars has no zone such as +05:30.
    return column.cast(_PLAIN_TYPES[kind]) if kind in _PLAIN_TYPES else column


def _as_text(value: object) -> str | None:
    if isinstance(value, list | dict):
        return json.dumps(value, default=str, ensure_ascii=False)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return None if value is None else str(value)
