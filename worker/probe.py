"""A container's health check: `python -m worker.probe` fails with no ready worker here."""

import socket
import sys

from redis import Redis
from rq import Worker

from worker.settings import Settings

if __name__ == "__main__":
    with Redis.from_url(Settings().redis_address) as redis:
        hosts = {worker.hostname for worker in Worker.all(connection=redis)}
    sys.exit(0 if socket.gethostname() in hosts else "no worker on this host is ready")
