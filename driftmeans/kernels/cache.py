"""Keeps compiled kernels on disk, one file for each kernel and signature.

Invariant: a file is only used if it is intact, and was made from the same sources for the same
CPU, libraries and numba settings. Anything else is compiled again. numba's own cache does not
notice a change to a callee's file, and crashes on a damaged file or a read-only folder.
"""

import fcntl
import hashlib
import logging
import os
import pickle
import re
import sys
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import caching, config, serialize
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

# The platform, the CPU's name and its features.
TARGET: tuple[str, str, str] = cpu_target.target_context.codegen().magic_tuple()

# The settings that change the machine code. Users set them through NUMBA_* variables.
_SETTINGS = (
    "BOUNDSCHECK",
    "DEBUGINFO_DEFAULT",
    "DEBUG_JIT",
    "DEBUG_NRT",
    "DISABLE_INTEL_SVML",
    "ENABLE_AVX",
    "EXTEND_VARIABLE_LIFETIMES",
    "LOOP_VECTORIZE",
    "OPT",
    "SLP_VECTORIZE",
)
_PACKAGE = Path(__file__).resolve().parent.parent
_IMPORT = re.compile(r"^from driftmeans\.([\w.]+) import ([\w, ]*)", re.MULTILINE)
_CHECKSUM_BYTES = 4


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


FOLDER = Path(
    os.environ.get("DRIFTMEANS_CACHE_DIR") or platformdirs.user_cache_dir("driftmeans")
) / _digest((TARGET, numba.__version__, llvmlite.__version__, np.__version__, sys.version))


@cache
def _read_module(path: Path) -> tuple[str, list[Path]]:
    """A digest of a module's source, and the files of this package that it imports."""
    source = path.read_text(encoding="utf-8")
    imported = [
        _PACKAGE.joinpath(*f"{module}.{name}".strip(".").split(".")).with_suffix(".py")
        for module, names in _IMPORT.findall(source)
        for name in ["", *names.replace(",", " ").split()]
    ]
    return hashlib.sha256(source.encode()).hexdigest(), imported


@cache
def _source_digest(file: str) -> str:
    """A digest of a module and of all that it imports from this package, however indirectly."""
    paths = [Path(file)]
    for path in paths:
        paths += [other for other in _imported_files(path) if other not in paths]
    return _digest(sorted(_read_module(path)[0] for path in paths))


@cache
def _imported_files(path: Path) -> list[Path]:
    return [other for other in dict.fromkeys(_read_module(path)[1]) if other.is_file()]


@cache
def _warn_once(message: str) -> None:
    logging.getLogger("driftmeans").warning(message)


def _checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload).to_bytes(_CHECKSUM_BYTES)


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """The files of one kernel. numba calls `load_overload` and `save_overload`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
        self._sources = _source_digest(function.__code__.co_filename)

    def _path(self, signature: Any) -> Path:
        settings = [getattr(config, name, None) for name in _SETTINGS]
        return FOLDER / f"{self._name}-{_digest((self._sources, signature, settings))}"

    def read(self, signature: Any) -> bytes | None:
        """The stored kernel, or None if it is missing or damaged."""
        try:
            stored = self._path(signature).read_bytes()
        except OSError:
            return None
        payload = stored[_CHECKSUM_BYTES:]
        if payload and stored[:_CHECKSUM_BYTES] == _checksum(payload):
            return payload
        _warn_once(f"The kernel cache {FOLDER} has damaged files, which are compiled again.")
        return None

    def load_overload(self, signature: Any, context: Any) -> Any:
        payload = self.read(signature)
        if payload is None:
            _warn_once(
                f"driftmeans is compiling its kernels into {FOLDER}. That takes up to a minute, "
                "and later runs load them from there."
            )
            return None
        # Loading needs only numba's runtime. Its own cache also imports the whole compiler here.
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        payload = serialize.dumps(compiled._reduce())
        partial = FOLDER / f"{uuid.uuid4().hex}.partial"
        try:
            FOLDER.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(_checksum(payload) + payload)
            partial.replace(self._path(signature))
        except OSError as error:
            with suppress(OSError):
                partial.unlink()
            _warn_once(
                f"The kernel cache {FOLDER} cannot be written ({error.strerror}), so every start "
                "compiles again. Set DRIFTMEANS_CACHE_DIR to a folder that can be written."
            )


_locked = False


@contextmanager
def exclusive() -> Iterator[None]:
    """Let one process compile at a time, so that the others only have to load its work.

    Call this under numba's compiler lock. It nests, because a kernel compiles its callees.
    """
    global _locked
    with ExitStack() as stack:
        if not _locked:
            with suppress(OSError):  # A cache that cannot be written has nothing to share.
                FOLDER.mkdir(parents=True, exist_ok=True)
                fcntl.lockf(stack.enter_context((FOLDER / "lock").open("w")), fcntl.LOCK_EX)
        outer, _locked = _locked, True
        try:
            yield
        finally:
            _locked = outer
