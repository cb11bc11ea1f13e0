"""The connection to Redis, and the script through which every record is changed."""

import re
import threading
import time
from collections.abc import Mapping
from importlib.resources import files
from itertools import chain
from typing import Any

import orjson
from redis import Redis, ResponseError
from rq import Worker
from rq.job import Job

from driftmeans import errors
from driftmeans.worker.settings import Settings
from driftmeans.worker.store.append_log import AppendLog
from driftmeans.worker.store.client import connect, is_disk_error
from driftmeans.worker.store.queues import Queues
from driftmeans.worker.store.records import VERSION

# Upper bounds, in seconds, of the histograms of waits and run times.
BUCKETS = [str(float(bound)) for bound in (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600, 3600)]

# Each of these uses functions of those before it. The other Lua files follow in any order.
_FIRST_FILES = ("shared.lua", "blobs.lua", "datasets.lua", "jobs.lua", "attempts.lua")
_DISPATCH = "return (reads[ARGV[1]] or ops[ARGV[1]] or adds[ARGV[1]])(cjson.decode(ARGV[2]))"
_SHEBANGS = {"reads": "#!lua flags=no-writes", "ops": "#!lua flags=allow-oom", "adds": "#!lua"}
_COMMANDS_OUTSIDE_THE_SCRIPT = {"INFO", "MULTI", "WATCH", "BLMOVE", "LPUSH", "RPUSH", "XADD"}
# The launcher frees space for the private Redis when its disk fills, and Redis notices by then.
_DISK_RECOVERY_SECONDS = 2

_REFUSALS: dict[str, tuple[type[errors.Problem], str]] = {
    "blob_lost": (errors.Unavailable, "The data was lost as it was being stored. Send it again."),
    "dataset_gone": (errors.InvalidOption, "dataset_id: the dataset has just been deleted."),
    "dataset_in_use": (
        errors.DatasetInUse,
        "Jobs that were made from this dataset still exist. Delete them first.",
    ),
    "idempotency_mismatch": (
        errors.IdempotencyMismatch,
        "This Idempotency-Key came with other data or options before. Use a new key.",
    ),
    "newer_version": (
        errors.NewerVersion,
        "Only the newer version of driftmeans that stored this can change it. Upgrade driftmeans.",
    ),
    "queue_full": (
        errors.QueueFull,
        "As many jobs are waiting as DRIFTMEANS_MAX_QUEUED_JOBS allows. Try again shortly.",
    ),
}


class Connection:
    def __init__(self, settings: Settings, redis: Redis | None = None) -> None:
        self.settings = settings
        self._shared = redis or connect(settings)
        self._threads = threading.local()
        self.queues = Queues(self._shared, retention_seconds=settings.retention_seconds)
        self.log = AppendLog(lambda: self.redis, folder=settings.redis_dir)

        source = _script_source(self.queues)
        self._kinds = {op: kind for kind, op in re.findall(r"function (\w+)\.(\w+)\(", source)}
        self._scripts = {
            kind: self._shared.register_script(f"{shebang}\n{source}")
            for kind, shebang in _SHEBANGS.items()
        }
        self._commands = {*re.findall(r"\bcall\(\s*'(\w+)'", source), *_COMMANDS_OUTSIDE_THE_SCRIPT}
        self._has_rights = False

    @property
    def redis(self) -> Redis:
        """This thread's client. It keeps its connection: the pool costs as much as a command."""
        if not hasattr(self._threads, "redis"):
            self._threads.redis = self._shared.client()  # type: ignore[no-untyped-call]
        redis: Redis = self._threads.redis
        return redis

    def run(self, op: str, fields: Mapping[str, bytes] | None = None, /, **arguments: Any) -> Any:
        """Run one of the script's ops. `fields` are the last ones of a blob that it attaches.

        An argument that is None is left out.
        """
        if self._kinds[op] != "reads":
            self.check_rights()
        given = {name: value for name, value in arguments.items() if value is not None}
        words = [op, orjson.dumps(given), *chain.from_iterable((fields or {}).items())]
        # A record of a newer version may hold bytes that are not text.
        reply = orjson.loads(self._call(self._kinds[op], words).decode(errors="replace"))
        if "refused" in reply:
            problem, detail = _REFUSALS[reply["refused"]]
            raise problem(detail)
        return reply.get("value")

    def commit(
        self, op: str, fields: Mapping[str, bytes] | None = None, /, **arguments: Any
    ) -> Any:
        """Run an op, and return once its change is as safe as this Redis can make it."""
        value = self.run(op, fields, **arguments)
        self.log.sync()
        return value

    def check_rights(self) -> None:
        """Redis does not undo a script that is stopped half way, so none starts that could be."""
        if self._has_rights:
            return
        if denied := self.run("denied_commands", commands=sorted(self._commands)):
            raise errors.Unavailable(
                f"The Redis user may not run {', '.join(denied)} on the keys dm:* and rq:*. "
                "Allow that in its ACL."
            )
        self._has_rights = True

    def may_subscribe(self, channel: str) -> bool:
        return bool(self.run("may_subscribe", channel=channel))

    def _call(self, kind: str, words: list[Any]) -> Any:
        deadline = time.monotonic() + (_DISK_RECOVERY_SECONDS if self.settings.redis_dir else 0)
        while True:
            try:
                return self._scripts[kind](args=words, client=self.redis)
            except ResponseError as error:
                if not is_disk_error(error) or time.monotonic() >= deadline:
                    raise
            time.sleep(0.05)


def _script_source(queues: Queues) -> str:
    constants = {
        "VERSION": VERSION,
        "BUCKETS": BUCKETS,
        "QUEUES": queues.keys(),
        "RQ": {
            "entry": Job.redis_job_namespace_prefix,
            "worker": Worker.redis_worker_namespace_prefix,
        },
    }
    lines = [
        f"local {name} = cjson.decode('{orjson.dumps(value).decode()}')"
        for name, value in constants.items()
    ]
    folder = files("driftmeans.worker.store") / "lua"
    names = {file.name for file in folder.iterdir() if file.name.endswith(".lua")}
    ordered = [*_FIRST_FILES, *sorted(names.difference(_FIRST_FILES))]
    return "\n".join([*lines, *((folder / name).read_text() for name in ordered), _DISPATCH])
