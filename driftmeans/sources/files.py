"""One file of a source: opening it safely, and noticing when it has changed."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any

import pyarrow as pa
from pydantic import BaseModel

from driftmeans.errors import InvalidData, SourceChanged, TooLarge, UnreadableFile
from driftmeans.options import ReaderOptions
from driftmeans.sources.prefixes import Location

_FOLDER = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
# A pipe that has taken a file's place must not make its reader wait.
_FILE = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


class ListedFile(BaseModel):
    url: str  # As the caller would name it.
    path: str  # With no link in it.
    size: int
    modified: int  # In nanoseconds on disk, and in seconds in S3.

    @property
    def target(self) -> Location:
        return Location.of(self.path, in_s3=self.url.startswith("s3://"))


class Listing(BaseModel):
    """What a job or a dataset stores in place of a table: its files, as they were then."""

    files: list[ListedFile]
    reading: ReaderOptions

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)


@dataclass(frozen=True)
class File:
    """All that any machine needs to read a listed file."""

    listed: ListedFile
    connection: str | None = field(repr=False)
    # Tells apart contents of one size and time. It is known once the job has opened the file.
    version: str | None = None

    @contextmanager
    def open(self) -> Iterator[Any]:
        """A pyarrow file. Every error within the block names it.

        It is checked again afterwards, since a change may have spoiled the rows or the parsing."""
        stream, _ = self._open_unchanged()
        try:
            with stream:
                yield stream
        except Exception as error:
            self.current_version()
            if isinstance(error, UnreadableFile | InvalidData | TooLarge):
                raise type(error)(f"In {self.listed.url}: {error}") from None
            if isinstance(error, OSError):
                raise cannot_read(self.listed.url, error) from None
            raise
        self.current_version()

    def current_version(self) -> str:
        stream, version = self._open_unchanged()
        stream.close()
        return version

    def _open_unchanged(self) -> tuple[Any, str]:
        listed = self.listed
        try:
            stream, modified, version = self._open_in_s3() if self.connection else self._open_here()
        except (FileNotFoundError, NotADirectoryError):
            raise self._changed("is gone, or this machine does not see it") from None
        except OSError as error:
            raise cannot_read(listed.url, error) from None
        is_same = (stream.size(), modified) == (listed.size, listed.modified)
        if not is_same or self.version not in (None, version):
            stream.close()
            raise self._changed("has changed")
        return stream, version

    def _open_in_s3(self) -> tuple[Any, int, str]:
        stream = bucket(self.connection).open_input_file(self.listed.path)
        metadata = stream.metadata()
        modified = datetime.fromisoformat(metadata["Last-Modified"].decode())
        return stream, int(modified.timestamp()), metadata.get("ETag", b"").decode()

    def _open_here(self) -> tuple[Any, int, str]:
        """Step by step, so that a link that was put in the path since its listing leads nowhere."""
        *folders, name = self.listed.target.steps
        descriptor = os.open("/", _FOLDER)
        for step, flags in [*((folder, _FOLDER) for folder in folders), (name, _FILE)]:
            parent = descriptor
            try:
                descriptor = os.open(step, flags, dir_fd=parent)
            finally:
                os.close(parent)
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            os.close(descriptor)
            raise FileNotFoundError
        return pa.OSFile(descriptor), status.st_mtime_ns, str(status.st_ctime_ns)

    def _changed(self, how: str) -> SourceChanged:
        return SourceChanged(
            f"{self.listed.url} {how} since the source was listed. Submit the source again once "
            "its files are complete."
        )


@cache
def bucket(connection: str) -> Any:
    # Imported late, since it loads the S3 client.
    from pyarrow import fs

    return fs.FileSystem.from_uri(connection)[0]


def cannot_read(url: str, error: OSError) -> UnreadableFile:
    """The cause that S3's client gives holds no key."""
    return UnreadableFile(f"{url} cannot be read: {error.strerror or str(error)[:300]}")
