"""How kernels are compiled, and where the machine code is kept."""

import fcntl
import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import numba
import platformdirs
from numba.core import caching
from numba.core.registry import cpu_target
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

_TARGET = cpu_target.target_context.codegen().magic_tuple()
CPU_FEATURES: frozenset[str] = frozenset(_TARGET[2].split(","))


def _cache_folder() -> Path:
    """A folder for this CPU and these sources: numba misses a change to a callee's file."""
    here = Path(__file__).resolve().parent
    callers = [path for path in here.parent.glob("search/*.py") if __name__ in path.read_text()]
    sources = [path.read_bytes() for path in sorted([*here.glob("*.py"), *callers])]
    key = hashlib.sha256(repr((sources, _TARGET, numba.__version__, sys.version)).encode())
    root = os.environ.get("DRIFTMEANS_CACHE_DIR") or platformdirs.user_cache_dir("driftmeans")
    return Path(root) / key.hexdigest()[:16]


_CACHE = _cache_folder()
_COMPLETE = _CACHE / "complete"


class _Locator(caching.UserProvidedCacheLocator):  # type: ignore[misc]
    """Sends a kernel to our folder. numba's `CACHE_DIR` would send the user's code there too."""

    def get_cache_path(self) -> str:
        return str(_CACHE)

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> Self:
        return cls(function, file)


class _CacheImpl(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _CacheImpl


def _cached(function: F, options: dict[str, Any]) -> F:
    dispatcher = numba.njit(nogil=True, **options)(function)
    dispatcher._cache = _Cache(function)  # What `cache=True` does, with our folder.
    return cast(F, dispatcher)


# No fast-math: the error bounds rely on IEEE rounding and on infinities.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
# The core's kernels allocate nothing, so they can do without reference counting, which
# would otherwise cost two atomic operations for every array of every call.
_LEAN = {**_OPTIONS, "_nrt": False}


def kernel(function: F) -> F:
    """Compile and cache a function that releases the GIL and may allocate."""
    return _cached(function, _OPTIONS)


def lean_kernel(function: F) -> F:
    """Like `kernel`, for a function that allocates nothing."""
    return _cached(function, _LEAN)


def inlined(function: F) -> F:
    """A piece of a kernel's inner loop. Only compiled code can call it."""
    return cast(F, numba.njit(forceinline=True, no_cpython_wrapper=True, **_LEAN)(function))


def driver(function: F) -> F:
    """A loop over kernels: plain Python when Python calls it, compiled when a kernel does."""
    return cast(F, register_jitable(**_LEAN)(function))


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """An operation written in LLVM's own terms. Callers leave out its first parameter."""
    return cast(Callable[..., Any], numba.extending.intrinsic(definition))


def is_cached() -> bool:
    return _COMPLETE.exists()


@contextmanager
def compiling(*, everything: bool) -> Iterator[None]:
    """Let one process compile at a time, so that the others only have to load its work."""
    if is_cached():
        yield
        return
    _CACHE.mkdir(parents=True, exist_ok=True)
    with (_CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
        if everything:
            _COMPLETE.touch()
