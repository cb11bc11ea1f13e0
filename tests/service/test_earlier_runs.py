"""`match` and `warm_start` through the running service."""

from tests.pipeline import blobs, grid, records


def test_an_earlier_job_supplies_k_the_encoding_and_a_start(service):
    rows = records(blobs(grid(6)), "a", "b")
    first = service.run(json={"data": rows, "k": 4})
    later = {"data": [*rows, {"a": 30, "b": 6}], "match": first["id"], "warm_start": first["id"]}
    second = service.run(json=later)
    assert (second["options"]["k"], second["options"]["algorithm"]) == (4, "kmeans")
    before, now = (service.client.get(job["links"]["centroids"]).json() for job in (first, second))
    assert now["scaling"] == before["scaling"]
    assert service.run(json=later | {"k": "auto"})["result"]["k"] == 6


def test_an_unknown_warm_start_is_refused_by_name(service):
    reply = service.client.post("/v1/jobs", json={"data": [[0], [1]], "warm_start": "nobody"})
    assert reply.status_code == 422
    assert reply.json()["detail"].startswith("warm_start: there is no job or model called 'nobody'")
