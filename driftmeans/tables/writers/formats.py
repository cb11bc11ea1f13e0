"""Frames and arrays as the bytes of CSV, Parquet and .npy, a chunk at a time."""

import io
from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from driftmeans.limits import MIB

MEDIA_TYPES = {
    "json": "application/json",
    "csv": "text/csv; charset=utf-8",
    "npy": "application/octet-stream",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
}

# Each row group adds to the footer, which the writer holds until the end.
_ROW_GROUP_BYTES = 8 * MIB
_FORMULA = r"^(\s*[-=+@＝＋－＠]|[\t\r])"
_NUMBER = r"^\s*[-+]?([0-9][0-9.,]*|[.,][0-9]+)([eE][-+]?[0-9]+)?\s*$"


class Sink(io.RawIOBase):
    """A file for a library to write to, whose content is taken away as it grows."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, piece: Any) -> int:
        self._pieces.append(bytes(piece))
        return len(self._pieces[-1])

    def take(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


def write_npy(rows: int, parts: Iterable[NDArray[Any]]) -> Iterator[bytes]:
    """One array out of `parts`, which have `rows` rows between them."""
    for place, part in enumerate(parts):
        if place == 0:
            header = {"descr": part.dtype.str, "fortran_order": False}
            sink = Sink()
            npy_format.write_array_header_1_0(sink, header | {"shape": (rows, *part.shape[1:])})
            yield sink.take()
        yield part.tobytes()


def write_csv(frames: Iterable[pl.DataFrame], header: list[str] | None = None) -> Iterator[bytes]:
    for place, frame in enumerate(frames):
        if place == 0:
            names = pl.Series([name or None for name in header or frame.columns], dtype=pl.String)
            yield _csv_rows(pl.DataFrame([tuple(_escape_formulas(names))], orient="row"))
        yield _csv_rows(pl.DataFrame([_escape_formulas(cells) for cells in frame]))


def _csv_rows(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_csv(buffer, include_header=False)
    return buffer.getvalue()


def _escape_formulas(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if cells.dtype != pl.String or not (risky := cells.str.contains(_FORMULA)).any():
        return cells
    risky = (risky & ~cells.str.contains(_NUMBER)).fill_null(False)
    return ("'" + cells).zip_with(risky, cells).alias(cells.name)


def write_parquet(frames: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    sink, parts = Sink(), map(pl.DataFrame.to_arrow, _row_groups(frames))
    part = next(parts)
    # Trying a dictionary on measurements, which seldom repeat, takes most of the time.
    repeating = [field.name for field in part.schema if str(field.type) not in ("float", "double")]
    # Arrow's own allocator keeps tens of megabytes for each thread that has written.
    pool = pa.system_memory_pool()
    with pq.ParquetWriter(sink, part.schema, use_dictionary=repeating, memory_pool=pool) as writer:
        while part is not None:
            writer.write_table(part)
            # A reader that pauses must not keep the rows in memory beside their bytes.
            del part
            yield sink.take()
            part = next(parts, None)
    yield sink.take()


def _row_groups(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    held: list[pl.DataFrame] = []
    size = 0.0

    def release() -> pl.DataFrame:
        group = pl.concat(held)
        held.clear()
        return group

    for frame in frames:
        held.append(frame)
        size += frame.estimated_size()
        if size >= _ROW_GROUP_BYTES:
            size = 0
            yield release()
    if held:
        yield release()
