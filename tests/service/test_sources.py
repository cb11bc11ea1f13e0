"""Sources through the whole service, on disk and in a real S3 server."""

import io
import os
import re
import signal
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from benchmarks.harness import Service
from driftmeans import Client
from driftmeans.errors import (
    InvalidData,
    InvalidOption,
    SourceChanged,
    SourceNotAllowed,
    TooLarge,
    UnreadableFile,
)
from tests.sources import sorted_blobs, write_parts
from tests.uploads import written

SMALL = sorted_blobs(2_000)
LARGE = sorted_blobs(400_000).with_columns(pl.format("row {}", "id").alias("id"))


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("sources")
    write_parts(root / "shared/small", SMALL, 3, "csv")
    write_parts(root / "shared/large", LARGE, 5)
    write_parts(root / "ann", SMALL)
    return root


@pytest.fixture(scope="module")
def reading(root, s3, tmp_path_factory):
    sources = f"file://{root}/shared, ann=file://{root}/ann, {s3.url('open')}"
    settings = {"sources": sources, "max_worker_bytes": "64MiB", "api_keys": "ann:a,bob:b"}
    with Service(tmp_path_factory.mktemp("service"), settings=settings) as service:
        service.client.headers["Authorization"] = "Bearer a"
        yield service


@pytest.fixture(scope="module")
def ann(reading):
    with Client(reading.url, "a") as client:
        yield client


@pytest.fixture(scope="module")
def streamed(ann, root):
    return ann.cluster(f"file://{root}/shared/large", k=5)


def codes(job):
    return {warning["code"] for warning in job.warnings}


def test_by_default_nothing_can_be_read(client, root):
    for route in ("/v1/jobs", "/v1/datasets"):
        reply = client.post(route, json={"source": f"file://{root}/shared/small"})
        assert reply.json()["type"] == "urn:driftmeans:source-not-allowed"


def test_an_owners_prefix_is_closed_to_others(reading, ann, root):
    assert ann.dry_run(f"file://{root}/ann")["rows"] == len(SMALL)
    with Client(reading.url, "b") as bob, pytest.raises(SourceNotAllowed):
        bob.submit(f"file://{root}/ann")


def test_a_small_source_gives_the_job_of_an_upload(reading, ann, root):
    url = f"file://{root}/shared/small"
    job, uploaded = ann.cluster(url), ann.cluster(SMALL.write_csv().encode())
    assert job.report == uploaded.report
    assert (job.name, job.options["source"], job.ids) == ("small", url, uploaded.ids)
    for format in ("csv", "parquet", "xlsx"):
        table, expected = (
            reading.client.get(each.document["links"]["table"], params={"format": format}).content
            for each in (job, uploaded)
        )
        read = getattr(pl, f"read_{format.replace('xlsx', 'excel')}")
        assert_frame_equal(read(io.BytesIO(table)), read(io.BytesIO(expected)))
    for request in ({"params": {"source": url}}, {"files": {"source": (None, url)}}):
        assert reading.run(**request)["result"]["sizes"] == job.result["sizes"]
    assert reading.run(json=job.options)["result"]["sizes"] == job.result["sizes"]


def test_a_column_called_source_is_still_data(ann, reading):
    columns = {"source": ["s3://a/1", "s3://a/2", "s3://a/3"], "x": [1, 2, 9]}
    assert reading.run(json=columns, params={"k": 2})["result"]["sizes"] == [2, 1]


def test_a_large_source_is_streamed_and_has_every_result(reading, streamed, tmp_path):
    assert "streamed" in codes(streamed)
    assert streamed.result["metrics"]["adjusted_rand"] > 0.999
    labels = pl.read_parquet(streamed.download_labels(tmp_path / "labels.parquet"))
    assert labels["id"].equals(LARGE["id"])
    assert np.array_equal(labels["cluster"], streamed.labels)
    assert np.bincount(streamed.labels).tolist() == streamed.result["sizes"]
    table = pl.read_parquet(streamed.download_table(tmp_path / "table.parquet"))
    assert_frame_equal(table.drop("cluster_name"), LARGE.hstack(labels.drop("id")))
    means = table.group_by("cluster").agg(pl.mean(*"abcd")).sort("cluster").drop("cluster")
    assert np.allclose(streamed.centroids, means)
    assert np.array_equal(streamed.predict(LARGE.tail(50)), streamed.labels[-50:])
    assert "400,000 rows" in streamed.download_report(tmp_path / "report.html").read_text()
    page = reading.client.get(streamed.document["links"]["labels"], params={"offset": 399_999})
    assert page.json()["ids"] == [LARGE["id"][-1]]


