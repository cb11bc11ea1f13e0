"""One JSON object a line on stderr, with no traceback and no text from an exception."""

import logging
import sys
import threading
import traceback
from pathlib import Path

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger


def configure_logging(level: str) -> None:
    steps: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        _name_exception,
    ]
    render = structlog.processors.JSONRenderer()
    structlog.configure(
        processors=[*steps, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )

    # Libraries are heard from warnings up: below that they log URLs, which may hold secrets.
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=render, foreign_pre_chain=steps)
    )
    logging.basicConfig(handlers=[handler], force=True)
    logging.disable(logging.INFO)
    logging.captureWarnings(True)
    # Its warnings quote the bytes of a malformed form.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)

    log = structlog.get_logger()
    sys.excepthook = lambda _, error, __: log.error("process crashed", exc_info=error)
    threading.excepthook = lambda crash: log.error("thread crashed", exc_info=crash.exc_value)


def _name_exception(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    """Keep an exception's type and place. Its message may quote a caller's data."""
    # asyncio adds the exception's text on further lines.
    event["event"] = str(event["event"]).partition("\n")[0]
    error = event.pop("exc_info", None)
    if isinstance(error, tuple):
        error = error[1]
    if isinstance(error, BaseException):
        event["error"] = type(error).__name__
        frames = traceback.extract_tb(error.__traceback__)
        ours = [frame for frame in frames if "driftmeans" in Path(frame.filename).parts]
        for frame in (ours or frames)[-1:]:
            event["at"] = f"{Path(frame.filename).name}:{frame.lineno}"
    return event
