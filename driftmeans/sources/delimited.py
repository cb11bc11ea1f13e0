"""Delimited text in chunks that end between two rows. A gzipped file is one chunk."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from driftmeans.errors import TooLarge, UnreadableFile
from driftmeans.limits import MIB
from driftmeans.sources.batches import Batch
from driftmeans.sources.chunks import BATCHES_IN_A_CHUNK, Chunk
from driftmeans.sources.files import File
from driftmeans.tables.readers.content import Content
from driftmeans.tables.readers.context import Reading, damaged
from driftmeans.tables.readers.decoding import decode
from driftmeans.tables.readers.delimited import find_top, split_rows
from driftmeans.tables.readers.fields import Top
from driftmeans.tables.readers.quoting import LONGEST_LINE
from driftmeans.tables.readers.sheet import Body, filled_rows, without_footer

GZIP = b"\x1f\x8b"
# Parsed text takes several times its size.
_EXPANSION = 4
_GZIP_RATIO = 4
TOP_BYTES = MIB // 4


def split(file: File, stream: Any, reading: Reading, batch_bytes: int) -> Iterator[Chunk]:
    text = _Text(stream, reading, batch_bytes)
    start = stop = first_line = lines = 0
    for count, (block, is_last) in enumerate(text.blocks(range(stream.size())), 1):
        stop, lines = stop + len(block), lines + max(block.count(b"\n"), 1)
        if is_last or (count % BATCHES_IN_A_CHUNK == 0 and not text.is_gzipped):
            yield Chunk(file, "csv", range(start, stop), first_line, lines, stop - start)
            start, first_line, lines = stop, first_line + lines, 0


def estimate(file: File, stream: Any, reading: Reading, batch_bytes: int) -> Chunk:
    """The whole file as one chunk, whose rows are guessed from its start."""
    text = _Text(stream, reading, batch_bytes)
    size = stream.size() * (_GZIP_RATIO if text.is_gzipped else 1)
    return Chunk(file, "csv", range(stream.size()), 0, int(size / text.line_bytes) + 1, size)


def read(
    chunk: Chunk,
    stream: Any,
    reading: Reading,
    batch_bytes: int,
    wanted: Sequence[str] | None,
    *,
    as_trained: bool = False,
) -> Iterator[Batch]:
    """`as_trained` is for a single pass, in which the training layout may settle the header."""
    text = _Text(stream, reading, batch_bytes, as_trained=as_trained)
    top, start, line = text.top, chunk.span.start, chunk.first_row
    for block, is_last in text.blocks(chunk.span):
        found = replace(text.reading, shown_marks=set(), notices=list(text.reading.notices))
        own_top = replace(top, skipped=0, offset=0) if start else top
        body = split_rows(decode(Content(block), found), own_top, found)
        body = Body(body.columns[: top.width], body.lines + line)
        body = filled_rows(top.header, body, found) if len(body.lines) else body
        if is_last and len(body.lines):
            # Which rows count must not depend on what a pass knows about the columns.
            untrained = replace(found, training_layout=None, notices=[])
            body, table = without_footer(top.header, body, untrained)
            found.notices += [n for n in table.notices if n.code in ("footer-rows", "total-rows")]
        if len(body.lines):
            yield Batch("csv", top.header, body.columns, found, max(line - top.skipped, 0))
        start, line = start + len(block), line + block.count(b"\n")


class _Text:
    """A file's dialect and header, and its bytes in blocks of whole rows."""

    def __init__(
        self, stream: Any, reading: Reading, batch_bytes: int, *, as_trained: bool = False
    ) -> None:
        self._stream, self._block_bytes = stream, max(batch_bytes // _EXPANSION, TOP_BYTES)
        self.is_gzipped = stream.read_at(2, 0) == GZIP
        with damaged("text"):
            start = self._open(range(stream.size())).read(TOP_BYTES)
        # In UTF-16 a line ends in two bytes, so that it cannot be cut after a line feed.
        self._can_cut = b"\0" not in start
        if self._can_cut and len(start) == TOP_BYTES and b"\n" in start:
            start = start[: start.rindex(b"\n") + 1]
        elif len(start) == TOP_BYTES:
            with damaged("text"):
                start = self._open(range(stream.size())).read(LONGEST_LINE)
        self.line_bytes = max(len(start), 1) / max(start.count(b"\n"), 1)
        layout = reading.training_layout if as_trained else None
        found = replace(reading, training_layout=layout, notices=[])
        self.top: Top = find_top(decode(Content(start), found), found)
        # The rest of the file is in the encoding that its start has shown.
        options = reading.options.model_copy(update={"encoding": found.encoding})
        self.reading = replace(found, options=options, training_layout=reading.training_layout)
        separator = re.escape(self.top.dialect.separator.encode())
        plain = rb"[^%b\n]*+" % separator
        cell = rb'(?: *+"(?:[^"]++|"")*+"%b|(?! *")%b)' % (plain, plain)
        self._rows = re.compile(rb"(?:(?:%b%b)*+%b\n)*+" % (cell, separator, cell))

    def blocks(self, span: range) -> Iterator[tuple[bytes, bool]]:
        """Each with whether it is the file's last."""
        with damaged("text"):
            stream, pending = self._open(span), b""
            ahead = stream.read(self._block_bytes)
        while ahead:
            with damaged("text"):
                pending, ahead = pending + ahead, stream.read(self._block_bytes)
            if not ahead:
                yield pending, self.is_gzipped or span.stop == self._stream.size()
            elif len(ahead) == self._block_bytes and (end := self._end_of_rows(pending)):
                yield pending[:end], False
                pending = pending[end:]
            elif len(pending) > 2 * self._block_bytes + LONGEST_LINE:
                raise self._cannot_cut()

    def _open(self, span: range) -> Any:
        if self.is_gzipped:
            return pa.CompressedInputStream(self._stream.get_stream(0, self._stream.size()), "gzip")
        return self._stream.get_stream(span.start, len(span))

    def _end_of_rows(self, text: bytes) -> int:
        """Where the last whole row ends. A line feed within quotes ends none."""
        if not self._can_cut:
            return 0
        whole_rows = self._rows.match(text) if b'"' in text else None
        return whole_rows.end() if whole_rows else text.rfind(b"\n") + 1

    def _cannot_cut(self) -> Exception:
        if not self._can_cut:
            return TooLarge("A file in UTF-16 cannot be read in parts. Save it as UTF-8.")
        return UnreadableFile(
            f"A row is longer than {LONGEST_LINE:,} bytes. Look for a quote that is never closed, "
            "or for lines that end without a line feed."
        )
