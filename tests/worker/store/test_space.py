"""A disk of 40 MB that holds everything, the log included, and a Redis with little memory."""

import shutil

import pytest

from benchmarks.harness import OutsideRedis, Service, eventually
from benchmarks.servers import fill_disk, small_disk
from benchmarks.traffic import blobs, finish, npy, small_job, submit


@pytest.fixture(scope="module")
def service(disk):
    with Service(disk, settings={"purge_seconds": 1}) as running:
        yield running


def is_on_disk(folder, text):
    def holds(path):
        try:
            return path.is_file() and text in path.read_bytes()
        except FileNotFoundError:
            return True  # A rewrite is under way.

    return any(map(holds, folder.rglob("*")))


def people(rows, name):
    return ("customer_id,x\n" + "".join(f"{name}{row},{row % 7}\n" for row in range(rows))).encode()


@pytest.mark.parametrize("rows", [50, 20_000])
def test_deleted_rows_leave_the_disk(service, disk, rows):
    job = service.run(content=people(rows, "Zebedee"), params={"k": 2})
    assert is_on_disk(disk, b"Zebedee")
    service.client.delete(job["links"]["self"]).raise_for_status()
    eventually(lambda: not is_on_disk(disk, b"Zebedee"))


def test_every_202_survives_filling_the_disk_and_deleting_frees_it(service, disk):
    client, paths, free = service.client, [], shutil.disk_usage(disk).free
    for rows in (20_000, 500):
        request = {"content": npy(blobs(rows, 30, 2)), "params": {"k": 2, "effort": "fast"}}
        while (reply := client.post("/v1/jobs?wait=30", **request)).status_code == 202:
            paths.append(reply.headers["location"])
            if rows == 20_000:
                warned = service.metrics()["space_low", "storage_disk"]
        assert reply.status_code == 507
        assert "disk" in reply.json()["detail"]
    assert warned == 1
    eventually(lambda: "space is running out" in service.log.read_text())

    service.kill()
    service.start()
    assert {finish(service, path)["status"] for path in paths} == {"succeeded"}
    for path in paths:
        client.delete(path).raise_for_status()
    assert service.run(**request)["status"] == "succeeded"
    eventually(lambda: shutil.disk_usage(disk).free > free - 2**20)


def test_the_warning_comes_before_the_first_refusal_of_a_large_upload(service):
    content = npy(blobs(2_200_000, 2, 2))
    path = service.client.post("/v1/datasets", content=content).headers["location"]
    assert service.metrics()["space_low", "storage_disk"] == 1
    assert service.client.post("/v1/datasets", content=content).status_code == 507
    service.client.delete(path).raise_for_status()
    assert service.metrics()["space_low", "storage_disk"] == 0


def test_a_disk_that_another_program_fills_stops_only_uploads(service, disk):
    client, jobs = service.client, [service.run(**small_job()) for _ in range(3)]
    for job in jobs:
        filler = fill_disk(disk)
        refused = client.post("/v1/jobs", **small_job())
        assert refused.status_code == 507
        assert "disk" in refused.json()["detail"]
        for path in (job["links"]["labels"], "/v1/jobs", "/metrics"):
            client.get(path).raise_for_status()
        assert client.delete(job["links"]["self"]).status_code == 204
    fill_disk(disk)
    service.stop()
    service.start(wait=False)
    eventually(lambda: client.get("/v1/jobs").is_success, seconds=120)
    filler.unlink()
    assert service.run(**small_job())["status"] == "succeeded"


@pytest.mark.usefixtures("disk")
def test_an_own_redis_that_cannot_write_its_log_still_serves_reads(tmp_path):
    with (
        small_disk(tmp_path / "disk", 10) as disk,
        OutsideRedis(disk / "own") as redis,
        Service(tmp_path, settings={"redis_url": redis.url}) as service,
    ):
        client, job = service.client, service.run(**small_job())
        assert "power cut can lose" in service.log.read_text()
        filler = fill_disk(disk)
        refused = client.post("/v1/jobs", content=npy(blobs(5000, 2, 2)))
        assert refused.status_code == 507
        assert "disk" in refused.json()["detail"]
        for path in (job["links"]["self"], job["links"]["labels"], "/v1/jobs", "/metrics"):
            client.get(path).raise_for_status()
        filler.unlink()
        eventually(lambda: client.delete(job["links"]["self"]).status_code == 204)
        assert service.run(**small_job())["status"] == "succeeded"


def test_a_table_and_results_larger_than_redis_go_to_files(tmp_path):
    with Service(tmp_path, settings={"redis_max_bytes": "24MiB"}) as service:
        job = service.run(content=npy(blobs(3_000_000, 2, 2)), params={"k": 2, "effort": "fast"})
        labels = service.client.get(job["links"]["labels"], params={"offset": 2_999_990}).json()
        assert len(labels["labels"]) == 10


def test_without_files_a_result_that_does_not_fit_fails_and_the_queue_moves_on(tmp_path):
    with (
        OutsideRedis(tmp_path / "redis", "--maxmemory", "24mb") as redis,
        Service(tmp_path, settings={"redis_url": redis.url}) as service,
    ):
        options = {"k": 2, "effort": "fast"}
        tall = {"content": npy(blobs(1_700_000, 1, 2)), "params": options}
        path = submit(service, tall)
        behind = submit(service, tall | {"content": npy(blobs(100_000, 1, 2))})
        error = finish(service, path)["error"]
        assert error["type"] == "urn:driftmeans:store-full"
        assert "20.4 MB" in error["detail"]
        assert finish(service, behind)["status"] == "succeeded"
        service.client.delete(path)
        content = npy(blobs(2_200_000, 1, 2))
        replies = [service.client.post("/v1/datasets", content=content) for _ in range(2)]
        assert [reply.status_code for reply in replies] == [201, 507]
