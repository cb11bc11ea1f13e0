"""This machine's memory and disks."""

import gc
import os
from contextlib import suppress
from functools import cache
from pathlib import Path


@cache
def memory_bytes() -> int:
    """The machine's memory, or the container's if that is less."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with suppress(OSError, ValueError):
        return min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return memory


def settle_garbage_collector() -> None:
    """For a process that has warmed up."""
    # What start-up made stays for good, and need not be searched by every full collection.
    gc.freeze()
    # A small job makes thousands of objects, nearly all of which are gone by its end.
    gc.set_threshold(10_000)


def sync_path(path: str | Path) -> None:
    """Wait until a file's content, or a folder's list of names, is on disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_log_files(redis_dir: Path) -> None:
    """Redis syncs the files that a rewrite makes. This syncs those that it appends to."""
    for file in os.scandir(redis_dir / "appendonlydir"):
        if file.name.endswith(".incr.aof"):
            # A rewrite may remove a file at any moment, but only once its content is safe.
            with suppress(FileNotFoundError):
                sync_path(file.path)
