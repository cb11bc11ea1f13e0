"""The API process that the supervisor starts: `python -m driftmeans.service SOCKET_DESCRIPTOR`."""

import socket
import sys

from driftmeans.worker.supervised import follow_supervisor

if __name__ == "__main__":
    follow_supervisor()

    from driftmeans.service.server import serve_api
    from driftmeans.worker.logs import configure_logging
    from driftmeans.worker.settings import Settings

    settings = Settings()
    configure_logging(settings.log_level)
    serve_api(socket.socket(fileno=int(sys.argv[1])), settings)
