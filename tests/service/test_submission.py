import pytest

from benchmarks.traffic import small_job

CSV = "id,spend,plan,empty\n" + "".join(f"r{n},{2 ** (n % 20)},{'ab'[n % 2]},\n" for n in range(60))


@pytest.mark.parametrize("is_dataset", [False, True])
def test_a_dry_run_says_what_the_job_then_does_and_stores_nothing(service, client, is_dataset):
    request = {"content": CSV, "params": {"k": 2}, "headers": {"Idempotency-Key": f"{is_dataset}"}}
    if is_dataset:
        dataset = client.post("/v1/datasets", content=request.pop("content")).json()
        request["params"]["dataset_id"] = dataset["id"]
    newest = client.get("/v1/jobs?limit=1").json()["jobs"]
    reply = client.post("/v1/jobs", **request | {"params": request["params"] | {"dry_run": True}})
    assert reply.status_code == 200
    assert [job["id"] for job in client.get("/v1/jobs?limit=1").json()["jobs"]] == [
        job["id"] for job in newest
    ]

    preview, job = reply.json(), service.run(**request)
    assert preview["columns"] == client.get(job["links"]["report"]).json()["columns"]
    assert preview["options"] == job["options"]
    assert preview["warnings"]
    assert preview["warnings"] == job["warnings"][: len(preview["warnings"])]


def test_a_dry_run_refuses_what_a_job_would(client):
    assert client.post("/v1/jobs", **small_job(k=1000, dry_run=True)).status_code == 422
