"""A worker process that the supervisor starts: `python -m driftmeans.worker QUEUE WORKER_SLOT`."""

import sys

from driftmeans.worker.supervised import follow_supervisor

if __name__ == "__main__":
    follow_supervisor()

    from driftmeans.worker.logs import configure_logging
    from driftmeans.worker.process import serve_queue
    from driftmeans.worker.settings import Settings
    from driftmeans.worker.store.queues import SIZES

    settings = Settings()
    configure_logging(settings.log_level)
    serve_queue(next(size for size in SIZES if size == sys.argv[1]), sys.argv[2], settings)
