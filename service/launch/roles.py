"""The three ways to run: everything, the API alone, or workers alone."""

import http.client
import ipaddress
import os
import secrets
import socket
import sys
import tempfile
import uuid
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from driftmeans.service.launch.private_redis import PrivateRedis
from driftmeans.service.launch.supervisor import CannotStart, Child, Supervisor
from driftmeans.worker.machine import sync_path
from driftmeans.worker.settings import Settings

# -P: a folder named `driftmeans` where the user stands must not shadow ours.
_PYTHON = (sys.executable, "-P", "-m")
_PRIVATE_PURGE_SECONDS = 45


def run_all(settings: Settings) -> None:
    settings = _with_key_from_file(settings)
    with ExitStack() as resources:
        environment = os.environ | {
            "DRIFTMEANS_HOST": settings.host,
            "DRIFTMEANS_API_KEYS": ",".join(settings.api_keys),
        }
        redis, locks, launcher_id = None, [], uuid.uuid4().hex
        if not settings.redis_url:
            redis = PrivateRedis(settings.data_dir, resources, max_bytes=settings.redis_max_bytes)
            environment |= _private_redis_settings(redis, settings)
            # Only one launcher at a time has this Redis, so worker slots carry over to the next.
            locks, launcher_id = [redis.lock], "private"
        # Bound here, so that callers queue up instead of being refused while the API restarts.
        listener = resources.enter_context(_listen(settings))
        api = Child(
            "api",
            [*_PYTHON, "driftmeans.service", str(listener.fileno())],
            {"env": environment, "pass_fds": [listener.fileno(), *locks]},
        )

        def is_up() -> bool:
            if redis:
                redis.check_alive()
            # With no workers the service is never ready, but /metrics shows that Redis has loaded.
            path = "/readyz" if settings.workers else "/metrics" if redis else "/healthz"
            return _answers(listener, path)

        supervisor = resources.enter_context(Supervisor())
        if redis:
            supervisor.start(redis.child)
        supervisor.start(api, *_workers(settings.workers, launcher_id, env=environment))
        if supervisor.run(until=is_up):
            _print_address(listener, settings)
            supervisor.run()


def run_api(settings: Settings) -> None:
    _require_redis(settings)
    settings = _with_key_from_file(settings)
    with _listen(settings) as listener:
        # Imported late: the other roles start sooner without the whole API.
        from driftmeans.service.server import serve_api

        _print_address(listener, settings)
        serve_api(listener, settings)


def run_workers(settings: Settings) -> None:
    _require_redis(settings)
    with Supervisor() as supervisor:
        supervisor.start(*_workers(max(settings.workers, 1), uuid.uuid4().hex))
        supervisor.run()


def _workers(count: int, launcher_id: str, **popen_options: Any) -> list[Child]:
    """Each gets a slot, by which its replacement finds the job that it died with."""
    if count == 0:
        return []
    medium = max(count // 4, 1)
    small = max((count - medium + 1) // 2, 1)
    counts = {"small": small, "medium": medium, "large": max(count - medium - small, 1)}
    return [
        Child(
            f"{size} worker",
            [*_PYTHON, "driftmeans.worker", size, f"{launcher_id}-{size}-{number}"],
            popen_options,
        )
        for size, workers in counts.items()
        for number in range(workers)
    ]


def _private_redis_settings(redis: PrivateRedis, settings: Settings) -> dict[str, str]:
    storage = settings.storage_url
    return {
        "DRIFTMEANS_REDIS_URL": redis.url,
        "DRIFTMEANS_REDIS_DIR": str(redis.folder),
        "DRIFTMEANS_PURGE_SECONDS": str(settings.purge_seconds or _PRIVATE_PURGE_SECONDS),
        "DRIFTMEANS_STORAGE_URL": (
            storage.get_secret_value() if storage else str(redis.folder.with_name("files"))
        ),
    }


def _with_key_from_file(settings: Settings) -> Settings:
    """The key belongs to the owner `default`, who also has all that was stored without keys."""
    if settings.api_keys or not settings.api_key_file:
        return settings.model_copy(update={"api_key_file": None})
    path = settings.api_key_file
    if not path.exists():
        _write_new_key(path)
    if not (key := path.read_text().strip()):
        raise CannotStart(f"DRIFTMEANS_API_KEY_FILE: {path} is empty; delete it to get a new key")
    return settings.model_copy(update={"api_keys": [f"default:{key}"]})


def _write_new_key(path: Path) -> None:
    """The file appears whole, and only once even if several replicas start together."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
        print(secrets.token_urlsafe(32), file=draft, flush=True)
        sync_path(draft.name)
        path.hardlink_to(draft.name)


def _require_redis(settings: Settings) -> None:
    if not settings.redis_url:
        raise CannotStart(
            "set DRIFTMEANS_REDIS_URL, such as redis://localhost:6379, to run one role; "
            "plain `driftmeans` brings its own Redis"
        )


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        address = socket.getaddrinfo(settings.host or None, settings.port, family)[0][4]
        is_private = ipaddress.ip_address(address[0]).is_loopback
        if not (is_private or settings.api_keys or settings.allow_no_auth):
            raise CannotStart(
                f"anyone who can reach {settings.host} could use this service; "
                "set DRIFTMEANS_API_KEYS, or DRIFTMEANS_ALLOW_NO_AUTH=1 if that is what you want"
            )
        return socket.create_server(address, family=family, backlog=2048)
    except OSError as error:
        reason = (error.strerror or "").partition(" (")[0].lower()
        raise CannotStart(
            f"cannot listen on {settings.host} port {settings.port}: {reason}; "
            "choose another with --port or --host"
        ) from None


def _own_address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _answers(listener: socket.socket, path: str) -> bool:
    try:
        with closing(http.client.HTTPConnection(_own_address(listener), timeout=0.5)) as api:
            api.request("GET", path)
            return api.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False


def _print_address(listener: socket.socket, settings: Settings) -> None:
    url = f"http://{_own_address(listener)}"
    key = " -H 'Authorization: Bearer YOUR_KEY'" if settings.api_keys else ""
    job = '{"data": [[0, 1], [0, 2], [9, 9]], "k": 2}'
    key_file = f"The API key is in {settings.api_key_file}\n" if settings.api_key_file else ""
    # The output may go to a file on a full disk.
    with suppress(OSError):
        print(
            f"\ndriftmeans is listening. The docs are at {url}/docs\n{key_file}Try it:\n\n"
            f"  curl{key} -d '{job}' '{url}/v1/jobs?wait=30'\n",
            flush=True,
        )
