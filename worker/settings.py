"""Every DRIFTMEANS_* environment variable. The limits on input are in `driftmeans.limits`."""

import base64
from pathlib import Path
from typing import Annotated, Literal, Self

from platformdirs import user_data_path
from pydantic import (
    BeforeValidator,
    ByteSize,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from driftmeans.limits import Limits

DAY = 86_400


def _split(value: object) -> object:
    if isinstance(value, str):
        return [entry.strip() for entry in value.split(",") if entry.strip()]
    return value


CommaSeparated = Annotated[list[str], NoDecode, BeforeValidator(_split)]


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix="DRIFTMEANS_", env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65_535)
    workers: NonNegativeInt = 2
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    redis_url: SecretStr | None = None
    redis_timeout_seconds: PositiveFloat = 3
    # These two apply to the private Redis, whose memory defaults to half of the machine's.
    data_dir: Path = user_data_path("driftmeans")
    redis_max_bytes: ByteSize | None = None

    retention_seconds: float = Field(7 * DAY, gt=0, le=36_500 * DAY)
    max_queued_jobs: PositiveInt = 20_000
    max_attempts: PositiveInt = 3
    # How long a worker may stay silent before its job goes to another.
    lease_seconds: float = Field(8, ge=1)
    max_large_reads: PositiveInt = 2

    api_keys: CommaSeparated = Field([], repr=False)
    allow_no_auth: bool = False
    allowed_hosts: CommaSeparated = []

    webhook_hosts: CommaSeparated = []
    webhook_secret: SecretStr | None = None

    @property
    def redis_address(self) -> str:
        """`redis_url` in the clear, for a process that the command line has given one."""
        assert self.redis_url
        return self.redis_url.get_secret_value()

    @field_validator("redis_url")
    @classmethod
    def _check_redis_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url is None:
            return None
        # Imported late, since the launcher starts sooner without it.
        from redis import ConnectionPool

        try:
            ConnectionPool.from_url(url.get_secret_value())
        except ValueError:
            # The parser's own message may quote a part of the password.
            raise ValueError("must be a redis://, rediss:// or unix:// URL") from None
        return url

    @field_validator("api_keys")
    @classmethod
    def _check_api_keys(cls, entries: list[str]) -> list[str]:
        if any(entry.startswith(":") or entry.endswith(":") for entry in entries):
            raise ValueError("each entry must be KEY or OWNER:KEY, with neither part empty")
        return entries

    @field_validator("webhook_secret")
    @classmethod
    def _check_webhook_secret(cls, secret: SecretStr | None) -> SecretStr | None:
        if secret:
            encoded = secret.get_secret_value().removeprefix("whsec_")
            if not base64.b64decode(encoded + "=="):
                raise ValueError("must be whsec_ followed by random bytes in base64")
        return secret

    @model_validator(mode="after")
    def _check_webhooks_can_be_signed(self) -> Self:
        if self.webhook_hosts and not self.webhook_secret:
            raise ValueError("DRIFTMEANS_WEBHOOK_HOSTS needs DRIFTMEANS_WEBHOOK_SECRET as well")
        return self
