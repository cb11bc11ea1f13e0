"""Child processes that are restarted when they die, and that never outlive this one.

Each child's standard input is a pipe from here, and the child stops when it closes. The kernel
closes it too if this process is killed.
"""

import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import structlog

_POLL_SECONDS = 0.1
# Keeps a child that cannot start from spinning.
_RESTART_SECONDS = 1
_STOP_SECONDS = 8

log = structlog.get_logger()


class CannotStart(Exception):
    """Its message is the one line that the operator sees."""


@dataclass
class Child:
    name: str
    command: Sequence[str]
    popen_options: dict[str, Any] = field(default_factory=dict)
    process: subprocess.Popen[bytes] = field(init=False)
    started_at: float = field(init=False)

    def start(self) -> None:
        self.process = subprocess.Popen(self.command, stdin=subprocess.PIPE, **self.popen_options)
        self.started_at = time.monotonic()

    def restart(self) -> None:
        self.ask_to_stop()
        self.start()

    def restart_if_dead(self) -> None:
        code = self.process.poll()
        if code is not None and time.monotonic() > self.started_at + _RESTART_SECONDS:
            log.warning("restarting", process=self.name, pid=self.process.pid, exit_code=code)
            self.restart()

    def ask_to_stop(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()
        # A paused process would never notice.
        self.process.send_signal(signal.SIGCONT)

    def wait_or_kill(self, deadline: float) -> None:
        try:
            self.process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


class Supervisor:
    """Leaving the `with` block stops the children, group by group, last started first."""

    def __init__(self) -> None:
        self._groups: list[list[Child]] = []
        self._stopping = False

    def __enter__(self) -> Self:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            # Under nohup, a hang-up is meant to be ignored.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._stop)
        return self

    def __exit__(self, *_: object) -> None:
        for group in reversed(self._groups):
            deadline = time.monotonic() + _STOP_SECONDS
            for child in group:
                child.ask_to_stop()
            for child in group:
                child.wait_or_kill(deadline)

    def start(self, *children: Child) -> None:
        self._groups.append([])
        for child in children:
            child.start()
            self._groups[-1].append(child)

    def run(self, *, until: Callable[[], bool] = lambda: False) -> bool:
        """Keep the children alive. Returns True once `until` holds, or False if told to stop."""
        while not self._stopping:
            if until():
                return True
            for group in self._groups:
                for child in group:
                    child.restart_if_dead()
            time.sleep(_POLL_SECONDS)
        return False

    def _stop(self, *_: object) -> None:
        self._stopping = True
