"""The requests that `benchmarks.routes` times, and the made-up data that they carry."""

import gzip
import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import httpx
import numpy as np
import orjson
import polars as pl

from benchmarks.harness import Service

FEATURES, GROUPS = 12, 8
# Excel is slow for everyone, so its cases have a tenth of the rows.
EXCEL_SHARE = 10


@cache
def frame(rows: int) -> pl.DataFrame:
    """Overlapping clusters in an export's clothes: an id, a text column, weights and classes."""
    rng = np.random.default_rng(rows)
    groups = rng.integers(0, GROUPS, rows)
    centres = np.random.default_rng(0).normal(size=(GROUPS, FEATURES)) * 1.5
    values = (centres[groups] + rng.normal(size=(rows, FEATURES))).round(4)
    return pl.DataFrame(values, schema=[f"m{j}" for j in range(FEATURES)]).with_columns(
        customer_id=pl.format("C{}", pl.int_range(rows)),
        region=np.array(["north", "east", "south", "west", "abroad"])[rng.integers(0, 5, rows)],
        visits=rng.integers(1, 9, rows),
        label=groups,
    )


def _saved(write: Callable[[io.BytesIO], object]) -> bytes:
    write(file := io.BytesIO())
    return file.getvalue()


def _matrix(data: pl.DataFrame) -> np.ndarray:
    return np.ascontiguousarray(data[:, :FEATURES].to_numpy())


FORMATS: dict[str, Callable[[pl.DataFrame], bytes]] = {
    "CSV": lambda data: _saved(data.write_csv),
    "CSV, gzipped": lambda data: gzip.compress(_saved(data.write_csv), 1),
    "CSV, UTF-16 with decimal commas": lambda data: data.write_csv(
        separator=";", decimal_comma=True
    ).encode("utf-16"),
    "Parquet": lambda data: _saved(data.write_parquet),
    "Arrow": lambda data: _saved(data.write_ipc),
    "JSON Lines": lambda data: _saved(data.write_ndjson),
    "JSON records": lambda data: b'{"data":%b}' % _saved(data.write_json),
    "JSON matrix": lambda data: orjson.dumps(
        {"data": _matrix(data)}, option=orjson.OPT_SERIALIZE_NUMPY
    ),
    "npy": lambda data: _saved(lambda file: np.save(file, _matrix(data))),
    "Excel": lambda data: _saved(data.write_excel),
}
OPTIONS: dict[str, dict[str, str]] = {
    "cosine": {"metric": "cosine"},
    "weights": {"weight_column": "visits"},
    "categoricals": {"categorical": "region"},
    "robust scaling": {"scale": "robust"},
    "auto k": {"k": "auto"},
    "match": {"match": "nightly"},
    "Xie-Beni": {"objective": "xie_beni"},
    "kmeans": {"algorithm": "kmeans"},
}
DOWNLOADS = {
    "labels": ("json", "csv", "npy", "parquet"),
    "centroids": ("json", "csv", "npy"),
    "table": ("csv", "parquet"),
    "report": ("json", "html"),
}


@dataclass(frozen=True)
class Case:
    name: str
    send: Callable[[], httpx.Response]
    # Not timed: it makes what a deletion needs.
    before: Callable[[], object] = lambda: None


def cases(service: Service, rows: int) -> list[Case]:
    data, client = frame(rows), service.client
    bodies = {name: write(data) for name, write in FORMATS.items() if name != "Excel"}
    sheet = data[: max(rows // EXCEL_SHARE, min(rows, 200))]
    bodies["Excel (a tenth of the rows)"] = FORMATS["Excel"](sheet)
    csv, wait = bodies["CSV"], {"k": GROUPS, "wait": 590}
    job, sheet_job = (
        service.run(content=body, params={"k": GROUPS})["id"]
        for body in (csv, FORMATS["CSV"](sheet))
    )
    dataset = client.post("/v1/datasets", content=csv).json()["id"]
    client.put("/v1/models/nightly", json={"job_id": job}).raise_for_status()
    exported, doomed = client.get("/v1/models/nightly").content, []

    def case(name: str, method: str, path: str, **request: Any) -> Case:
        return Case(name, lambda: client.request(method, path, **request))

    def submit(name: str, options: dict[str, str] | None = None, **request: Any) -> Case:
        return case(f"Job: {name}", "POST", "/v1/jobs", params=wait | (options or {}), **request)

    def get(path: str, **params: str) -> Case:
        shown = " as ".join([path.replace(job, "{id}").replace(dataset, "{id}"), *params.values()])
        return case(f"GET {shown}", "GET", path, params=params or None)

    return [
        *(submit(name, content=body) for name, body in bodies.items()),
        submit("CSV in a form", files={"file": csv}),
        submit("dataset", json={"dataset_id": dataset}),
        *(submit(f"dataset, {n}", o, json={"dataset_id": dataset}) for n, o in OPTIONS.items()),
        *(
            get(f"/v1/jobs/{job}/{part}", format=format)
            for part, formats in DOWNLOADS.items()
            for format in formats
        ),
        case(
            "GET /v1/jobs/{id}/table as xlsx (a tenth of the rows)",
            "GET",
            f"/v1/jobs/{sheet_job}/table?format=xlsx",
        ),
        case("Predict with a job: CSV", "POST", f"/v1/jobs/{job}/predict", content=csv),
        *(
            case(
                f"Predict with a model: {n}",
                "POST",
                "/v1/models/nightly/predict",
                content=bodies[n],
            )
            for n in ("JSON records", "Parquet", "JSON Lines")
        ),
        case(
            "Predict with a model: dataset",
            "POST",
            "/v1/models/nightly/predict",
            json={"dataset_id": dataset},
        ),
        case("Dry run: CSV", "POST", "/v1/jobs?dry_run=true", content=csv),
        case("PATCH /v1/jobs/{id}", "PATCH", f"/v1/jobs/{job}", json={"cluster_names": {0: "A"}}),
        case("POST /v1/datasets", "POST", "/v1/datasets", content=csv),
        case("PUT /v1/models/{name}, from a job", "PUT", "/v1/models/a", json={"job_id": job}),
        case("PUT /v1/models/{name}, imported", "PUT", "/v1/models/a", content=exported),
        case("POST /v1/jobs/{id}/cancel", "POST", f"/v1/jobs/{job}/cancel"),
        *map(get, ("/v1/jobs", f"/v1/jobs/{job}", f"/v1/jobs/{job}/events")),
        *map(get, (f"/v1/datasets/{dataset}", "/v1/datasets", "/v1/models", "/v1/models/nightly")),
        *map(get, ("/v1/models/nightly/revisions", "/v1/jobs?tag=none")),
        *map(get, ("/healthz", "/readyz", "/metrics", "/openapi.json", "/docs")),
        *(
            Case(
                f"DELETE {path}",
                lambda: client.delete(doomed.pop()),
                lambda m=make: doomed.append(m()),
            )
            for path, make in _deletable(service, csv, exported).items()
        ),
    ]


def _deletable(service: Service, csv: bytes, model: bytes) -> dict[str, Callable[[], str]]:
    """For each DELETE route, what makes something for it and gives its address."""
    client = service.client
    return {
        "/v1/jobs/{id}": lambda: service.run(content=csv, params={"k": 1})["links"]["self"],
        "/v1/datasets/{id}": lambda: client.post("/v1/datasets", content=csv).headers["Location"],
        "/v1/models/{name}": lambda: client.put("/v1/models/b", content=model).url.path,
    }
