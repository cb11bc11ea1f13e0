"""The decorators that compile kernels. They change none of numba's global settings."""

from collections.abc import Callable
from contextlib import nullcontext
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.extending import register_jitable

from driftmeans.kernels import cache

F = TypeVar("F", bound=Callable[..., Any])

CPU_FEATURES = frozenset(cache.TARGET[2].split(","))

# There is no fast-math, because the error bounds rely on IEEE rounding and on infinities.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
# Most kernels allocate nothing, so they can do without reference counting, which would otherwise
# cost two atomic operations for every array of every call.
_LEAN = {**_OPTIONS, "_nrt": False}


class _CachedKernel(CPUDispatcher):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function, targetoptions={"nopython": True, "nogil": True, **options})
        self._cache = cache.KernelCache(function)

    def compile(self, signature: Any) -> Any:
        if numba.config.DISABLE_JIT:
            raise RuntimeError("driftmeans cannot run uncompiled. Unset NUMBA_DISABLE_JIT.")
        with (
            global_compiler_lock,
            nullcontext() if self._cache.read(signature) else cache.exclusive(),
        ):
            return super().compile(signature)


class _LinkOnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    """The LLVM code of a function that only compiled code calls.

    numba copies a callee into each caller, and at every level it optimises all the copies again
    and makes machine code of them. Leaving that to the kernels saves a third of the wait.
    """

    # There is no machine code in which to note the function's environment.
    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _LinkOnlyCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, typing: Any, target: Any, _library: None, *others: Any) -> None:
        super().__init__(typing, target, _LinkOnlyLibrary(target.codegen(), "callee"), *others)


_CALLEE = {**_LEAN, "no_cpython_wrapper": True, "pipeline_class": _LinkOnlyCompiler}


def kernel(function: F) -> F:
    """Compile and cache a function that releases the GIL and may allocate."""
    return cast(F, _CachedKernel(function, _OPTIONS))


def lean_kernel(function: F) -> F:
    """Like `kernel`, for a function that allocates nothing."""
    return cast(F, _CachedKernel(function, _LEAN))


def inlined(function: F) -> F:
    """A piece of a kernel's inner loop. Only compiled code can call it."""
    return cast(F, numba.njit(forceinline=True, **_CALLEE)(function))


def jitable(function: F) -> F:
    """A function that is plain Python when Python calls it, and compiled when a kernel does."""
    return cast(F, register_jitable(**_CALLEE)(function))


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """An operation written in LLVM's own terms. Callers leave out its first parameter."""
    return cast(Callable[..., Any], numba.extending.intrinsic(definition))
