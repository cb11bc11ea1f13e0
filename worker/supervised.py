"""How a supervised process ends with its supervisor, even one that was killed outright."""

import os
import signal
import sys
import threading


def follow_supervisor() -> None:
    """Turn the end of standard input, a pipe that only the supervisor holds, into SIGTERM."""

    def wait() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)

    # Ctrl-C during start-up has nothing to clean up, and should print nothing.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=wait, daemon=True).start()
