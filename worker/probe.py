"""A container's health check. It fails if no worker on this host is ready."""

import socket
import sys

from redis import Redis
from rq import Worker

from driftmeans.worker.settings import Settings

if __name__ == "__main__":
    with Redis.from_url(Settings().redis_address) as redis:
        hosts = {worker.hostname for worker in Worker.all(connection=redis)}
    sys.exit(0 if socket.gethostname() in hosts else "no worker on this host is ready")
