"""K-Means clustering: `KMeans` fits in this process, and `Client` calls a driftmeans service."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from driftmeans.client import Client
    from driftmeans.estimator import KMeans

__all__ = ["Client", "KMeans"]

_MODULES = {"Client": "driftmeans.client", "KMeans": "driftmeans.estimator"}


def __getattr__(name: str) -> Any:
    """Load each on first use: the client needs no numba, and the service no scikit-learn."""
    if name not in _MODULES:
        raise AttributeError(f"module 'driftmeans' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
