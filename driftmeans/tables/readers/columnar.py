"""Parquet and Arrow files, whose expanded size is checked before and while they are read."""

import json
import re
from collections.abc import Iterable

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from driftmeans.tables.readers.assembly import Cells, assemble_typed
from driftmeans.tables.readers.context import Reading, check_expanded, damaged
from driftmeans.tables.readers.text import Content
from driftmeans.tables.table import Table

_BATCH_CELLS = 2**21
_PASSES = re.compile(r"u?int\d|float|double|bool|decimal128|(large_)?string|date|time")
_VECTORS = re.compile(r"\w*list<\w+: (u?int(8|16|32|64)|halffloat|float|double)( not null)?>.*")
# Arrow puts the expanded length of a compressed buffer before its LZ4 or Zstandard frame.
_FRAME = re.compile(rb"\x04\x22\x4d\x18|\x28\xb5\x2f\xfd")


def read_parquet(content: Content, reading: Reading) -> Table:
    with damaged("Parquet"):
        metadata = pq.read_metadata(pa.BufferReader(content))
        reading.check_shape(metadata.num_rows, metadata.num_columns, cell_bytes=4)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        chunks = [group.column(place) for group in groups for place in range(group.num_columns)]
        check_expanded(
            sum(max(4 * chunk.num_values, chunk.total_uncompressed_size) for chunk in chunks),
            reading.limits,
        )
        # Repeated text stays a dictionary until its full size is known.
        text = {chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"}
        file = pq.ParquetFile(pa.BufferReader(content), metadata=metadata, read_dictionary=text)
        batches = file.iter_batches(_BATCH_CELLS // metadata.num_columns + 1)
        return _read_batches(file.schema_arrow, batches, reading)


def read_arrow(content: Content, reading: Reading) -> Table:
    lengths = (content[frame.start() - 8 : frame.start()] for frame in _FRAME.finditer(content))
    sizes = (int.from_bytes(length, "little") for length in lengths)
    check_expanded(sum(size for size in sizes if size < 2**44), reading.limits)
    with damaged("Arrow"):
        if content[:6] == b"ARROW1":
            reader = pa.ipc.open_file(pa.BufferReader(content))
            batches = map(reader.get_batch, range(reader.num_record_batches))
        else:
            reader = batches = pa.ipc.open_stream(pa.BufferReader(content))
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
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    reading.index = [name for name in index if isinstance(name, str)]
    columns = list(map(_to_cells, pa.Table.from_batches(kept, schema).columns))
    return assemble_typed(schema.names, columns, reading)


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
    kind = column.type
    if _VECTORS.fullmatch(str(kind)) and not column.null_count:
        lengths = pc.unique(pc.list_value_length(column)).to_pylist()
        if len(lengths) == 1 and lengths[0]:
            return np.asarray(pc.list_flatten(column)).reshape(len(column), -1)
    if pa.types.is_dictionary(kind):
        kind = pa.large_string() if pa.types.is_string_view(kind.value_type) else kind.value_type
        chunks = [chunk.dictionary.cast(kind).take(chunk.indices) for chunk in column.chunks]
        column = pa.chunked_array(chunks, kind)
    if pa.types.is_float16(kind) or pa.types.is_null(kind):
        column = column.cast(pa.float32())
    if pa.types.is_string_view(kind):
        column = column.cast(pa.large_string())  # polars is stricter about views than Arrow is.
    if not _PASSES.match(str(column.type)):
        return pl.Series(list(map(_as_text, column.to_pylist())), dtype=pl.String)
    cells = pl.Series(column)
    if cells.dtype.is_temporal():
        cells.min(), cells.max()  # A date outside the calendar fails here, not in the worker.
    return cells


def _as_text(value: object) -> str | None:
    if isinstance(value, list | dict):
        return json.dumps(value, default=str, ensure_ascii=False)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return None if value is None else str(value)
