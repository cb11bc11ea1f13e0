"""Redis clients that follow a failover, and Redis's errors as a caller is told them."""

from typing import Any

from redis import ConnectionPool, Redis, exceptions
from redis.backoff import NoBackoff
from redis.connection import AbstractConnection, Connection, parse_url
from redis.retry import Retry

from driftmeans.errors import Problem, StoreFull, Unavailable
from driftmeans.worker.settings import Settings

REDIS_FULL = "Redis has no room for this. Delete jobs or datasets, or give Redis more memory."
REDIS_DISK_FULL = (
    "Redis cannot write to its disk, which is most likely full. Free some space there; "
    "the service then recovers by itself."
)


class FollowsFailover(AbstractConnection):
    """After a failover behind one address, open connections still lead to the old primary.

    redis-py reconnects only under Sentinel and Cluster. Here, the first connection that finds
    itself at a replica makes all connections of this process reconnect.
    """

    failovers = 0
    _failovers_seen = 0

    def send_packed_command(self, command: Any, check_health: bool = True) -> None:
        if self._failovers_seen != FollowsFailover.failovers:
            self._failovers_seen = FollowsFailover.failovers
            self.disconnect()  # type: ignore[no-untyped-call]
        super().send_packed_command(command, check_health)  # type: ignore[no-untyped-call]

    def read_response(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().read_response(*args, **kwargs)
        except exceptions.ResponseError as error:
            if error.status_code not in ("READONLY", "MASTERDOWN", "UNBLOCKED"):
                raise
            FollowsFailover.failovers += 1
            self.disconnect()  # type: ignore[no-untyped-call]
            raise exceptions.ConnectionError("this Redis has become a replica") from None


def connect(settings: Settings) -> Redis:
    transport = parse_url(settings.redis_address).get("connection_class", Connection)  # type: ignore[no-untyped-call]
    pool = ConnectionPool.from_url(
        settings.redis_address,
        connection_class=type(transport.__name__, (FollowsFailover, transport), {}),
        socket_timeout=settings.redis_timeout_seconds,
        socket_connect_timeout=settings.redis_timeout_seconds,
        socket_read_size=2**18,
        max_connections=1000,
        # Once, for a pooled connection that has died. A timeout is reported straight away.
        retry=Retry(NoBackoff(), 1, supported_errors=(exceptions.ConnectionError,)),
    )
    return Redis.from_pool(pool)


def is_disk_error(error: exceptions.RedisError) -> bool:
    return "MISCONF" in str(error)


def is_outage(error: exceptions.RedisError) -> bool:
    """Whether it is Redis's own trouble, which passes, and not a fault in the command."""
    passing = ("OOM", "NOPERM", "BUSY", "NOREPLICAS")
    is_reply = isinstance(error, exceptions.ResponseError)
    return not is_reply or is_disk_error(error) or error.status_code in passing


def as_problem(error: exceptions.RedisError) -> Problem:
    if isinstance(error, exceptions.OutOfMemoryError):
        return StoreFull(REDIS_FULL)
    if is_disk_error(error):
        return StoreFull(REDIS_DISK_FULL)
    if isinstance(error, exceptions.NoPermissionError):
        return Unavailable("The Redis user lacks a right that driftmeans needs. See its ACL LOG.")
    return Unavailable("Redis is not answering. Try again shortly.")
