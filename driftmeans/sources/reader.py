"""Reads the chunks of any format, and gives every batch the columns of the source's first."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from driftmeans.errors import InvalidData, UnreadableFile
from driftmeans.limits import Limits
from driftmeans.options import ReaderOptions
from driftmeans.sources import delimited, npy, parquet
from driftmeans.sources.batches import Batch, Format
from driftmeans.sources.chunks import Chunk
from driftmeans.sources.files import File
from driftmeans.tables.names import listed
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.readers.formats import START_BYTES, detect_format
from driftmeans.tables.schema import Layout

_MODULES: dict[Format, Any] = {"parquet": parquet, "csv": delimited, "npy": npy}
_ENDINGS: dict[str, Format] = {"parquet": "parquet", "pq": "parquet", "npy": "npy"}


@dataclass(frozen=True)
class Columns:
    """What a source's first rows have, and so all others must."""

    url: str
    names: list[str] | None
    kinds: list[str | None]  # None where the rows do not tell.

    @classmethod
    def of(cls, batch: Batch, url: str) -> "Columns":
        names = batch.header and [name.strip() for name in batch.header]
        return cls(url, names, [_kind(cells, batch.format) for cells in batch.columns])


@dataclass(frozen=True)
class Reader:
    """It is sent to whichever machine reads a chunk."""

    options: ReaderOptions
    limits: Limits
    batch_bytes: int
    columns: Columns | None = None
    layout: Layout | None = None  # Once it is settled which columns hold numbers.
    wanted: Sequence[str] | None = None  # Other columns of Parquet are not read.

    def split(self, file: File, *, quickly: bool = False) -> list[Chunk]:
        """The file's chunks. `quickly` does not read through text, and only guesses its rows."""
        file = replace(file, version=file.current_version())
        with file.open() as stream:
            format = _format(file, stream)
            if quickly and format == "csv":
                return [delimited.estimate(file, stream, self._reading(), self.batch_bytes)]
            return list(_MODULES[format].split(file, stream, self._reading(), self.batch_bytes))

    @contextmanager
    def open(self, chunk: Chunk) -> Iterator[Iterator[Batch]]:
        """The chunk's batches. An error within the block names the file."""
        with chunk.file.open() as stream:
            read: Callable[..., Iterator[Batch]] = _MODULES[chunk.format].read
            batches = read(chunk, stream, self._reading(), self.batch_bytes, self.wanted)
            yield map(self._in_order, batches)

    def _reading(self) -> Reading:
        return Reading(self.options, self.limits, self.layout)

    def _in_order(self, batch: Batch) -> Batch:
        if self.columns is None or (self.wanted and batch.format == "parquet"):
            return batch
        first, own = self.columns, Columns.of(batch, "")
        order = range(len(own.kinds)) if own.names == first.names else _order(own, first)
        if len(own.kinds) != len(first.kinds):
            raise InvalidData(
                f"It has {len(own.kinds):,} columns, but {first.url} has {len(first.kinds):,}."
            )
        for place, (at, expected) in enumerate(zip(order, first.kinds, strict=True)):
            if expected and own.kinds[at] not in (None, expected):
                which = f"Column {first.names[place]!r}" if first.names else "Each row"
                raise InvalidData(
                    f"{which} holds {own.kinds[at]}, but in {first.url} it holds {expected}."
                )
        return replace(batch, header=first.names, columns=[batch.columns[at] for at in order])


def _format(file: File, stream: Any) -> Format:
    """By the content, unless the name promises a format: a damaged file must not pass for text."""
    if promised := _ENDINGS.get(file.listed.url.lower().rpartition(".")[2]):
        return promised
    start = stream.read_at(START_BYTES, 0)
    found = "text" if start.startswith(delimited.GZIP) else detect_format(start)
    if found == "parquet" or found == "npy":
        return found
    if found != "text":
        raise UnreadableFile(
            "A source is read as Parquet, CSV or npy, and this file is none of them. Leave it out "
            "with a glob, such as *.parquet."
        )
    return "csv"


def _kind(cells: pl.Series, format: Format) -> str | None:
    if isinstance(cells.dtype, pl.Array):
        return f"{cells.dtype.size:,} numbers"
    if format == "csv" or not cells.count():
        return None
    return "numbers" if cells.dtype.is_numeric() or cells.dtype == pl.Boolean else "text or dates"


def _order(own: Columns, first: Columns) -> list[int]:
    """Where each of the first file's columns stands in another."""
    if own.names is None or first.names is None:
        has, lacks = ("no names", "them") if own.names is None else ("names", "none")
        raise InvalidData(f"It has {has} for its columns, but {first.url} has {lacks}.")
    places = {name: place for place, name in enumerate(own.names)}
    lacking, extra = set(first.names) - set(places), set(places) - set(first.names)
    if lacking or extra or len(places) < len(own.names):
        differences = [
            f" It {verb} {listed(map(repr, sorted(names)))}."
            for verb, names in (("lacks", lacking), ("adds", extra))
            if names
        ]
        raise InvalidData(f"It has other columns than {first.url}.{''.join(differences)}")
    return [places[name] for name in first.names]
