"""The API process, as the supervisor starts it: `python -m service LISTENING_DESCRIPTOR`."""

import socket
import sys

from worker.lifeline import follow_supervisor

if __name__ == "__main__":
    follow_supervisor()

    from service.server import serve_api
    from worker.logs import configure_logging
    from worker.settings import Settings

    settings = Settings()
    configure_logging(settings.log_level)
    serve_api(socket.socket(fileno=int(sys.argv[1])), settings)
