"""Labels, centroids and the labelled table, as streams of bytes.

A row with no label has the label -1 and the distance NaN. Each writer raises what it has to at
the call, before the first chunk.
"""

import io
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, Literal

import numpy as np
import orjson
import polars as pl
import pyarrow.parquet as pq
from numpy.lib import format as npy_format
from numpy.typing import ArrayLike, NDArray

from driftmeans.tables.names import free_name
from driftmeans.tables.table import Table
from driftmeans.tables.writers.workbook import check_fits_a_sheet, write_workbook

Labels = NDArray[np.integer[Any]]
Distances = NDArray[np.floating[Any]]

MEDIA_TYPES = {
    "json": "application/json",
    "csv": "text/csv; charset=utf-8",
    "npy": "application/octet-stream",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
}

_CHUNK_CELLS = 2**18
_CHUNK_BYTES = 2**22
_FORMULA = r"^(\s*[-=+@＝＋－＠]|[\t\r])"
_NUMBER = r"^\s*[-+]?([0-9][0-9.,]*|[.,][0-9]+)([eE][-+]?[0-9]+)?\s*$"


def write_labels(
    labels: Labels,
    distances: Distances,
    ids: pl.Series | None,
    *,
    format: Literal["json", "csv", "npy"],
    outliers: NDArray[np.bool_] | None = None,
) -> Iterator[bytes]:
    if format == "npy":
        return _npy(labels)
    if format == "json":
        pieces = _labels_json(labels, distances, outliers, ids)
        return iter([b"".join(pieces)]) if len(labels) <= _CHUNK_CELLS else pieces
    columns = _result_columns(labels, distances, taken=[])
    if outliers is not None:
        columns.append(pl.Series("outlier", outliers))
    if ids is not None:
        columns.insert(0, ids.alias(free_name(ids.name, [cells.name for cells in columns])))
    return _csv([cells.name for cells in columns], iter([pl.DataFrame(columns)]))


def write_centroids(
    features: Sequence[str],
    clusters: Sequence[int],
    centroids: ArrayLike,
    *,
    format: Literal["csv", "npy"],
) -> Iterator[bytes]:
    points = np.asarray(centroids, np.float64)
    if format == "npy":
        return _npy(points)
    frame = pl.from_numpy(points, orient="row").insert_column(0, pl.Series("cluster", clusters))
    return _csv([free_name("cluster", features), *features], iter([frame]))


def write_table(
    table: Table, labels: Labels, distances: Distances, *, format: Literal["csv", "xlsx", "parquet"]
) -> Iterator[bytes]:
    results = _result_columns(labels, distances, taken=table.names)
    unnamed = set(table.layout.unnamed)
    header = ["" if name in unnamed else name for name in table.names] + [c.name for c in results]
    frames = _frames(table, results)
    if format == "csv":
        return _csv(header, frames)
    if format == "parquet":
        # Parquet allows one blank name, and a blank first one marks a saved index.
        return _parquet(frame.rename({table.names[0]: header[0]}) for frame in frames)
    check_fits_a_sheet(table, len(header))
    return write_workbook(header, frames)


def _result_columns(labels: Labels, distances: Distances, *, taken: list[str]) -> list[pl.Series]:
    clusters = pl.Series(free_name("cluster", taken), labels)
    return [
        clusters.scatter(np.flatnonzero(labels < 0), None),
        pl.Series(free_name("distance", taken), distances, nan_to_null=True),
    ]


def _frames(table: Table, results: list[pl.Series]) -> Iterator[pl.DataFrame]:
    """The labelled table in slices, so that a large one is never copied whole."""
    step = max(_CHUNK_CELLS // len(table.names), 4096)
    for start in range(0, table.rows, step):
        rows = slice(start, start + step)
        yield pl.DataFrame(
            [table.cells(name, rows) for name in table.names] + [c[rows] for c in results]
        )


def _labels_json(
    labels: Labels, distances: Distances, outliers: NDArray[np.bool_] | None, ids: pl.Series | None
) -> Iterator[bytes]:
    yield b'{"labels":['
    for items in _json_items(labels):
        yield items.replace(b"-1", b"null")
    yield b'],"distances":['
    yield from _json_items(distances)
    if outliers is not None:
        yield b'],"outliers":['
        yield from _json_items(outliers)
    if ids is None:
        yield b'],"ids":null}'
    else:
        yield b'],"ids":['
        yield from _json_items(ids)
        yield b"]}"


def _json_items(values: NDArray[Any] | pl.Series) -> Iterator[bytes]:
    for start in range(0, len(values), _CHUNK_CELLS):
        part = values[start : start + _CHUNK_CELLS]
        items = part.to_list() if isinstance(part, pl.Series) else np.ascontiguousarray(part)
        text = orjson.dumps(items, default=str, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
        yield b"," + text if start else text


def _npy(array: NDArray[Any]) -> Iterator[bytes]:
    array = np.ascontiguousarray(array)
    header = io.BytesIO()
    npy_format.write_array_header_1_0(header, npy_format.header_data_from_array_1_0(array))
    yield header.getvalue()
    data = array.reshape(-1).view(np.uint8)
    for start in range(0, len(data), _CHUNK_BYTES):
        yield data[start : start + _CHUNK_BYTES].tobytes()


def _csv(header: list[str], frames: Iterator[pl.DataFrame]) -> Iterator[bytes]:
    names = pl.Series([name or None for name in header], dtype=pl.String)
    yield _csv_rows(pl.DataFrame([tuple(_defuse(names))], orient="row"))
    for frame in frames:
        for part in frame.iter_slices(_CHUNK_CELLS):
            yield _csv_rows(pl.DataFrame([_defuse(cells) for cells in part]))


def _csv_rows(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_csv(buffer, include_header=False)
    return buffer.getvalue()


def _defuse(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if cells.dtype != pl.String or not (risky := cells.str.contains(_FORMULA)).any():
        return cells
    risky = (risky & ~cells.str.contains(_NUMBER)).fill_null(False)
    return ("'" + cells).zip_with(risky, cells).alias(cells.name)


def _parquet(frames: Iterator[pl.DataFrame]) -> Iterator[bytes]:
    buffer = io.BytesIO()
    first = next(frames).to_arrow()
    with pq.ParquetWriter(buffer, first.schema) as writer:
        for part in chain([first], (frame.to_arrow() for frame in frames)):
            writer.write_table(part)
            yield _drain(buffer)
    yield _drain(buffer)


def _drain(buffer: io.BytesIO) -> bytes:
    content = buffer.getvalue()
    buffer.seek(0)
    buffer.truncate()
    return content
