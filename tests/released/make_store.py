"""Records a small store, and what the service said about it, for `test_released_stores.py`.

Run it from a checkout of the release whose format is to be kept:

    PYTHONPATH=. python make_store.py FOLDER
"""

import io
import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import Service, eventually

CENTURY = 36_500 * 86_400
RESULTS = ("labels", "centroids", "report")


def write_inputs(folder):
    rng = np.random.default_rng(1)
    group = np.repeat([0, 1, 2], 20)
    people = pl.DataFrame(
        {
            "customer_id": [f"C{row:03}" for row in range(60)],
            "age": (25 + 18 * group + rng.normal(0, 4, 60)).round().astype(int),
            "income": np.exp(10 + 0.6 * group + rng.normal(0, 0.3, 60)).round(2),
            "discount": (0.05 + 0.1 * group + rng.uniform(0, 0.08, 60)).round(2),
            "region": rng.choice(["north", "south", "Zürich"], 60),
            "joined": [f"2020-{1 + row % 12:02}-{1 + row % 28:02}" for row in range(60)],
        }
    )
    people[3, "income"], people[7, "age"], people[41, "age"] = None, -999, -999
    people.write_excel(folder / "people.xlsx", column_formats={"discount": "0%"})
    percent = (pl.col("discount") * 100).round().cast(pl.Int64).cast(pl.String) + "%"
    people.with_columns(percent).write_csv(folder / "people.csv")
    vectors = np.eye(3, 6)[group] + rng.normal(0, 0.1, (60, 6))
    np.save(folder / "vectors.npy", vectors.astype(np.float32))
    listed = pl.DataFrame({"id": range(60), "embedding": (vectors * [9, 1, 1, 1, 1, 1]).tolist()})
    listed.write_parquet(folder / "lists.parquet")
    (folder / "request.json").write_text('{"data": [[0, 1], [0, 2], [9, 9]], "k": 2}\n')


def submit(service, folder, request, wait=0):
    headers = {"Idempotency-Key": request["key"]} if "key" in request else {}
    content = b"" if "dataset_id" in request["params"] else (folder / request["file"]).read_bytes()
    params = request["params"] | {"wait": wait}
    reply = service.client.post("/v1/jobs", params=params, content=content, headers=headers)
    return reply.raise_for_status().json()


def results(service, folder, request, job):
    get, links = service.client.get, job["links"]
    predicted = service.client.post(
        links["predict"], content=(folder / request["file"]).read_bytes()
    )
    return {
        **{name: get(links[name]).raise_for_status().json() for name in RESULTS},
        "table": pl.read_csv(io.BytesIO(get(links["table"]).content)).to_dict(as_series=False),
        "predict": predicted.raise_for_status().json(),
    }


def record_finished(service, folder):
    client, people = service.client, (folder / "people.csv").read_bytes()
    dataset = client.post("/v1/datasets", content=people).raise_for_status().json()
    everything = ["age", "income", "discount", "joined"]
    requests = {
        "defaults": {"file": "people.csv", "params": {}, "key": "monday"},
        "every kind of column": {
            "file": "people.csv",
            "params": {"k": 3, "features": everything, "categorical": "region", "scale": "robust"},
        },
        "workbook": {"file": "people.xlsx", "params": {"k": 3, "missing": "drop"}},
        "cosine": {"file": "vectors.npy", "params": {"k": 3, "metric": "cosine"}},
        "list column": {"file": "lists.parquet", "params": {"k": 3}},
        "json": {"file": "request.json", "params": {"seed": 4, "beta": 1.5}, "key": "tuesday"},
        "dataset": {"file": "people.csv", "params": {"k": 4, "dataset_id": dataset["id"]}},
    }
    finished = {}
    for name, request in requests.items():
        job = submit(service, folder, request, wait=200)
        if name == "json":  # Predict takes no `k`.
            request = request | {"predict_file": "rows.json"}
            (folder / "rows.json").write_text("[[0, 1], [0, 2], [9, 9]]\n")
        rows = {"file": request.get("predict_file", request["file"])}
        finished[name] = {"request": request, "job": job, **results(service, folder, rows, job)}
    saved = {"job_id": finished["every kind of column"]["job"]["id"]}
    client.put("/v1/models/customers", json=saved).raise_for_status()
    (folder / "exported_model.json").write_bytes(client.get("/v1/models/customers").content)
    too_few = {"data": [[0, 0], [0, 0], [1, 1], [1, 1]], "k": 3}
    return {
        "finished": finished,
        "failed": service.run(json=too_few),
        "dataset": dataset,
        "models": client.get("/v1/models").json(),
    }


def record_outcomes(service, folder, dataset_id):
    """The jobs that will be left in the queue, each with the labels that this release gives it."""
    requests = {
        "small": {"file": "people.csv", "params": {"k": 3}},
        "large": {"file": "vectors.npy", "params": {"k": 12, "effort": "thorough"}},
        "dataset": {"file": "people.csv", "params": {"k": 3, "dataset_id": dataset_id}},
        "match": {"file": "people.csv", "params": {"k": 3, "match": "customers"}},
    }
    queued = {}
    for name, request in requests.items():
        job = submit(service, folder, request, wait=200)
        labels = service.client.get(job["links"]["labels"]).json()["labels"]
        queued[name] = {"request": request, "labels": labels, "result": job["result"]}
        service.client.delete(job["links"]["self"])
    return queued


def keep_log(service, folder):
    """Copy the append-only file, rewritten so that it holds only what is stored now."""
    with service.redis() as redis:
        for key in redis.keys("rq:worker*"):
            redis.delete(key)
        redis.bgrewriteaof()
        eventually(lambda: redis.info("persistence")["aof_rewrites"])
        eventually(lambda: not redis.info("persistence")["aof_rewrite_in_progress"])
    service.stop()
    shutil.copytree(service.folder / "redis/appendonlydir", folder / "data/redis/appendonlydir")


def main(folder):
    write_inputs(folder)
    settings = {"retention_seconds": CENTURY}
    with tempfile.TemporaryDirectory() as scratch:
        with Service(Path(scratch), settings=settings) as service:
            said = record_finished(service, folder)
            said["queued"] = record_outcomes(service, folder, said["dataset"]["id"])
        with Service(Path(scratch), settings=settings, workers=0) as service:
            for entry in said["queued"].values():
                entry["job"] = submit(service, folder, entry["request"])
            path = submit(service, folder, said["queued"]["small"]["request"])["links"]["self"]
            said["canceled"] = service.client.post(f"{path}/cancel").json()
            keep_log(service, folder)
    (folder / "replies.json").write_text(json.dumps(said, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
