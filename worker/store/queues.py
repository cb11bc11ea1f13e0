"""The two RQ queues. Quick jobs have one to themselves, so they never wait behind long ones."""

from typing import Literal, get_args

from redis import Redis
from rq import Queue
from rq.serializers import JSONSerializer
from rq.worker_registration import WORKERS_BY_QUEUE_KEY

Size = Literal["small", "large"]
SIZES: tuple[Size, ...] = get_args(Size)

_SMALL_SECONDS = 0.15


def size_for(estimated_seconds: float) -> Size:
    return "small" if estimated_seconds <= _SMALL_SECONDS else "large"


def open_queue(size: Size, redis: Redis) -> Queue:
    return Queue(f"driftmeans-{size}", connection=redis, serializer=JSONSerializer)


def queue_keys(redis: Redis) -> list[dict[str, str]]:
    """Where RQ keeps each queue's ids and workers, for the script."""
    queues = {size: open_queue(size, redis) for size in SIZES}
    return [
        {
            "size": size,
            "waiting": queue.key,
            "taken": queue.intermediate_queue_key,
            "workers": WORKERS_BY_QUEUE_KEY % queue.name,
        }
        for size, queue in queues.items()
    ]
