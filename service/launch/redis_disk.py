"""The private Redis's disk: a log that a power cut tore, and a disk that fills up."""

import os
import re
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import structlog

from driftmeans.limits import MIB
from driftmeans.worker.machine import sync_log_files, sync_path

# The reserve file is this share of the disk, or these bytes if they are fewer.
_RESERVE_SHARE, _RESERVE_BYTES = 0.05, 16 * MIB
# It is given up in steps, since whatever filled the disk may take each step too.
_RESERVE_STEPS = 16
_CHECKS_A_SECOND = 10

log = structlog.get_logger()


def repair_log(folder: Path, *, server_program: str) -> bool:
    """Cut the log off at its first damaged command. Returns whether there was one.

    A power cut damages only what had not been synced, and nothing there had been acknowledged.
    In case the cause was another, what is cut off is kept beside the log, unless it is all zeros.
    """
    files = sorted(
        folder.glob("appendonlydir/*.incr.aof"), key=lambda path: int(path.name.split(".")[-3])
    )
    for index, path in enumerate(files):
        if (length := _valid_length(path, server_program)) < path.stat().st_size:
            _cut(path, length)
            # Later commands may build on those that are lost.
            for later in files[index + 1 :]:
                _cut(later, 0)
            return True
    return False


def keep_writable(folder: Path) -> NoReturn:
    """Sync the log every second, and free a reserve file bit by bit when the disk is full.

    Redis refuses every change while it cannot write its log, even the deletion that would help.
    """
    while True:
        for _ in range(_CHECKS_A_SECOND):
            with suppress(OSError):
                _adjust_reserve(folder / "reserve")
            time.sleep(1 / _CHECKS_A_SECOND)
        with suppress(OSError):
            sync_log_files(folder)


def _valid_length(path: Path, server_program: str) -> int:
    # Under this name, Redis's and Valkey's server is the program that checks a log.
    name = "valkey-check-aof" if "valkey" in Path(server_program).name else "redis-check-aof"
    said = subprocess.run([name, path], executable=server_program, capture_output=True).stdout
    found = re.search(rb"ok_up_to=(\d+)", said)
    return int(found[1]) if found else path.stat().st_size


def _cut(path: Path, length: int) -> None:
    with path.open("r+b") as file:
        file.seek(length)
        tail, copy = file.read(), None
        if tail.strip(b"\0"):
            copy = path.parent.parent / f"damaged-{path.name}-{length}"
            copy.write_bytes(tail)
            sync_path(copy)
        file.truncate(length)
    sync_path(path)
    log.warning(
        "Redis's log was damaged, as by a power cut, and is cut off after its last whole command",
        file=str(path),
        bytes_cut=len(tail),
        copy=copy and str(copy),
    )


def _adjust_reserve(path: Path) -> None:
    disk = shutil.disk_usage(path.parent)
    wanted = int(min(_RESERVE_SHARE * disk.total, _RESERVE_BYTES))
    step = wanted // _RESERVE_STEPS
    with path.open("ab") as reserve:
        size = reserve.tell()
        if size and disk.free < step / 2:
            reserve.truncate(max(size - step, 0))
        elif size < wanted and disk.free > 2 * wanted - size:
            # Random, so that a file system that compresses really sets the space aside.
            reserve.write(os.urandom(wanted - size))
