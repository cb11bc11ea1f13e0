"""Share links. Only a digest of each link's secret is stored."""

import hashlib
import secrets
from datetime import UTC, datetime
from typing import NamedTuple

from driftmeans.errors import InvalidOption, NotFound
from driftmeans.worker.store.connection import Connection
from driftmeans.worker.store.jobs import no_such_job

MOST_LINKS = 100
_SECRET_BYTES = 32


class Share(NamedTuple):
    secret: str
    expires_at: datetime


class Shares:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def create(self, owner: str, job_id: str, *, seconds: int) -> Share:
        # In hexadecimal, no link ends in a sign that a mail program takes for punctuation.
        secret = secrets.token_hex(_SECRET_BYTES)
        made = self._connection.commit(
            "share_job",
            owner=owner,
            id=job_id,
            digest=_digest(secret),
            seconds=seconds,
            most=MOST_LINKS,
        )
        if made is None:
            raise no_such_job()
        if "too_many" in made:
            raise InvalidOption(
                f"This job has {MOST_LINKS} share links, which is the limit. Revoke them first."
            )
        return Share(secret, datetime.fromtimestamp(made["expires_at"], UTC))

    def revoke(self, owner: str, job_id: str) -> None:
        if not self._connection.commit("revoke_shares", owner=owner, id=job_id):
            raise no_such_job()

    def owner(self, job_id: str, secret: str) -> str:
        """The job's owner, if this is the secret of one of its links."""
        owner: str | None = self._connection.run("share_owner", id=job_id, digest=_digest(secret))
        if owner is None:
            raise NotFound("This link has expired or was revoked, or its job was deleted.")
        return owner


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
