"""What an operator would bring, on loopback: S3, Dask, a proxy for Redis, and a small disk."""

import json
import os
import select
import shutil
import socket
import socketserver
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

import httpx
from pyarrow import fs

from benchmarks.harness import OutsideRedis, eventually, free_port


class S3Server:
    """SeaweedFS with one bucket. It needs `weed` on PATH."""

    def __init__(self, folder: Path) -> None:
        # With this, and an endpoint, region and key in the URL, no client asks anybody else.
        os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
        folder.mkdir(parents=True, exist_ok=True)
        self.port, self.secret = free_port(), os.urandom(8).hex()
        identity = {
            "name": "tests",
            "credentials": [{"accessKey": "tests", "secretKey": self.secret}],
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        servers = ("master", "volume", "filer")
        ports = [f"{server}.port{kind}" for server in servers for kind in ("", ".grpc")]
        options = {name: free_port() for name in [*ports, "s3.port.grpc"]} | {
            "dir": folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 1024,
            "volume.max": 100,
            "volume.minFreeSpace": "1MiB",
            "s3": "true",
            "s3.port": self.port,
            "s3.port.iceberg": 0,
            "s3.config": folder / "s3.json",
        }
        self._command = ["weed", "server", *(f"-{name}={value}" for name, value in options.items())]
        self._folder = folder

    def __enter__(self) -> Self:
        with (self._folder / "weed.log").open("ab") as log:
            self.process = subprocess.Popen(self._command, cwd=self._folder, stdout=log, stderr=log)
        try:
            eventually(lambda: httpx.get(f"http://127.0.0.1:{self.port}", trust_env=False))
            self._client, _ = fs.FileSystem.from_uri(self.url() + "&allow_bucket_creation=true")
            self._client.create_dir("bucket")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    def url(self, prefix: str = "data", *, port: int | None = None) -> str:
        """For DRIFTMEANS_STORAGE_URL. `port` is that of a proxy."""
        where = f"endpoint_override=127.0.0.1:{port or self.port}&scheme=http&region=us-east-1"
        return f"s3://tests:{self.secret}@bucket/{prefix}?{where}"

    def put(self, path: str, content: bytes) -> None:
        with self._client.open_output_stream(f"bucket/{path}", compression=None) as file:
            file.write(content)

    def files(self, prefix: str = "data") -> list[str]:
        selector = fs.FileSelector(f"bucket/{prefix}", recursive=True, allow_not_found=True)
        return [entry.path for entry in self._client.get_file_info(selector) if entry.is_file]


class DaskCluster:
    """A scheduler, and worker processes of one thread each."""

    def __init__(self, folder: Path, workers: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._count, self._port = folder, workers, free_port()
        self.url = f"tcp://127.0.0.1:{self._port}"
        self.workers: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> Self:
        self.scheduler = self._start("scheduler", "--port", str(self._port))
        try:
            self.add_workers(self._count)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for process in (*self.workers, self.scheduler):
            process.kill()
            process.wait()

    def add_workers(self, count: int) -> None:
        options = ("--nthreads", "1", "--no-nanny", "--memory-limit", "0")
        self.workers += [self._start("worker", self.url, *options) for _ in range(count)]
        log = self._folder / "worker.log"
        if count:
            eventually(lambda: log.read_text().count("Registered") >= len(self.workers), seconds=99)

    def _start(self, role: str, *options: str) -> subprocess.Popen[bytes]:
        loopback = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")
        with (self._folder / f"{role}.log").open("ab") as log:
            return subprocess.Popen(
                [sys.executable, "-m", "dask", role, *options, *loopback],
                env=os.environ | {"NUMBA_NUM_THREADS": "1", "POLARS_MAX_THREADS": "1"},
                cwd=self._folder,
                stdout=log,
                stderr=log,
            )


class Proxy(socketserver.ThreadingTCPServer):
    """New connections go to `target`. While `passing` is clear, all traffic is held back."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, target: int) -> None:
        super().__init__(("127.0.0.1", 0), None)
        self.port, self.target, self.passing = self.server_address[1], target, threading.Event()
        self.passing.set()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.passing.set()
        self.shutdown()
        self.server_close()

    def finish_request(self, near: socket.socket, _: object) -> None:
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.target)) as far:
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while source := select.select([near, far], [], [])[0][0]:
                if not (data := source.recv(2**20)):
                    return
                self.passing.wait()
                (far if source is near else near).sendall(data)


class RedisPair:
    """A primary and its replica behind one address, as a managed Redis has them."""

    def __init__(self, primary: OutsideRedis, replica: OutsideRedis, proxy: Proxy) -> None:
        self.primary, self.replica, self._proxy = primary, replica, proxy
        self.url = primary.url.replace(f":{primary.port}", f":{proxy.port}")

    def fail_over(self) -> None:
        """The two change roles. Connections that are open stay with the old primary."""
        eventually(lambda: self.primary.client.info().get("slave0", {}).get("state") == "online")
        self.primary.client.execute_command("FAILOVER")
        eventually(lambda: self.replica.client.info()["role"] == "master")
        self.primary, self.replica = self.replica, self.primary
        self._proxy.target = self.primary.port


@contextmanager
def redis_pair(folder: Path) -> Iterator[RedisPair]:
    password = os.urandom(8).hex()
    options = ("--masterauth", password, "--repl-diskless-sync-delay", "0")
    with OutsideRedis(folder / "one", *options, password=password) as primary:
        follow = ("--replicaof", "127.0.0.1", str(primary.port))
        with (
            OutsideRedis(folder / "two", *options, *follow, password=password) as replica,
            Proxy(primary.port) as proxy,
        ):
            yield RedisPair(primary, replica, proxy)


class CannotMount(Exception):
    """Mounting takes root, on Linux."""


@contextmanager
def small_disk(folder: Path, megabytes: int) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", str(folder)]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        raise CannotMount
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill_disk(folder: Path) -> Path:
    """Take every free byte, as another program might. Returns the file that has them."""
    filler = folder / "filler"
    with suppress(OSError), filler.open("ab", buffering=0) as file:
        while file.write(bytes(2**20)):
            pass
    return filler
