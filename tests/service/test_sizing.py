import re

from benchmarks.harness import Service, eventually
from benchmarks.traffic import blobs, npy, small_job

TALL = npy(blobs(3_000_000, 4, 2))


def test_a_job_that_cannot_fit_is_refused_at_once_with_the_sizes(tmp_path):
    with Service(tmp_path, workers=0, settings={"max_worker_bytes": "160MiB"}) as service:
        client = service.client
        dataset = client.post("/v1/datasets", content=TALL).json()["id"]
        for request in ({"content": TALL}, {"json": {"dataset_id": dataset}}):
            reply = client.post("/v1/jobs?k=2", **request)
            assert reply.status_code == 413
            needed, table, work, allowed = map(int, re.findall(r"(\d+) MiB", reply.text))
            assert (table, allowed) == (46, 160)
            assert abs(needed - table - work) <= 1
        assert client.get("/v1/jobs").json()["jobs"] == []
        assert client.post("/v1/jobs", **small_job()).status_code == 202


def test_without_the_setting_the_api_asks_the_workers(service, tmp_path):
    with service.redis() as redis:
        elsewhere = {"redis_url": f"unix://{redis.get_connection_kwargs()['path']}?db=1"}
    small_host = elsewhere | {"max_worker_bytes": "160MiB"}
    with (
        Service(tmp_path, role="api", settings=elsewhere) as api,
        Service(tmp_path, role="worker", settings=small_host),
    ):
        eventually(lambda: api.client.get("/readyz").is_success)
        reply = api.client.post("/v1/jobs?k=5000", content=TALL)
        assert "allows a job 160 MiB" in reply.json()["detail"]
