"""A signed POST when a job ends, to the Standard Webhooks specification.

What is due is kept in Redis, so deliveries survive a restart and any replica may make them.
"""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

import httpx
import structlog
from pydantic import BaseModel
from redis import RedisError
from standardwebhooks import Webhook

from driftmeans.errors import InvalidOption
from driftmeans.service.documents import Job
from driftmeans.worker.settings import Settings
from driftmeans.worker.store import Store
from driftmeans.worker.store.records import JobRecord

_TIMEOUT_SECONDS = 10
_POLL_SECONDS = 0.25
_AT_ONCE = 64
# The delay doubles from a second up to an hour, so this many tries span about a day.
_MOST_TRIES = 36
_LONGEST_DELAY_SECONDS = 3600

log = structlog.get_logger()


class JobEnded(BaseModel):
    """The body of a webhook."""

    type: Literal["job.succeeded", "job.failed", "job.canceled"]
    timestamp: datetime
    data: Job


def check_url(text: str, settings: Settings) -> str:
    """Refuse a URL unless the operator has allowed its host. Gives the secret for that host."""
    try:
        # Parsed by the library that will send it, so that both see the same host.
        url = httpx.URL(text)
        host = url.host
    except (httpx.InvalidURL, UnicodeError):
        raise InvalidOption("webhook_url is not a valid URL.") from None
    if url.scheme not in ("http", "https") or not host or not 0 <= (url.port or 0) < 2**16:
        raise InvalidOption("webhook_url must be an http:// or https:// URL.")
    name = f"[{host}]" if ":" in host else host
    port = url.port or (443 if url.scheme == "https" else 80)
    allowed = {entry.lower() for entry in settings.webhook_hosts}
    secret = settings.webhook_secret_for(host, port)
    if not (secret and allowed & {host, name, f"{name}:{port}"}):
        raise InvalidOption(
            f"webhook_url: the host {host!r} is not allowed. "
            "The operator can add it to DRIFTMEANS_WEBHOOK_HOSTS."
        )
    return secret


class WebhookSender:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self._on_the_way = 0

    async def run(self) -> None:
        client = httpx.AsyncClient(follow_redirects=False, trust_env=False, timeout=None)
        async with client, asyncio.TaskGroup() as deliveries:
            while True:
                with suppress(RedisError):
                    for job in await self._take_due():
                        self._on_the_way += 1
                        deliveries.create_task(self._deliver(client, job))
                await asyncio.sleep(_POLL_SECONDS)

    async def _take_due(self) -> list[JobRecord]:
        return await asyncio.to_thread(
            self._store.webhooks.take_due,
            limit=_AT_ONCE - self._on_the_way,
            lease=_TIMEOUT_SECONDS + 2,
        )

    async def _deliver(self, client: httpx.AsyncClient, job: JobRecord) -> None:
        try:
            status = await self._post(client, job)
        # Whatever goes wrong with one address, the other deliveries go on.
        except Exception as error:
            status = None
            log.warning("webhook failed", job_id=job.id, exc_info=error)
        self._on_the_way -= 1

        outcome: Literal["delivered", "retried", "abandoned"]
        retry_in = None
        if status and httpx.codes.is_success(status):
            outcome = "delivered"
        elif status == httpx.codes.GONE or job.webhook_tries >= _MOST_TRIES:
            outcome = "abandoned"
        else:
            outcome, retry_in = "retried", min(2 ** (job.webhook_tries - 1), _LONGEST_DELAY_SECONDS)
        log.info(f"webhook {outcome}", job_id=job.id, status=status, tries=job.webhook_tries)
        with suppress(RedisError):
            settle = self._store.webhooks.settle
            await asyncio.to_thread(settle, job.id, outcome, retry_in=retry_in)

    async def _post(self, client: httpx.AsyncClient, job: JobRecord) -> int:
        url = job.stored_options.get("webhook_url") or ""
        # The operator may have changed the list since the job was submitted.
        signer = Webhook(check_url(url, self._settings))
        document = Job.of(job, self._settings.root_path)
        event = {"type": f"job.{job.status}", "timestamp": job.finished_at, "data": document}
        body = JobEnded.model_validate(event).model_dump_json()
        message_id, now = f"msg_{job.id}", datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": signer.sign(message_id, now, body),
        }
        # Streamed, so that the reply's body is never read.
        async with (
            asyncio.timeout(_TIMEOUT_SECONDS),
            client.stream("POST", url, content=body, headers=headers) as reply,
        ):
            return reply.status_code
