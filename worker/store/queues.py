"""The two RQ queues. Quick jobs have one to themselves, so they never wait behind long ones."""

from typing import Literal, get_args

from redis import Redis
from rq import Queue
from rq.serializers import JSONSerializer
from rq.worker_registration import WORKERS_BY_QUEUE_KEY

Size = Literal["small", "large"]
SIZES: tuple[Size, ...] = get_args(Size)

_SMALL_SECONDS = 0.15
# What loading, preparing and describing the table add to the fit.
_CELL_SECONDS = 2e-8
_COLUMN_SECONDS = 5e-5


def size_for(*, fit_seconds: float, rows: int, columns: int) -> Size:
    seconds = fit_seconds + columns * (_COLUMN_SECONDS + rows * _CELL_SECONDS)
    return "small" if seconds <= _SMALL_SECONDS else "large"


def open_queue(size: Size, redis: Redis) -> Queue:
    return Queue(f"driftmeans-{size}", connection=redis, serializer=JSONSerializer)


def queue_keys(size: Size, queue: Queue) -> dict[str, str]:
    """Where RQ keeps a queue's ids and workers, for the script."""
    return {
        "size": size,
        "waiting": queue.key,
        "taken": queue.intermediate_queue_key,
        "workers": WORKERS_BY_QUEUE_KEY % queue.name,
    }
