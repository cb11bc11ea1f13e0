"""The connection to Redis, and the script through which every record is changed."""

import re
import threading
import time
from collections.abc import Mapping
from importlib.resources import files
from itertools import chain
from typing import Any

import orjson
from redis import Redis, exceptions
from redis.backoff import NoBackoff
from redis.retry import Retry

from driftmeans import errors as problems
from driftmeans.worker.settings import Settings
from driftmeans.worker.store.queues import SIZES, open_queue, queue_keys

_SCRIPT_PARTS = ("shared", "datasets", "models", "jobs", "attempts", "upkeep")
_DISPATCH = "return (reads[ARGV[1]] or ops[ARGV[1]] or adds[ARGV[1]])(cjson.decode(ARGV[2]))"
_SHEBANGS = {"reads": "#!lua flags=no-writes", "ops": "#!lua flags=allow-oom", "adds": "#!lua"}

_REFUSALS: dict[str, tuple[type[problems.Problem], str]] = {
    "blob_lost": (problems.Unavailable, "Redis lost the data as it arrived. Send it again."),
    "dataset_gone": (problems.InvalidOption, "dataset_id: the dataset has just been deleted."),
    "dataset_in_use": (
        problems.DatasetInUse,
        "Jobs that were made from this dataset still exist. Delete them first.",
    ),
    "idempotency_mismatch": (
        problems.IdempotencyMismatch,
        "This Idempotency-Key came with other data or options before. Use a new key.",
    ),
    "queue_full": (
        problems.QueueFull,
        "As many jobs are waiting as DRIFTMEANS_MAX_QUEUED_JOBS allows. Try again shortly.",
    ),
}
_FULL = "Redis has no room for this. Delete jobs or datasets, or give Redis more memory."

# New data stops here, so that accepted jobs have room for their results.
_UPLOAD_SHARE = 0.8
# The longest that Redis puts off a write to its log.
_LOG_DELAY_SECONDS = 2


def connect(settings: Settings) -> Redis:
    return Redis.from_url(
        settings.redis_address,
        socket_timeout=settings.redis_timeout_seconds,
        socket_connect_timeout=settings.redis_timeout_seconds,
        socket_read_size=2**18,
        max_connections=1000,
        # Once, for a pooled connection that has died. A timeout is reported straight away.
        retry=Retry(NoBackoff(), 1, supported_errors=(exceptions.ConnectionError,)),
    )


def as_problem(error: exceptions.RedisError) -> problems.Problem:
    if isinstance(error, exceptions.OutOfMemoryError):
        return problems.StoreFull(_FULL)
    return problems.Unavailable("Redis is not answering. Try again shortly.")


class Connection:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._shared = connect(settings)
        self._threads = threading.local()
        self.queues = {size: open_queue(size, self._shared) for size in SIZES}
        self.queue_keys = [queue_keys(size, queue) for size, queue in self.queues.items()]
        folder = files("driftmeans.worker.store") / "lua"
        parts = [(folder / f"{name}.lua").read_text() for name in _SCRIPT_PARTS]
        source = "\n".join([*parts, _DISPATCH])
        self._scripts = {
            op: self._shared.register_script(f"{_SHEBANGS[kind]}\n{source}")
            for kind, op in re.findall(r"^function (reads|ops|adds)\.(\w+)", source, re.MULTILINE)
        }
        self._room = 0.0
        self._room_checked_at = 0.0

    @property
    def redis(self) -> Redis:
        """This thread's client. It keeps its connection: the pool costs as much as a command."""
        if not hasattr(self._threads, "redis"):
            self._threads.redis = self._shared.client()  # type: ignore[no-untyped-call]
        redis: Redis = self._threads.redis
        return redis

    def run(self, op: str, *hashes: Mapping[str, Any], **arguments: Any) -> Any:
        """Run one of the script's `ops`. An argument that is None is left out."""
        given = {name: value for name, value in arguments.items() if value is not None}
        words: list[Any] = [op, orjson.dumps(given)]
        for fields in hashes:
            words += [2 * len(fields), *chain.from_iterable(fields.items())]
        reply = orjson.loads(self._scripts[op](args=words, client=self.redis))
        if "refused" in reply:
            problem, detail = _REFUSALS[reply["refused"]]
            raise problem(detail)
        return reply.get("value")

    def commit(self, op: str, *hashes: Mapping[str, Any], **arguments: Any) -> Any:
        """Run an op, and return once it is in the append-only file, where it survives a crash.

        With `appendfsync everysec`, Redis answers before it writes while an fsync is under way.
        """
        value = self.run(op, *hashes, **arguments)
        deadline = time.monotonic() + _LOG_DELAY_SECONDS
        while self._log_is_behind() and time.monotonic() < deadline:
            time.sleep(0.001)
        return value

    def _log_is_behind(self) -> bool:
        log = self.redis.info("persistence")
        return bool(log.get("aof_pending_bio_fsync") and log.get("aof_buffer_length"))

    def reserve(self, size: int) -> None:
        """Refuse `size` bytes of new data if Redis is close to full."""
        # Asking costs as much as a small write, so an answer that leaves room is kept a moment.
        if size > self._room or time.monotonic() - self._room_checked_at > 0.1:
            memory = self.redis.info("memory")
            used = memory["used_memory"] - memory.get("mem_not_counted_for_evict", 0)
            self._room = _UPLOAD_SHARE * (memory.get("maxmemory") or float("inf")) - used
            self._room_checked_at = time.monotonic()
        if size > self._room:
            raise problems.StoreFull(_FULL)
        self._room -= size

    def risks(self) -> list[str]:
        """How this Redis is set up to lose jobs, if it is."""
        info = self.redis.info()
        checks = {
            "it is older than Redis 7, which driftmeans needs": (
                int(str(info["redis_version"]).split(".")[0]) >= 7
            ),
            "appendonly is off, so a restart loses jobs": info.get("aof_enabled"),
            "maxmemory is not set, so it can outgrow its machine": info.get("maxmemory"),
            "maxmemory-policy is not noeviction, so it may drop jobs": (
                info.get("maxmemory_policy") == "noeviction"
            ),
        }
        return [risk for risk, is_safe in checks.items() if not is_safe]
