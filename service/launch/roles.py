"""The three ways to run: everything, the API alone, or workers alone."""

import http.client
import ipaddress
import os
import socket
import sys
import uuid
from contextlib import ExitStack, closing
from typing import Any

from driftmeans.service.launch.private_redis import PrivateRedis
from driftmeans.service.launch.supervisor import CannotStart, Child, Supervisor
from driftmeans.worker.settings import Settings

# -P: a folder named `driftmeans` where the user stands must not shadow ours.
_PYTHON = (sys.executable, "-P", "-m")


def run_all(settings: Settings) -> None:
    with ExitStack() as resources:
        environment = os.environ | {"DRIFTMEANS_HOST": settings.host}
        redis, locks, fleet = None, [], uuid.uuid4().hex
        if not settings.redis_url:
            redis = PrivateRedis(settings.data_dir, resources, max_bytes=settings.redis_max_bytes)
            environment["DRIFTMEANS_REDIS_URL"] = redis.url
            # Only one launcher at a time has this Redis, so seats carry over to the next.
            locks, fleet = [redis.lock], "private"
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
            return _answers(listener, "/readyz" if settings.workers else "/healthz")

        supervisor = resources.enter_context(Supervisor())
        if redis:
            supervisor.start(redis.child)
        supervisor.start(api, *_workers(settings.workers, fleet=fleet, env=environment))
        if supervisor.run(until=is_up):
            _greet(listener, settings)
            supervisor.run()


def run_api(settings: Settings) -> None:
    _demand_redis(settings)
    with _listen(settings) as listener:
        # Imported late: the other roles start sooner without the whole API.
        from driftmeans.service.server import serve_api

        _greet(listener, settings)
        serve_api(listener, settings)


def run_workers(settings: Settings) -> None:
    _demand_redis(settings)
    with Supervisor() as supervisor:
        supervisor.start(*_workers(max(settings.workers, 1), fleet=uuid.uuid4().hex))
        supervisor.run()


def _workers(count: int, *, fleet: str, **popen_options: Any) -> list[Child]:
    """Each gets a seat, by which a replacement finds the job that it died with."""
    if count == 0:
        return []
    sizes = ["small"] * max(count // 2, 1) + ["large"] * (count - count // 2)
    return [
        Child(
            f"{size} worker",
            [*_PYTHON, "driftmeans.worker", size, f"{fleet}-{seat}"],
            popen_options,
        )
        for seat, size in enumerate(sizes)
    ]


def _demand_redis(settings: Settings) -> None:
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


def _greet(listener: socket.socket, settings: Settings) -> None:
    url = f"http://{_own_address(listener)}"
    key = " -H 'Authorization: Bearer YOUR_KEY'" if settings.api_keys else ""
    job = '{"data": [[0, 1], [0, 2], [9, 9]], "k": 2}'
    print(
        f"\ndriftmeans is listening. The docs are at {url}/docs\nTry it:\n\n"
        f"  curl{key} -d '{job}' '{url}/v1/jobs?wait=30'\n",
        flush=True,
    )
