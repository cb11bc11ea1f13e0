"""The whole tree of processes: starting, stopping, and being killed."""

import signal
import socket
import subprocess

import psutil
import pytest

from benchmarks.harness import COMMAND, Service, environment, eventually, free_port
from benchmarks.traffic import finish, long_job, small_job, start, submit


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    # Deep enough that a socket's path would not fit in it.
    folder = tmp_path_factory.mktemp("tree") / ("a folder with spaces " * 5)
    with Service(folder) as running:
        yield running


def refusal(*arguments, **settings):
    ran = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env=environment(settings),
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert ran.returncode == 1
    (line,) = ran.stderr.splitlines()
    return line


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_greeting_gives_the_docs_and_a_curl_line_that_works(service):
    eventually(lambda: "curl" in service.log.read_text())
    lines = service.log.read_text().splitlines()
    assert any(f"{service.url}/docs" in line for line in lines)
    curl = next(line for line in lines if "curl" in line)
    assert b'"succeeded"' in subprocess.run(curl, shell=True, capture_output=True).stdout


def test_a_taken_folder_or_port_gets_one_line(service, tmp_path):
    assert "in use" in refusal("--data-dir", service.folder, "--port", free_port())
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in refusal("--data-dir", tmp_path, "--port", taken.getsockname()[1])


def test_a_bad_setting_gets_one_line_without_its_value(tmp_path):
    assert "DRIFTMEANS_REDIS_URL" in refusal("worker")
    assert "DRIFTMEANS_MAX_K" in refusal(max_k="many")
    assert "hunter2" not in refusal("api", redis_url="redis://me:hunter2")
    assert "DRIFTMEANS_API_KEYS" in refusal("--host", "0.0.0.0", data_dir=tmp_path)


def test_a_dead_api_comes_back(service):
    job = service.run(**small_job())
    service.child("api").kill()
    assert eventually(lambda: service.client.get(job["links"]["self"]).json() == job)


@pytest.mark.parametrize("victim", ["tree", "parent"])
def test_nothing_is_lost_to_a_kill_straight_after_a_202(service, victim):
    client, children = service.client, service.children()
    done = service.run(**small_job())
    dataset = client.post("/v1/datasets", content=b"a\n1\n2\n").headers["location"]
    client.put("/v1/models/kept", json={"job_id": done["id"]}).raise_for_status()
    paths = [done["links"]["self"], done["links"]["labels"], dataset, "/v1/models/kept"]
    before = [client.get(path).json() for path in paths]
    unfinished = [start(service, long_job(0.5)), submit(service, long_job(0.2))]
    if victim == "tree":
        service.kill()
    else:
        service.process.kill()
        service.process.wait()

    service.start()
    assert all(map(is_gone, children))
    assert [client.get(path).json() for path in paths] == before
    assert [finish(service, path)["status"] for path in unfinished] == ["succeeded"] * 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_leaves_no_process_and_costs_no_attempt(service, number):
    path, children = start(service, long_job()), service.children()
    service.process.send_signal(number)
    assert service.process.wait(30) == 0
    assert all(map(is_gone, children))
    assert "Traceback" not in service.log.read_text()

    service.start()
    eventually(lambda: service.client.get(path).json()["status"] == "running")
    assert service.client.post(f"{path}/cancel").json()["attempts"] == 1
