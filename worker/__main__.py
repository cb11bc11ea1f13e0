"""A worker process that the supervisor starts: `python -m driftmeans.worker small|large SEAT`."""

import sys

from driftmeans.worker.lifeline import follow_supervisor

if __name__ == "__main__":
    follow_supervisor()

    from driftmeans.worker.logs import configure_logging
    from driftmeans.worker.process import serve_queue
    from driftmeans.worker.settings import Settings

    settings = Settings()
    configure_logging(settings.log_level)
    serve_queue("small" if sys.argv[1] == "small" else "large", sys.argv[2], settings)
