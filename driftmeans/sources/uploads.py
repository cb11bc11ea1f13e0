"""A large upload of new rows for a model, read a batch at a time as a source's files are."""

import os
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from driftmeans.limits import MIB, Limits
from driftmeans.options import ReaderOptions
from driftmeans.sources import delimited, npy, parquet
from driftmeans.sources.batches import Batch
from driftmeans.tables.readers import Upload, read_table
from driftmeans.tables.readers.context import Reading, damaged
from driftmeans.tables.schema import Layout
from driftmeans.tables.table import Table

# Up to this size, without compression, an upload is read whole.
WHOLE_BYTES = 8 * MIB
_BATCH_BYTES = 16 * MIB
# A chunk only passes its file on, and an upload is no listed file.
_NO_FILE: Any = None


def read_in_batches(
    upload: Upload, options: ReaderOptions, limits: Limits, layout: Layout
) -> Iterator[Table]:
    """The rows of large Parquet, npy or delimited text in several tables, and others in one."""
    reading = Reading(options, limits, layout, upload.charset)
    rows = 0
    for batch in _batches(upload, reading):
        table = batch.table()
        rows += table.rows
        reading.check_size(rows, len(table.names))
        yield table
    if not rows:
        yield read_table(upload, options, limits, training_layout=layout)


def _batches(upload: Upload, reading: Reading) -> Iterator[Batch]:
    """None at all if the upload is small, or of a kind that cannot be cut."""
    content, start = upload.content, upload.content.data[: delimited.TOP_BYTES]
    if upload.format != "parquet" and len(content.data) <= WHOLE_BYTES:
        return
    # Pages of a memory map would stay in memory once they had been read.
    file = content.file
    with pa.OSFile(os.dup(file.fileno())) if file else pa.BufferReader(content.data) as stream:
        if upload.format == "text" and b"\n" in start and b"\0" not in start:
            whole = delimited.estimate(_NO_FILE, stream, reading, _BATCH_BYTES)
            yield from delimited.read(whole, stream, reading, _BATCH_BYTES, None, as_trained=True)
        elif upload.format == "npy" or (upload.format == "parquet" and _is_large(stream)):
            module = npy if upload.format == "npy" else parquet
            for chunk in module.split(_NO_FILE, stream, reading, _BATCH_BYTES):
                yield from module.read(chunk, stream, reading, _BATCH_BYTES, None)


def _is_large(stream: Any) -> bool:
    with damaged("Parquet"):
        metadata = pq.read_metadata(stream)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    stored = sum(group.total_byte_size for group in groups)
    return bool(max(stored, 8 * metadata.num_rows * metadata.num_columns) > WHOLE_BYTES)
