import io

import numpy as np
import polars as pl
import pytest

from benchmarks.traffic import blobs, npy

CSV = b"id,a,b\n007,0,1\n008,0,2\n009,,\n010,9,9\n"


@pytest.fixture(scope="module")
def links(service):
    return service.run(content=CSV, params={"k": 2, "scale": "none"})["links"]


def test_labels_in_every_form(client, links):
    assert client.get(links["labels"]).json() == {
        "labels": [0, 0, None, 1],
        "distances": [0.5, 0.5, None, 0],
        "ids": ["007", "008", "009", "010"],
    }
    as_npy = client.get(links["labels"], params={"format": "npy"})
    assert np.load(io.BytesIO(as_npy.content)).tolist() == [0, 0, -1, 1]
    as_csv = client.get(links["labels"], params={"format": "csv"})
    assert pl.read_csv(as_csv.content)["cluster"].to_list() == [0, 0, None, 1]


@pytest.mark.parametrize(
    ("page", "ids"),
    [
        ({"offset": 1, "limit": 2}, ["008", "009"]),
        ({"offset": 3, "limit": 9}, ["010"]),
        ({"offset": 10**30}, []),
        ({"limit": 0}, []),
    ],
)
def test_a_page_of_labels(client, links, page, ids):
    found = client.get(links["labels"], params=page).json()
    assert found["ids"] == ids
    assert len(found["labels"]) == len(found["distances"]) == len(ids)


def test_centroids_in_every_form(client, links):
    expected = [[0, 1.5], [9, 9]]
    assert client.get(links["centroids"]).json()["centroids"] == expected
    as_npy = client.get(links["centroids"], params={"format": "npy"})
    assert np.load(io.BytesIO(as_npy.content)).tolist() == expected


@pytest.mark.parametrize(("format", "read"), [("csv", pl.read_csv), ("parquet", pl.read_parquet)])
def test_the_table_comes_back_with_its_clusters(client, links, format, read):
    reply = client.get(links["table"], params={"format": format})
    table = read(io.BytesIO(reply.content))
    assert table.columns == ["id", "a", "b", "cluster", "distance", "cluster_name"]
    assert table["cluster"].to_list() == [0, 0, None, 1]
    assert f"clustered.{format}" in reply.headers["content-disposition"]


def test_the_report_as_json_and_as_a_page(client, links):
    assert client.get(links["report"]).json()["metrics"]["inertia"] == 0.5
    page = client.get(links["page"])
    assert page.headers["content-type"].startswith("text/html")
    assert "default-src 'none'" in page.headers["content-security-policy"]


def test_a_misspelt_parameter_is_not_ignored(client, links):
    assert "`format`" in client.get(links["labels"], params={"fromat": "csv"}).json()["detail"]


def test_results_of_many_chunks_are_whole_and_can_be_paged(service, client):
    rows = blobs(2**18, 2, 3)
    job = service.run(content=npy(rows), params={"k": 3, "effort": "fast"})
    whole = client.get(job["links"]["labels"]).json()
    centroids = np.array(client.get(job["links"]["centroids"]).json()["centroids"])
    assert whole["labels"] == ((rows[:, None] - centroids) ** 2).sum(2).argmin(1).tolist()
    page = client.get(job["links"]["labels"], params={"offset": 2**17 - 2, "limit": 4}).json()
    assert page["distances"] == whole["distances"][2**17 - 2 : 2**17 + 2]
    assert client.get(job["links"]["table"]).text.count("\n") == len(rows) + 1
