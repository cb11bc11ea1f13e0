"""Files in a folder or in S3. Every call ends within a time limit, even if the storage hangs."""

import errno
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import structlog

from driftmeans.errors import StoreFull, Unavailable
from driftmeans.worker.machine import sync_path

T = TypeVar("T")

STORAGE_FULL = "The disk that holds the data is full. Delete jobs or datasets, or free some space."
_THREADS = 16

log = structlog.get_logger()


class Files:
    """Paths are relative to the storage URL. Pass each future to `wait`."""

    def __init__(self, url: str, *, timeout_seconds: float) -> None:
        self._url, self._timeout = url, timeout_seconds
        self.local_folder = None if url.startswith("s3://") else Path(url)
        self._pool = ThreadPoolExecutor(_THREADS)
        self._opening = threading.Lock()
        self._opened: tuple[Any, str] | None = None

    def write(self, path: str, content: bytes | memoryview) -> Future[None]:
        """Done once the file would survive a power cut."""
        return self._start(self._write, path, content)

    def read(self, path: str, start: int, stop: int) -> Future[bytes]:
        """Gives fewer bytes, or none, if the file is too short or missing."""
        return self._start(self._read, path, start, stop)

    def delete_folder(self, path: str) -> Future[None]:
        return self._start(self._delete_folder, path)

    def list_folder(self, path: str) -> Future[list[str]]:
        return self._start(self._list_folder, path)

    def wait(self, call: Future[T]) -> T:
        try:
            return call.result(self._timeout)
        except (OSError, ValueError) as error:
            call.cancel()
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise StoreFull(STORAGE_FULL) from None
            # The message names a path and a cause. It holds no data and no credentials.
            cause = str(error) if isinstance(error, OSError) else "the URL is not valid"
            log.warning("the file storage failed", cause=cause or "it did not answer in time")
            raise Unavailable(
                "The file storage (DRIFTMEANS_STORAGE_URL) is not answering, or refuses access. "
                "The log has the cause."
            ) from None

    def _start(self, call: Callable[..., T], path: str, *arguments: object) -> Future[T]:
        def run() -> T:
            filesystem, root = self._open()
            return call(filesystem, f"{root}/{path}", *arguments)

        return self._pool.submit(run)

    def _open(self) -> tuple[Any, str]:
        # Imported late, since most small jobs touch no file.
        from pyarrow import fs

        with self._opening:
            if self._opened is None and self.local_folder:
                self.local_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                sync_path(self.local_folder.parent)
                self._opened = fs.LocalFileSystem(), self._url
            elif self._opened is None:
                # A small file is then one request. A multipart upload that a crash interrupts
                # would leave parts in the bucket that no listing shows.
                option = ("&" if "?" in self._url else "?") + "allow_delayed_open=true"
                filesystem, root = fs.FileSystem.from_uri(self._url + option)
                self._opened = filesystem, root.rstrip("/")
            return self._opened

    def _write(self, filesystem: Any, path: str, content: bytes | memoryview) -> None:
        if self.local_folder:
            filesystem.create_dir(str(Path(path).parent))
        with filesystem.open_output_stream(path, compression=None) as file:
            file.write(content)
        if self.local_folder:
            for step in (Path(path), *Path(path).parents):
                if step.is_relative_to(self.local_folder):
                    sync_path(step)

    @staticmethod
    def _read(filesystem: Any, path: str, start: int, stop: int) -> bytes:
        with suppress(FileNotFoundError), filesystem.open_input_file(path) as file:
            return bytes(file.read_at(stop - start, start)) if start < file.size() else b""
        return b""

    @staticmethod
    def _delete_folder(filesystem: Any, path: str) -> None:
        with suppress(FileNotFoundError):
            filesystem.delete_dir(path)

    @staticmethod
    def _list_folder(filesystem: Any, path: str) -> list[str]:
        from pyarrow import fs

        found = filesystem.get_file_info(fs.FileSelector(path, allow_not_found=True))
        return [entry.base_name for entry in found]
