"""NumPy's .npy files in chunks of rows."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from driftmeans.errors import UnreadableFile
from driftmeans.sources.batches import Batch
from driftmeans.sources.chunks import BATCHES_IN_A_CHUNK, Chunk, batch_rows
from driftmeans.sources.files import File
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.readers.npy import HEADER_BYTES, read_header


def split(file: File, stream: Any, reading: Reading, batch_bytes: int) -> Iterator[Chunk]:
    header = read_header(stream.read_at(HEADER_BYTES, 0), reading)
    row_bytes = header.columns * header.dtype.itemsize
    if header.offset + header.rows * row_bytes > stream.size():
        raise UnreadableFile("The .npy file is cut short.")
    step = BATCHES_IN_A_CHUNK * batch_rows(batch_bytes, row_bytes)
    for start in range(0, header.rows if header.columns else 0, step):
        span = range(header.rows)[start : start + step]
        yield Chunk(file, "npy", span, start, len(span), len(span) * row_bytes)


def read(
    chunk: Chunk, stream: Any, reading: Reading, batch_bytes: int, wanted: Sequence[str] | None
) -> Iterator[Batch]:
    header = read_header(stream.read_at(HEADER_BYTES, 0), reading)
    dtype, width = header.dtype, header.columns

    def values(first: int, count: int) -> np.ndarray[Any, Any]:
        start = header.offset + first * dtype.itemsize
        return np.frombuffer(stream.read_at(count * dtype.itemsize, start), dtype)

    # polars takes neither big-endian numbers nor those of more than eight bytes.
    plain = np.float64 if dtype.itemsize > 8 else dtype.newbyteorder("=")
    step = batch_rows(batch_bytes, width * max(dtype.itemsize, 4))
    for start in chunk.span[::step]:
        rows = min(step, chunk.span.stop - start)
        if header.by_column:
            matrix = np.column_stack([values(j * header.rows + start, rows) for j in range(width)])
        else:
            matrix = values(start * width, rows * width).reshape(rows, width)
        yield Batch("npy", None, [pl.Series(matrix.astype(plain, copy=False))], reading, start)
