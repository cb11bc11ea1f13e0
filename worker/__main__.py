"""One worker process, as the supervisor starts it: `python -m worker small|large SEAT`."""

import sys

from worker.lifeline import follow_supervisor

if __name__ == "__main__":
    follow_supervisor()

    from worker.logs import configure_logging
    from worker.process import serve_queue
    from worker.settings import Settings

    settings = Settings()
    configure_logging(settings.log_level)
    serve_queue("small" if sys.argv[1] == "small" else "large", sys.argv[2], settings)
