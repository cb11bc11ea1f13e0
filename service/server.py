"""The API as a process."""

import os
import resource
import signal
import socket
import sys
from contextlib import suppress

import uvicorn

from driftmeans.service.app import create_app
from driftmeans.service.context import SharedState
from driftmeans.service.protocol import HttpProtocol
from driftmeans.worker.settings import Settings


class _Server(uvicorn.Server):
    def __init__(self, shared: SharedState) -> None:
        super().__init__(
            uvicorn.Config(
                create_app(shared),
                http=HttpProtocol,
                ws="none",
                log_config=None,
                access_log=False,
                server_header=False,
                # Longer than clients and proxies keep theirs, so that it is they who hang up.
                timeout_keep_alive=75,
                timeout_graceful_shutdown=5,
            )
        )
        self._shared = shared

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # uvicorn waits for open requests, so those that wait for a job are answered first.
        self._shared.events.close()
        await super().shutdown(sockets)


def serve_api(listener: socket.socket, settings: Settings) -> None:
    """Serve until SIGTERM or SIGINT."""
    # Each waiting client takes a descriptor, and the usual allowance is 1,024.
    with suppress(ValueError):
        ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (ceiling, ceiling))
    # A thread that reads a file in Python gives way to the event loop sooner.
    sys.setswitchinterval(0.001)
    # uvicorn raises the signal again once it has shut down. No thread is worth waiting for then.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: os._exit(0))
    _Server(SharedState(settings)).run([listener])
