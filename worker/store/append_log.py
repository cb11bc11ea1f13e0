"""Redis's append-only file: when a change is safe in it, and when deleted data has left it."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from redis import Redis, ResponseError

from driftmeans.errors import StoreFull
from driftmeans.worker.machine import sync_log_files
from driftmeans.worker.store.client import REDIS_DISK_FULL

# The longest that Redis puts off a write to its log.
_WRITE_DELAY_SECONDS = 2


class AppendLog:
    """`folder` is Redis's own, if it is on this machine."""

    def __init__(self, redis: Callable[[], Redis], *, folder: Path | None) -> None:
        self._redis = redis
        self._folder = folder

    def sync(self) -> None:
        """Return once all that Redis has replied to is in its log and, if we can reach it, on disk.

        Unless `appendfsync` is `always`, Redis replies even if the write has failed, and under
        `everysec` it puts the write off while an earlier one is being synced.
        """
        deadline = time.monotonic() + _WRITE_DELAY_SECONDS
        while True:
            state = self._redis().info("persistence")
            has_failed = state.get("aof_last_write_status") == "err"
            is_put_off = state.get("aof_pending_bio_fsync") and state.get("aof_buffer_length")
            if not (has_failed or is_put_off) or time.monotonic() >= deadline:
                break
            time.sleep(0.01 if has_failed else 0.001)
        if has_failed:
            raise StoreFull(f"{REDIS_DISK_FULL} This request may then still take effect.")
        if self._folder:
            try:
                sync_log_files(self._folder)
            except OSError:
                raise StoreFull(REDIS_DISK_FULL) from None

    def rewrite(self) -> bool:
        """Replace the log with one that holds only what is stored now. Says whether it worked."""
        before = self._state_once_no_rewrite_runs()
        if not before.get("aof_enabled"):
            return True
        self._redis().bgrewriteaof()
        after = self._state_once_no_rewrite_runs()
        same_server = after["run_id"] == before["run_id"]
        return bool(same_server and after["aof_last_bgrewrite_status"] == "ok")

    def growth(self) -> int:
        """The bytes that were appended since the last rewrite."""
        state = self._redis().info("persistence")
        return int(state.get("aof_current_size", 0) - state.get("aof_base_size", 0))

    def risks(self) -> list[str]:
        """How this Redis is set up to lose jobs, if it is."""
        info = self._redis().info()
        checks = {
            "it is older than Redis 7, which driftmeans needs": (
                int(str(info["redis_version"]).split(".")[0]) >= 7
            ),
            "appendonly is off, so a restart or a power cut loses every job since the last "
            "snapshot": info.get("aof_enabled"),
            "maxmemory is not set, so it can outgrow its machine": info.get("maxmemory"),
            "maxmemory-policy is not noeviction, so it may drop jobs": (
                info.get("maxmemory_policy") == "noeviction"
            ),
        }
        risks = [risk for risk, is_safe in checks.items() if not is_safe]
        if info.get("aof_enabled") and not self._folder:
            risks += self._sync_risks()
        return risks

    def _state_once_no_rewrite_runs(self) -> dict[str, Any]:
        while True:
            state = self._redis().info()
            if not (state["aof_rewrite_in_progress"] or state["aof_rewrite_scheduled"]):
                return state
            time.sleep(0.1)

    def _sync_risks(self) -> list[str]:
        try:
            policy = self._redis().config_get("appendfsync").get("appendfsync")
        except ResponseError:
            policy = None
        if policy == "always":
            return []
        if policy is None:
            return [
                "appendfsync cannot be read; unless it is always, a power cut can lose the jobs "
                "accepted in the last 2 to 30 seconds"
            ]
        seconds = 2 if policy == "everysec" else 30
        return [
            f"appendfsync is {policy!s}, so a power cut can lose the jobs accepted in the last "
            f"{seconds} seconds; set it to always"
        ]
