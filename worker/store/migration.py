"""Brings what format 1 stored up to date, while the service runs.

Each step is one atomic op that may be repeated, and all is readable before and after it. So a
migration that is killed simply goes on at the next start, and several may run at once.
"""

from contextlib import suppress
from itertools import islice

import structlog

from driftmeans.errors import NotFound
from driftmeans.worker.store import Store

_PER_ROW_PARTS = ["table", "labels", "distances", "ids"]
_BATCH = 500

log = structlog.get_logger()


def requeue_old_jobs(store: Store) -> None:
    """Give the jobs that format 1 queued entries that name today's task."""
    redis = store.connection.redis
    for listing in redis.scan_iter("dm:jobs:queued:*", count=10 * _BATCH):
        job_ids = (job_id.decode() for job_id in redis.zrange(listing, 0, -1))  # type: ignore[union-attr]
        while batch := list(islice(job_ids, _BATCH)):
            store.maintenance.requeue_format_1(batch)


def move_bulk_data(store: Store) -> None:
    """Move the tables and per-row results of more than one chunk from Redis to the storage."""
    redis = store.connection.redis
    keys = redis.scan_iter("dm:blob:*", count=_BATCH)
    while batch := list(islice(keys, _BATCH)):
        with redis.pipeline(transaction=False) as pipeline:
            for key in batch:
                pipeline.hmget(key, ["folder", *_PER_ROW_PARTS])
            found = pipeline.execute()
        for key, (folder, *chunk_counts) in zip(batch, found, strict=True):
            counts = zip(_PER_ROW_PARTS, chunk_counts, strict=True)
            names = [name for name, count in counts if count not in (None, b"1")]
            if names and not folder:
                blob_id = key.decode().removeprefix("dm:blob:")
                with suppress(NotFound):
                    if store.blobs.move_to_files(blob_id, names):
                        log.info("moved data from Redis to the file storage", blob=blob_id)
