"""What the caller of a fit can see and change while it runs."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field


class Canceled(Exception):
    """The cancel flag was set."""


@dataclass
class Control:
    time_limit: float = math.inf
    cancel: threading.Event = field(default_factory=threading.Event)
    # Gets the fraction done and the best objective so far, which is infinite until there is one.
    on_progress: Callable[[float, float], None] = lambda fraction, best_objective: None
    threads: int | None = None
    started: float = field(default_factory=time.monotonic, init=False)

    @property
    def expired(self) -> bool:
        return time.monotonic() - self.started > self.time_limit

    def check(self) -> None:
        if self.cancel.is_set():
            raise Canceled
