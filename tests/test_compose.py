"""The compose file's commands and settings, run on loopback without Docker."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
import yaml
from redis import Redis

from benchmarks.harness import Service, eventually, free_port
from benchmarks.servers import DaskCluster
from benchmarks.traffic import long_job
from driftmeans.service.launch.private_redis import server_program

COMPOSE = yaml.safe_load((Path(__file__).parents[1] / "docker-compose.yml").read_text())
SERVICES = COMPOSE["services"]


def with_defaults(text):
    return re.sub(r"\$\{\w+:-(.*?)\}", r"\1", text).replace("$$", "$")


@contextmanager
def redis_container(folder, port):
    programs = folder / "bin"
    if not programs.exists():
        programs.mkdir()
        for name in ("redis-server", "redis-check-aof"):
            (programs / name).symlink_to(server_program())
        entrypoint = programs / "docker-entrypoint.sh"
        entrypoint.write_text(f'#!/bin/sh\nexec "$@" --bind 127.0.0.1 --port {port}\n')
        entrypoint.chmod(0o700)
    command = list(map(with_defaults, SERVICES["redis"]["command"]))
    path = {"PATH": f"{programs}:{os.environ['PATH']}"}
    with subprocess.Popen(command, cwd=folder, env=path, stdout=subprocess.DEVNULL) as process:
        try:
            with Redis.from_url(f"redis://127.0.0.1:{port}") as client:
                eventually(client.ping)
            yield
        finally:
            process.kill()


def container(role, folder, redis_port):
    settings = {
        name.removeprefix("DRIFTMEANS_").lower(): with_defaults(value).replace("/data", str(folder))
        for name, value in SERVICES[role]["environment"].items()
    }
    on_loopback = {"host": "127.0.0.1", "redis_url": f"redis://127.0.0.1:{redis_port}"}
    return Service(folder, role=role, settings=settings | on_loopback)


@pytest.mark.parametrize("service", ["redis", "dask-scheduler"])
def test_what_has_no_password_is_on_no_network_that_others_can_reach(service):
    assert "ports" not in SERVICES[service]
    assert all(COMPOSE["networks"][name]["internal"] for name in SERVICES[service]["networks"])


def test_a_dask_worker_joins_and_listens_only_where_it_meets_the_scheduler(tmp_path):
    with DaskCluster(tmp_path, workers=0) as cluster:
        *shell, script = map(with_defaults, SERVICES["dask-worker"]["command"])
        script = script.replace("tcp://dask-scheduler:8786", cluster.url)
        worker = subprocess.Popen(
            [*shell, script.replace("dask-scheduler", "127.0.0.1")],
            env=os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"},
            stderr=subprocess.DEVNULL,
        )
        cluster.workers.append(worker)
        eventually(
            lambda: "Register worker" in (tmp_path / "scheduler.log").read_text(), seconds=99
        )
        sockets = psutil.Process(worker.pid).net_connections()
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_it_needs_a_key_by_default_and_survives_a_power_cut(tmp_path):
    port = free_port()
    with redis_container(tmp_path, port), container("api", tmp_path, port) as api:
        assert api.client.post("/v1/jobs", **long_job(0.2)).status_code == 401
        key = (tmp_path / "api-key").read_text().strip()
        headers = {"Authorization": f"Bearer {key}", "Host": "api:8000"}  # as a neighbour calls
        path = api.client.post("/v1/jobs", **long_job(0.2), headers=headers).headers["location"]
        assert key not in api.log.read_text()
        assert "not safe" not in api.log.read_text()
    assert list(tmp_path.glob("files/*/*/table.0"))

    with next(tmp_path.glob("appendonlydir/*.incr.aof")).open("ab") as log:
        log.write(bytes(4096))
    with (
        redis_container(tmp_path, port),
        container("api", tmp_path, port) as api,
        container("worker", tmp_path, port),
    ):
        job = api.client.get(path, params={"wait": 60}, headers=headers).json()
        assert job["status"] == "succeeded"
