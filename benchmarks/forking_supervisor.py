"""Keeps three workers alive, as `driftmeans worker` does, but forks them from a warmed-up process.

The chaos benchmark kills hundreds, and each would otherwise take seconds to come back.
"""

import os
from typing import NoReturn

from driftmeans.worker.logs import configure_logging
from driftmeans.worker.process import serve_queue
from driftmeans.worker.runner import warm_up
from driftmeans.worker.settings import Settings
from driftmeans.worker.store.queues import SIZES, Size
from driftmeans.worker.supervised import follow_supervisor


def fork_worker(size: Size, settings: Settings) -> int:
    if pid := os.fork():
        return pid
    try:
        follow_supervisor()
        serve_queue(size, f"forked-{size}", settings)
    finally:
        os._exit(1)


def main() -> NoReturn:
    follow_supervisor()
    settings = Settings()
    configure_logging(settings.log_level)
    warm_up()
    workers = {fork_worker(size, settings): size for size in SIZES}
    while True:
        size = workers.pop(os.wait()[0])
        workers[fork_worker(size, settings)] = size


if __name__ == "__main__":
    main()
