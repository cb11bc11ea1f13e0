"""How much room is left in Redis's memory and on the disks, and who may use it.

Uploads are refused first, so that accepted jobs have room for their results. Results are refused
next, so that Redis can still run the queues, and record a failure or a deletion.
"""

import math
import shutil
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from driftmeans.errors import StoreFull
from driftmeans.limits import GIB, MIB
from driftmeans.worker.store.client import REDIS_FULL
from driftmeans.worker.store.connection import Connection
from driftmeans.worker.store.files import STORAGE_FULL

Place = Literal["redis_memory", "redis_disk", "storage_disk"]

# The shares of Redis's `maxmemory` up to which uploads and results are stored.
_UPLOAD_SHARE, _RESULT_SHARE = 0.8, 0.95
# What uploads leave free for each queued job: about the result of a small one.
_QUEUED_JOB_BYTES = 16 * 2**10
# What uploads leave free on a disk: this share of it, or these bytes if they are fewer.
_DISK_SHARE, _DISK_BYTES = 0.1, 128 * MIB
# Space is low when the room for uploads falls below both of these.
_LOW_SHARE, _LOW_BYTES = 0.25, 4 * GIB
# It is also low below this many times the largest upload that this process has stored there.
_LOW_UPLOADS = 1.3
# Asking Redis costs as much as a small write, so its answer is kept for a moment.
_CACHE_SECONDS = 0.1


@dataclass(frozen=True)
class Room:
    total: float
    for_uploads: float
    for_results: float
    largest_upload: float = 0

    @property
    def is_low(self) -> bool:
        low = min(_LOW_SHARE * self.total, _LOW_BYTES)
        return self.for_uploads < max(low, _LOW_UPLOADS * self.largest_upload)

    def fits(self, size: int, *, is_upload: bool) -> bool:
        return size <= (self.for_uploads if is_upload else self.for_results)


@dataclass
class _RedisUse:
    limit: float = math.inf
    used: int = 0
    # About the size of a rewritten log: what is used, less what an empty Redis uses.
    data: int = 0
    queued_jobs: int = 0
    read_at: float = -math.inf


class Space:
    def __init__(self, connection: Connection, storage_folder: Path | None) -> None:
        self._connection = connection
        self._folders: dict[Place, Path | None] = {
            "redis_disk": connection.settings.redis_dir,
            "storage_disk": storage_folder,
        }
        self._redis = _RedisUse()
        self._largest_upload: dict[Place, int] = {}

    def rooms(self) -> dict[Place, Room]:
        """Each place that has a limit which this process can see."""
        places: list[Place] = ["redis_memory", *self._folders]
        return {
            place: replace(room, largest_upload=self._largest_upload.get(place, 0))
            for place in places
            if (room := self.room(place)).total < math.inf
        }

    def note_upload(self, place: Place, size: int) -> None:
        self._largest_upload[place] = max(size, self._largest_upload.get(place, 0))

    def room(self, place: Place) -> Room:
        redis = self._redis_use()
        promised = redis.queued_jobs * _QUEUED_JOB_BYTES
        if place == "redis_memory":
            return Room(
                total=redis.limit,
                for_uploads=_UPLOAD_SHARE * redis.limit - redis.used - promised,
                for_results=_RESULT_SHARE * redis.limit - redis.used,
            )
        if not (folder := self._folders[place]):
            return Room(math.inf, math.inf, math.inf)
        disk = shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists()))
        kept = min(_DISK_SHARE * disk.total, _DISK_BYTES)
        # Deleted data leaves Redis's log by a rewrite, which needs room for a second copy.
        for_redis = redis.data + promised if self._folders["redis_disk"] else 0
        return Room(disk.total, disk.free - kept - for_redis, disk.free - kept / 4)

    def can_rewrite_log(self) -> bool:
        folder = self._folders["redis_disk"]
        return not folder or shutil.disk_usage(folder).free > self._redis_use().data

    def has_queued_jobs(self) -> bool:
        return self._redis_use().queued_jobs > 0

    def check_redis(self, size: int, *, is_upload: bool) -> None:
        """Raise StoreFull unless there is room for `size` bytes more."""
        if not self._fits("redis_memory", size, is_upload):
            raise StoreFull(REDIS_FULL)
        if not self._fits("redis_disk", size, is_upload):
            raise StoreFull(STORAGE_FULL)

    def take_in_redis(self, size: int, *, is_upload: bool) -> None:
        """Check, and count the bytes as used until Redis is next asked."""
        self.check_redis(size, is_upload=is_upload)
        self._redis.used += size

    def check_files(self, size: int, *, is_upload: bool) -> None:
        if not self._fits("storage_disk", size, is_upload):
            raise StoreFull(STORAGE_FULL)

    def _fits(self, place: Place, size: int, is_upload: bool) -> bool:
        if self.room(place).fits(size, is_upload=is_upload):
            return True
        # Something may have been deleted since Redis was last asked.
        self._redis.read_at = -math.inf
        return self.room(place).fits(size, is_upload=is_upload)

    def _redis_use(self) -> _RedisUse:
        if time.monotonic() - self._redis.read_at > _CACHE_SECONDS:
            memory = self._connection.redis.info("memory")
            self._redis = _RedisUse(
                limit=memory.get("maxmemory") or math.inf,
                used=memory["used_memory"] - memory.get("mem_not_counted_for_evict", 0),
                data=memory.get("used_memory_dataset", 0),
                queued_jobs=self._connection.run("count_queued"),
                read_at=time.monotonic(),
            )
        return self._redis
