"""Starts the real service on loopback, for tests and benchmarks alike."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families
from redis import Redis, RedisError

from driftmeans.service.launch.private_redis import server_program

T = TypeVar("T")

COMMAND = [str(Path(sys.executable).with_name("driftmeans"))]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def eventually(check: Callable[[], T], *, seconds: float = 30) -> T:
    """Repeat `check` until it gives something true. A server that is not up yet counts as false."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError, RedisError):
            if found := check():
                return found
        time.sleep(0.02)
    raise TimeoutError(f"still not so after {seconds} s")


def environment(settings: Mapping[str, object]) -> dict[str, str]:
    """This process's environment, with only the given DRIFTMEANS_* settings."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("DRIFTMEANS_")}
    return kept | {f"DRIFTMEANS_{name.upper()}": str(value) for name, value in settings.items()}


class Service:
    """`driftmeans`, or one role of it, with its data and its log in `folder`."""

    def __init__(
        self,
        folder: Path,
        *,
        role: str | None = None,
        settings: Mapping[str, object] | None = None,
        workers: int = 3,
        command: list[str] = COMMAND,
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder / f"{role or 'service'}-{self.port}.log"
        self.client = httpx.Client(base_url=self.url, timeout=600, trust_env=False)
        self.settings = {
            "port": self.port,
            "data_dir": folder,
            "workers": workers,
            **(settings or {}),
        }
        self._role, self._command = role, command

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self.client.close()

    def start(self, *, wait: bool = True) -> None:
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(
                [*self._command, *filter(None, [self._role])],
                env=environment(self.settings),
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        if wait:
            eventually(self._is_up, seconds=240)

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait(30)

    def kill(self) -> None:
        """SIGKILL for the whole tree, with no chance for one process to react to another's end."""
        tree = [psutil.Process(self.process.pid), *self.children()]
        for action in (psutil.Process.suspend, psutil.Process.kill):
            for process in tree:
                with suppress(psutil.NoSuchProcess):
                    action(process)
        self.process.wait()

    def children(self) -> list[psutil.Process]:
        return psutil.Process(self.process.pid).children(recursive=True)

    def child(self, kind: str) -> psutil.Process:
        """The `api` process, the `redis` one, or the first worker of a queue, such as `small`."""
        mark = {"api": "-m driftmeans.service", "redis": "-server"}.get(
            kind, f"-m driftmeans.worker {kind}"
        )

        def find() -> psutil.Process | None:
            for process in psutil.Process(self.process.pid).children():
                with suppress(psutil.NoSuchProcess):
                    if mark in " ".join(process.cmdline()):
                        return process
            return None

        found = eventually(find)
        assert found
        return found

    def redis(self) -> Redis:
        """A new client of the private Redis."""
        command = psutil.Process(self.child("api").pid).environ()
        return Redis.from_url(command["DRIFTMEANS_REDIS_URL"])

    def metrics(self) -> dict[tuple[str, ...], float]:
        """Each sample, by its name without the prefix and then its labels' values."""
        families = text_string_to_metric_families(self.client.get("/metrics").text)
        return {
            (sample.name.removeprefix("driftmeans_"), *sorted(sample.labels.values())): sample.value
            for family in families
            for sample in family.samples
        }

    def run(self, **request: Any) -> dict[str, Any]:
        """Submit a job, with httpx's `json`, `content`, `files` or `params`, and await its end."""
        headers = {"Prefer": "wait=590", **request.pop("headers", {})}
        reply = self.client.post("/v1/jobs", headers=headers, **request)
        if reply.status_code != 202:
            raise RuntimeError(f"{reply.status_code}: {reply.text}")
        job: dict[str, Any] = reply.json()
        return job

    def _is_up(self) -> bool:
        said = self.log.read_bytes()[self._log_start :].decode()
        if self.process.poll() is not None:
            raise RuntimeError(f"driftmeans has stopped:\n{said}")
        workers = 0 if self._role == "api" else self.settings["workers"]
        if said.count("worker ready") < int(str(workers)):
            return False
        path = "/readyz" if workers else "/healthz"
        return self._role == "worker" or self.client.get(path).is_success


class OutsideRedis:
    """A password-protected Redis on a TCP port, as an operator would bring."""

    def __init__(self, folder: Path, *options: str, password: str | None = None) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.port, self.password = free_port(), password or os.urandom(8).hex()
        self.url = f"redis://:{self.password}@127.0.0.1:{self.port}"
        self.client = Redis.from_url(self.url)
        self._command = [
            *(server_program(), "--bind", "127.0.0.1", "--port", str(self.port)),
            *("--requirepass", self.password, "--dir", str(folder), "--save", ""),
            *("--appendonly", "yes", "--maxmemory", "2gb", *options),
        ]

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.client.close()
        self.kill()

    def start(self) -> None:
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        eventually(self.client.ping)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
