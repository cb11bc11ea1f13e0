"""Made-up jobs for tests and benchmarks of the service, as keyword arguments for httpx."""

import io
from typing import Any

import numpy as np

from benchmarks.harness import Service, eventually


def blobs(rows: int, features: int, k: int, *, seed: int = 0, spread: float = 1) -> np.ndarray:
    random = np.random.default_rng(seed)
    centres = random.normal(scale=5, size=(k, features)).astype(np.float32)
    noise = random.standard_normal((rows, features), np.float32)
    return centres[random.integers(k, size=rows)] + spread * noise


def npy(matrix: np.ndarray) -> bytes:
    file = io.BytesIO()
    np.save(file, matrix)
    return file.getvalue()


def small_job(seed: int = 0, **options: Any) -> dict[str, Any]:
    """The size of Iris."""
    data = blobs(150, 4, 3, seed=seed).astype(float).round(2).tolist()
    return {"json": {"data": data, "k": 3, **options}}


def long_job(seconds: float = 300, **options: Any) -> dict[str, Any]:
    """Searches for `seconds` on any machine, and finds the same clusters whenever it is stopped."""
    search = {"k": 4, "algorithm": "kmeans", "restarts": 1_000_000, "time_limit": seconds}
    return {"content": npy(blobs(20_000, 8, 4, spread=0.1)), "params": search | options}


def submit(service: Service, request: dict[str, Any]) -> str:
    """Submit without waiting, and return the job's path."""
    return service.client.post("/v1/jobs", **request).raise_for_status().headers["location"]


def start(service: Service, request: dict[str, Any]) -> str:
    """Submit, and return the job's path once it runs."""
    path = submit(service, request)
    eventually(lambda: service.client.get(path).json()["status"] == "running")
    return path


def finish(service: Service, path: str) -> dict[str, Any]:
    job: dict[str, Any] = service.client.get(path, params={"wait": 60}).raise_for_status().json()
    return job
