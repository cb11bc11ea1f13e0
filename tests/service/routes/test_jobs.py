import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sklearn.datasets import load_breast_cancer, load_iris

from benchmarks.harness import eventually
from benchmarks.traffic import finish, long_job, small_job, start, submit


@pytest.mark.parametrize(
    ("load", "k", "scale", "inertia", "f_measure", "sizes"),
    [
        (load_iris, 3, "none", 78.85144143, 0.891775, [62, 50, 38]),
        (load_iris, 3, "standard", 139.8204964, 0.833183, [53, 50, 47]),
        (load_breast_cancer, 2, "none", 77943099.88, 0.844337, [438, 131]),
        (load_breast_cancer, 2, "standard", 11595.46147, 0.909197, [380, 189]),
    ],
)
def test_known_answers(service, load, k, scale, inertia, f_measure, sizes):
    rows, classes = load(return_X_y=True)
    request = {"data": rows.tolist(), "true_labels": classes.tolist(), "k": k, "scale": scale}
    result = service.run(json=request)["result"]
    assert result["sizes"] == sizes
    assert result["metrics"]["inertia"] == pytest.approx(inertia, rel=1e-8)
    assert result["metrics"]["f_measure"] == pytest.approx(f_measure, abs=1e-6)


def test_a_job_that_ends_within_the_wait_is_still_a_202(client):
    reply = client.post("/v1/jobs?wait=30", **small_job())
    job = reply.json()
    assert reply.status_code == 202
    assert client.get(reply.headers["location"]).json() == job
    assert (job["status"], job["done"], job["attempts"]) == ("succeeded", True, 1)
    assert job["created_at"] <= job["started_at"] <= job["finished_at"] < job["expires_at"]
    assert job["progress"]["stage"] == "done"
    assert job["options"]["scale"] == "none"


def test_a_wait_that_runs_out_gives_the_job_as_it_stands(service, client):
    path = start(service, long_job())
    assert client.get(path, headers={"Prefer": "respond-async, wait=0.2"}).json()["done"] is False
    assert eventually(lambda: client.get(path).json()["progress"]["stage"] == "searching")
    for result in ("labels", "centroids", "table", "report"):
        assert client.get(f"{path}/{result}").status_code == 409
    client.delete(path)


def test_cancel_is_safe_to_repeat_and_frees_the_worker(service, client):
    running, queued = start(service, long_job()), submit(service, long_job())
    for path in (queued, running):
        canceled = client.post(f"{path}/cancel").json()
        assert canceled["status"] == "canceled"
        assert client.post(f"{path}/cancel").json() == canceled
    assert client.get(queued).json()["attempts"] == 0
    assert service.run(**long_job(0.1))["status"] == "succeeded"


def test_cancel_leaves_a_finished_job_alone(service, client):
    job = service.run(**small_job())
    assert client.post(f"/v1/jobs/{job['id']}/cancel").json() == job


def test_the_time_limit_gives_a_result_and_a_warning(service):
    job = service.run(**long_job(0.2))
    assert job["result"]["stop_reason"] == "time_limit"
    assert sum(job["result"]["sizes"]) == 20_000
    assert "time-limit" in [warning["code"] for warning in job["warnings"]]


def test_a_small_job_does_not_wait_behind_large_ones(service, client):
    large = [start(service, long_job()), submit(service, long_job())]
    assert service.run(**small_job())["status"] == "succeeded"
    assert [client.get(path).json()["status"] for path in large] == ["running", "queued"]
    for path in large:
        client.delete(path)


def test_a_failed_job_says_why(service, client):
    job = service.run(json={"data": [[1, 2], [2, 4], [3, 6]], "k": 2, "metric": "cosine"})
    assert job["status"] == "failed"
    assert "distinct" in job["error"]["detail"]
    assert "failed" in client.get(job["links"]["labels"]).json()["detail"]


def test_deleting_a_job_releases_those_who_wait_for_it(service, client):
    path = start(service, long_job())
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(client.get, path, params={"wait": 300}, timeout=30)
        time.sleep(0.1)
        assert client.delete(path).status_code == 204
        assert waiting.result().status_code == 404
    assert client.delete(path).status_code == 404


def test_the_list_is_newest_first_and_pages_without_gaps(service, client):
    ids = [service.run(**small_job())["id"] for _ in range(5)]
    first = client.get("/v1/jobs", params={"limit": 2, "status": "succeeded"}).json()
    client.delete(f"/v1/jobs/{ids[3]}")
    service.run(**small_job())
    second = client.get("/v1/jobs", params={"limit": 3, "cursor": first["next_cursor"]}).json()
    assert [job["id"] for job in first["jobs"] + second["jobs"]] == ids[::-1]
    assert client.get("/v1/jobs?status=queued").json() == {"jobs": [], "next_cursor": None}


def test_events_show_progress_and_end_with_the_finished_job(service, client):
    path = submit(service, long_job(0.8))
    reply = client.get(f"{path}/events")
    lines = reply.text.splitlines()
    names = [line.removeprefix("event: ") for line in lines if line.startswith("event: ")]
    jobs = [json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: ")]
    assert reply.headers["content-type"].startswith("text/event-stream")
    assert names == ["progress"] * (len(names) - 1) + ["done"]
    assert "searching" in [job["progress"]["stage"] for job in jobs]
    assert jobs[-1] == finish(service, path)
    assert client.get(f"{path}/events").text.count("event: ") == 1
    assert client.get("/v1/jobs/none/events").status_code == 404


def test_one_idempotency_key_gives_one_job_even_at_once(client):
    def post(_):
        return client.post("/v1/jobs", headers={"Idempotency-Key": "at once"}, **small_job())

    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(post, range(16)))
    assert {reply.status_code for reply in replies} == {202}
    assert len({reply.json()["id"] for reply in replies}) == 1


def test_an_idempotency_key_follows_the_content_of_a_form(client):
    def post(content, k):
        headers = {"Idempotency-Key": "form"}
        return client.post("/v1/jobs", headers=headers, files={"file": content}, data={"k": k})

    content = b"a,b\n1,2\n3,5\n9,9\n"
    first = post(content, "2").json()["id"]
    assert post(content, "2").json()["id"] == first
    for other in (post(content, "3"), post(content + b"4,4\n", "2")):
        assert other.json()["type"] == "urn:driftmeans:idempotency-mismatch"
    client.delete(f"/v1/jobs/{first}")
    assert post(content, "3").status_code == 202


@pytest.mark.parametrize("rows", [20, 50_000])
def test_an_idempotency_key_follows_the_data_in_json(client, rows):
    data, headers = [[row, row % 7] for row in range(rows)], {"Idempotency-Key": f"json {rows}"}
    first = client.post("/v1/jobs?wait=30", headers=headers, json={"k": 2, "data": data})
    again = client.post("/v1/jobs?seed=0", headers=headers, json={"k": 2, "data": data})
    assert again.json() == first.json()
    data[rows // 2][1] = 2**70
    assert client.post("/v1/jobs", headers=headers, json={"k": 2, "data": data}).status_code == 422
