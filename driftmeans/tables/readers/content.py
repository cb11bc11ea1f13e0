"""An upload's bytes, unzipped. A large one is mapped from its file and never copied."""

import gzip
import io
import mmap
import os
import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from driftmeans.limits import Limits
from driftmeans.tables.readers.context import check_expanded, damaged

Source = bytes | IO[bytes] | Path
Buffer = bytes | mmap.mmap

_GZIP_STEP = 2**24
_PIECE_BYTES = 2**18  # Several passes over a piece find it in the cache.


@dataclass(frozen=True)
class Content:
    data: Buffer
    file: IO[bytes] | None = None  # Holds the same bytes, for readers that take no memory map.

    def __contains__(self, part: bytes) -> bool:
        return self.data.find(part, 0) >= 0

    def open(self) -> IO[bytes]:
        """A stream at the start. There is one offset, so use one stream at a time."""
        stream = self.file or io.BytesIO(self.data)
        stream.seek(0)
        return stream

    def pieces(self, start: int = 0, *, overlap: int = 0) -> Iterator[NDArray[np.uint8]]:
        """The bytes from `start` on. Each piece runs `overlap` bytes into the next."""
        data = np.frombuffer(self.data, np.uint8)
        places = range(start, len(data), _PIECE_BYTES)
        return (data[place : place + _PIECE_BYTES + overlap] for place in places)


def load(source: Source, limits: Limits) -> Content:
    content = _as_content(source)
    return _gunzip(content, limits) if content.data[:2] == b"\x1f\x8b" else content


def _as_content(source: Source) -> Content:
    if isinstance(source, bytes):
        return Content(source)
    if isinstance(source, io.BytesIO):
        return Content(source.getvalue())
    if isinstance(source, Path):
        with source.open("rb") as file:
            return _map(file)
    return _map(source)


def _map(file: IO[bytes]) -> Content:
    """The content has its own unbuffered handle, which closes when the content is dropped."""
    if not file.seek(0, os.SEEK_END):
        return Content(b"")
    file.flush()
    handle = io.FileIO(os.dup(file.fileno()))
    content = Content(mmap.mmap(handle.fileno(), 0, access=mmap.ACCESS_READ), handle)
    weakref.finalize(content, handle.close)
    return content


def _gunzip(content: Content, limits: Limits) -> Content:
    """Large content goes to disk, so that a bomb costs no memory on its way to the limit."""
    packed = content.open()
    with damaged("gzip"), gzip.GzipFile(fileobj=packed, mode="rb") as stream:
        piece = stream.read(_GZIP_STEP)
        check_expanded(len(piece), limits)
        if len(piece) < _GZIP_STEP:
            return Content(piece)
        with tempfile.TemporaryFile() as file:
            while piece:
                size = _expected_size(file.tell() + len(piece), packed.tell(), len(content.data))
                check_expanded(size, limits)
                file.write(piece)
                piece = stream.read(_GZIP_STEP)
            return _map(file)


def _expected_size(unzipped: int, read: int, size: int) -> int:
    """The size so far, or the final size of a file that expands as only a bomb does."""
    is_bomb = unzipped > 8 * _GZIP_STEP and unzipped > 100 * read
    return unzipped * size // read if is_bomb else unzipped
