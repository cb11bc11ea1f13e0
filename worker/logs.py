"""One JSON object a line on stderr. An exception is logged without its text or any value."""

import logging
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

_MOST_FRAMES = 40


class _Stderr(structlog.WriteLogger):
    """A log on a full disk must not fail the request or the job that writes to it."""

    def msg(self, message: str) -> None:
        with suppress(OSError):
            super().msg(message)

    debug = info = warning = error = msg


def configure_logging(level: str, *, whole_process: bool = True) -> None:
    """Without `whole_process`, other libraries' logging and uncaught errors are left alone."""
    steps: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        _describe_exception,
    ]
    render = structlog.processors.JSONRenderer()
    structlog.configure(
        processors=[*steps, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _Stderr(sys.stderr),
        cache_logger_on_first_use=True,
    )
    if not whole_process:
        return

    # Libraries are heard from warnings up: below that they log URLs, which may hold secrets.
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=render, foreign_pre_chain=steps)
    )
    logging.basicConfig(handlers=[handler], force=True)
    logging.disable(logging.INFO)
    logging.captureWarnings(True)
    logging.raiseExceptions = False
    # Its warnings quote the bytes of a malformed form.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)

    log = structlog.get_logger()
    sys.excepthook = lambda _, error, __: log.error("process crashed", exc_info=error)
    threading.excepthook = lambda crash: log.error("thread crashed", exc_info=crash.exc_value)


def _describe_exception(_: WrappedLogger, method: str, event: EventDict) -> EventDict:
    """Keep an exception's type and places. Its message may quote a caller's data."""
    # asyncio adds the exception's text on further lines.
    event["event"] = str(event["event"]).partition("\n")[0]
    error = event.pop("exc_info", None)
    if isinstance(error, tuple):
        error = error[1]
    if not isinstance(error, BaseException):
        return event
    event["error"] = type(error).__name__
    # A warning is about trouble that was foreseen, such as Redis being away, and may come often.
    if method != "warning":
        event["stack"] = _frames(error)
        if causes := [{"error": type(e).__name__, "stack": _frames(e)} for e in _causes(error)]:
            event["causes"] = causes
    return event


def _causes(error: BaseException) -> list[BaseException]:
    chain = [error]
    for link in chain:
        earlier = [link.__cause__ or link.__context__, *getattr(link, "exceptions", ())]
        chain += [cause for cause in earlier if cause is not None and cause not in chain]
    return chain[1:]


def _frames(error: BaseException) -> list[str]:
    """Outermost first. A file is named from its package down, as `driftmeans/worker/task.py`."""
    frames = []
    for frame, line in traceback.walk_tb(error.__traceback__):
        path, module = Path(frame.f_code.co_filename), str(frame.f_globals.get("__name__"))
        depth = module.count(".") + 1 + (path.name == "__init__.py")
        frames.append(f"{'/'.join(path.parts[-depth:])}:{line} in {frame.f_code.co_qualname}")
    return frames[-_MOST_FRAMES:]
