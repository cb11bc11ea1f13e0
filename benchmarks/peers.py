"""Other K-Means libraries, each in a process of its own so that their threads never meet."""

import multiprocessing
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np


class Run(NamedTuple):
    seconds: float
    centroids: np.ndarray
    iterations: int = 0


@contextmanager
def process(environment: dict[str, str]) -> Iterator[Callable[..., Any]]:
    """A function that calls functions in one new process with this environment."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        with patch.dict(os.environ, environment, clear=True):
            pool.submit(int).result()
        yield lambda function, *args: pool.submit(function, *args).result()


def environments() -> list[dict[str, str]]:
    """This environment, and the same without OPENBLAS_*. A peer gets the faster of the two."""
    unset = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    return [unset] if unset == dict(os.environ) else [dict(os.environ), unset]


def best_of(
    peer: Callable[..., Run], calls: list[tuple], choices: list[dict[str, str]] | None = None
) -> list[Run]:
    """Make the calls in the environment that is faster on the first, after a warm-up."""
    first_seconds = []
    for environment in choices or environments():
        try:
            with process(environment) as call:
                rows, *rest = calls[0]
                call(peer, rows[: max(5000, len(rows) // 20)], *rest)
                runs = [call(peer, *calls[0])]
                first_seconds.append(runs[0].seconds)
                if runs[0].seconds == min(first_seconds):
                    best = runs + [call(peer, *args) for args in calls[1:]]
        except BrokenProcessPool:  # an old OpenBLAS crashes on a CPU that it does not know
            continue
    return best


def inertia(rows: np.ndarray, centroids: np.ndarray) -> float:
    """In float64 and the same way for everyone, whatever each library reports."""
    total, centroids = 0.0, centroids.astype(np.float64)
    for start in range(0, len(rows), 8192):
        block = rows[start : start + 8192].astype(np.float64)
        nearest = ((centroids**2).sum(axis=1) - 2 * block @ centroids.T).argmin(axis=1)
        total += ((block - centroids[nearest]) ** 2).sum()
    return float(total)


def _timed(model: Any, rows: np.ndarray) -> Run:
    started = time.perf_counter()
    model.fit(rows)
    return Run(time.perf_counter() - started, model.cluster_centers_, model.n_iter_)


def sklearn_restarts(rows: np.ndarray, k: int, seed: int, restarts: int) -> Run:
    from sklearn.cluster import KMeans

    return _timed(KMeans(k, n_init=restarts, random_state=seed), rows)


def breathing(rows: np.ndarray, k: int, seed: int) -> Run:
    from bkmeans import BKMeans

    np.random.seed(seed)
    return _timed(BKMeans(n_clusters=k, random_state=seed), rows)


def sklearn_steps(rows: np.ndarray, start: np.ndarray, steps: int, algorithm: str = "lloyd") -> Run:
    from sklearn.cluster import KMeans

    model = KMeans(len(start), init=start, n_init=1, max_iter=steps, tol=0, algorithm=algorithm)
    return _timed(model, rows)


def elkan_steps(rows: np.ndarray, start: np.ndarray, steps: int) -> Run:
    return sklearn_steps(rows, start, steps, "elkan")


def intelex_steps(rows: np.ndarray, start: np.ndarray, steps: int) -> Run:
    from sklearnex.cluster import KMeans

    return _timed(KMeans(len(start), init=start, n_init=1, max_iter=steps, tol=0), rows)


def faiss_steps(rows: np.ndarray, start: np.ndarray, steps: int) -> Run:
    import faiss

    started = time.perf_counter()
    model = faiss.Kmeans(
        rows.shape[1],
        len(start),
        niter=steps,
        min_points_per_centroid=1,
        max_points_per_centroid=len(rows),
    )
    model.train(rows, init_centroids=start)
    model.assign(rows)
    return Run(time.perf_counter() - started, model.centroids, len(model.obj))


def super_kmeans(rows: np.ndarray, k: int, seed: int) -> Run:
    from superkmeans import SuperKMeans

    started = time.perf_counter()
    model = SuperKMeans(k, rows.shape[1], seed=seed)
    centroids = model.train(rows)
    model.assign(rows, centroids)
    return Run(time.perf_counter() - started, centroids)