def test_a_saved_model_labels_a_source_an_upload_and_a_dataset(ann, streamed, root):
    streamed.save("blobs")
    job = ann.cluster(f"file://{root}/shared/large/*.parquet", model="blobs")
    assert np.array_equal(job.labels, streamed.labels)
    assert job.result["sizes"] == streamed.result["sizes"]
    rows = LARGE.gather_every(100)
    for data in (rows, ann.upload(rows)):
        job = ann.cluster(data, model=streamed.id)
        assert np.array_equal(job.labels, streamed.labels[::100])
        assert job.ids == rows["id"].to_list()
    with pytest.raises(InvalidData, match="The model needs 'a'"):
        ann.submit(rows.drop("a"), model="blobs")
    with pytest.raises(InvalidOption, match="no job or model"):
        ann.submit(rows, model="other")


def test_a_dataset_refers_to_its_source(ann, streamed, root):
    large, small = (ann.upload(f"file://{root}/shared/{name}") for name in ("large", "small"))
    assert (large.name, large.document["rows"]) == ("large", len(LARGE))
    assert large.document["columns"][0]["minimum"] == LARGE["a"].min()
    assert np.array_equal(ann.cluster(large, k=5).labels, streamed.labels)
    assert ann.dry_run(large, k=5)["rows"] == len(LARGE)
    assert len(streamed.predict_details(small).labels) == len(SMALL)
    with pytest.raises(TooLarge, match="`model`"):
        streamed.predict(large)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"balance": 0.1}, "`balance` cannot be streamed"),
        ({"text": ["id"]}, "text cannot be streamed"),
        ({"features": ["e"]}, "not a column"),
        ({"k": 100_000}, "above the limit"),
        ({"dataset_id": "x"}, "Send one of them"),
    ],
)
def test_what_cannot_work_is_refused_at_once(ann, root, options, message):
    with pytest.raises(InvalidOption, match=message):
        ann.submit(f"file://{root}/shared/large", **options)


def test_a_file_that_changes_while_the_job_waits_fails_it_by_name(reading, ann, root):
    folder = write_parts(root / "shared/changing", SMALL)
    done = ann.cluster(folder.as_uri(), k=2)
    workers = [reading.child(size).pid for size in ("small", "medium", "large")]
    for pid in workers:
        os.kill(pid, signal.SIGSTOP)
    try:
        job = ann.submit(folder.as_uri(), k=2)
        SMALL.head(9).write_parquet(folder / "part-03.parquet")
    finally:
        for pid in workers:
            os.kill(pid, signal.SIGCONT)
    with pytest.raises(SourceChanged, match=r"part-03\.parquet"):
        job.wait()
    assert reading.client.get(done.document["links"]["table"]).status_code == 409


def test_a_bucket_gives_the_result_of_the_same_files_on_disk(reading, ann, streamed, root, s3):
    for file in (root / "shared/large").iterdir():
        s3.put(f"open/large/{file.name}", file.read_bytes())
    s3.put("open/large/_SUCCESS", b"")
    job = ann.cluster("s3://bucket/open/large/", k=5)
    assert job.report == streamed.report
    s3.put("open/day=1/a b.csv", SMALL.write_csv().encode())
    s3.put("open/m.npy", written(np.save, np.eye(3)))
    assert ann.cluster(["s3://bucket/open/day=?/*.csv"] * 2, k=2).result["rows"] == 2 * len(SMALL)
    assert ann.cluster("s3://bucket/open/m.npy", k=3).result["sizes"] == [1, 1, 1]

    s3.put("open/large/part-09.parquet", b"PAR1 and no more")
    with pytest.raises(UnreadableFile, match=r"s3://bucket/open/large/part-09\.parquet") as failure:
        ann.cluster("s3://bucket/open/large", k=5)
    assert s3.secret not in f"{failure.value}{job.document}{reading.log.read_text()}"


def test_nothing_leads_out_of_a_prefix_in_a_bucket(ann, s3):
    s3.put("open-private/a.csv", b"x\n1\n")
    for path in ("open-private/a.csv", "open/../open-private/a.csv", "open*/a.csv", "*", "gone"):
        with pytest.raises(SourceNotAllowed):
            ann.submit(f"s3://bucket/{path}")
    with pytest.raises(InvalidOption, match="no file"):
        ann.submit("s3://bucket/open/%2e%2e/open-private/a.csv")


def test_the_recipe_in_the_docs_works_as_typed(reading, s3, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/sources.md").read_text()
    [recipe] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    for year in (2026, 2027):
        s3.put(f"open/events/{year}/part-0.parquet", written(SMALL.write_parquet))
    monkeypatch.chdir(tmp_path)
    recipe = recipe.replace('"http://localhost:8000"', f"{reading.url!r}, 'a'")
    exec(recipe.replace("bucket/events", "bucket/open/events"), names := {})
    assert pl.read_parquet("labels.parquet").columns == ["id", "cluster", "distance"]
    assert names["scored"].result["sizes"] == names["job"].result["sizes"]
