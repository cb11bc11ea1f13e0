"""Every DRIFTMEANS_* environment variable. The limits on input are in `driftmeans.limits`."""

import base64
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import unquote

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
from driftmeans.sources.prefixes import Prefix
from driftmeans.worker.machine import memory_bytes

DAY = 86_400
# Without DRIFTMEANS_MAX_WORKER_BYTES, a job may use this share of its machine's memory.
_JOB_MEMORY_SHARE = 0.8


def _split(value: object) -> object:
    if isinstance(value, str):
        return [entry.strip() for entry in value.split(",") if entry.strip()]
    return value


CommaSeparated = Annotated[list[str], NoDecode, BeforeValidator(_split)]


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix="DRIFTMEANS_", env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65_535)
    # The path prefix under which a proxy serves the API: empty, or such as `/ml/km`.
    root_path: str = ""
    workers: NonNegativeInt = 3
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    redis_url: SecretStr | None = None
    redis_timeout_seconds: PositiveFloat = 3
    # These two apply to the private Redis, whose memory defaults to half of the machine's.
    data_dir: Path = user_data_path("driftmeans")
    redis_max_bytes: ByteSize | None = None

    # Redis's own folder, if it is on this machine. The launcher sets it for the private Redis.
    redis_dir: Path | None = None
    # How long deleted data may stay in Redis's log. The launcher sets it for the private Redis.
    purge_seconds: PositiveFloat | None = None

    # Where bulk data is kept: a folder or an s3:// URL. Without one, it stays in Redis.
    storage_url: SecretStr | None = None
    storage_timeout_seconds: PositiveFloat = 15
    max_worker_bytes: ByteSize | None = None

    # The URL prefixes that `source` may read, each as PREFIX or OWNER=PREFIX. They may hold keys.
    sources: CommaSeparated = Field([], repr=False)
    # A Dask scheduler that shares the passes of streamed jobs.
    dask_url: str | None = None
    dask_timeout_seconds: PositiveFloat = 20

    retention_seconds: float = Field(7 * DAY, gt=0, le=36_500 * DAY)
    max_queued_jobs: PositiveInt = 20_000
    max_attempts: PositiveInt = 3
    # How long a worker may stay silent before its job goes to another.
    lease_seconds: float = Field(8, ge=1)
    max_large_reads: PositiveInt = 2

    # The sentence models that jobs may use, as Hugging Face names or folders.
    text_models: CommaSeparated = []

    api_keys: CommaSeparated = Field([], repr=False)
    # Used if there are no `api_keys`. The first start writes a random key to it.
    api_key_file: Path | None = None
    allow_no_auth: bool = False
    allowed_hosts: CommaSeparated = []

    webhook_hosts: CommaSeparated = []
    # A comma-separated list of `SECRET`, `HOST=SECRET` and `HOST:PORT=SECRET`.
    webhook_secret: SecretStr | None = None

    @property
    def redis_address(self) -> str:
        """`redis_url` in the clear, for a process that the command line has given one."""
        assert self.redis_url
        return self.redis_url.get_secret_value()

    @property
    def job_bytes(self) -> int:
        """The memory that one job may use on this machine."""
        return int(self.max_worker_bytes or _JOB_MEMORY_SHARE * memory_bytes())

    def webhook_secret_for(self, host: str, port: int | None) -> str | None:
        """The most specific secret that covers a receiver. `host` has no brackets."""
        secrets = _webhook_secrets(self.webhook_secret)
        host = host.lower()
        name = f"[{host}]" if ":" in host else host
        return next(filter(None, map(secrets.get, (f"{name}:{port}", name, host, ""))), None)

    @field_validator("root_path")
    @classmethod
    def _check_root_path(cls, path: str) -> str:
        if not re.fullmatch(r"[\w.~/-]*", path, re.ASCII):
            raise ValueError("must be a path of letters, digits and ._~-, such as /ml/km")
        return "".join(f"/{step}" for step in path.split("/") if step)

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

    @field_validator("storage_url")
    @classmethod
    def _check_storage_url(cls, url: SecretStr | None) -> SecretStr | None:
        """A folder becomes an absolute path."""
        if url is None or re.match(r"s3://[^/?]", text := url.get_secret_value()):
            return url
        if text.startswith("file:///"):
            text = unquote(text.removeprefix("file://"))
        elif re.match(r"\w+://", text):
            raise ValueError("must be a folder, or an s3://BUCKET/PREFIX or file:///PATH URL")
        return SecretStr(str(Path(text).expanduser().resolve()))

    @field_validator("sources")
    @classmethod
    def _check_sources(cls, entries: list[str]) -> list[str]:
        for entry in entries:
            Prefix.parse(entry)
        return entries

    @field_validator("dask_url")
    @classmethod
    def _check_dask_url(cls, url: str | None) -> str | None:
        if url and not re.fullmatch(r"((tcp|tls)://)?[^/]+:\d+", url):
            raise ValueError("must be a scheduler's address, such as tcp://scheduler:8786")
        if url and not find_spec("distributed"):
            raise ValueError("needs the optional packages of driftmeans[dask]")
        return url

    @field_validator("text_models")
    @classmethod
    def _check_text_models(cls, models: list[str]) -> list[str]:
        if set(models) - {"words"} and not find_spec("onnxruntime"):
            raise ValueError("sentence models need the optional packages of driftmeans[text]")
        return models

    @field_validator("api_keys")
    @classmethod
    def _check_api_keys(cls, entries: list[str]) -> list[str]:
        if any(entry.startswith(":") or entry.endswith(":") for entry in entries):
            raise ValueError("each entry must be KEY or OWNER:KEY, with neither part empty")
        return entries

    @field_validator("webhook_secret")
    @classmethod
    def _check_webhook_secret(cls, setting: SecretStr | None) -> SecretStr | None:
        for secret in _webhook_secrets(setting).values():
            encoded = secret.removeprefix("whsec_").rstrip("=")
            is_base64 = re.fullmatch(r"[A-Za-z0-9+/]*", encoded) and len(encoded) % 4 != 1
            if not is_base64 or not 24 <= len(base64.b64decode(encoded + "==")) <= 64:
                raise ValueError(
                    "each secret must be whsec_ followed by 24 to 64 random bytes in base64, "
                    "as from: echo whsec_$(openssl rand -base64 32)"
                )
        return setting

    @model_validator(mode="after")
    def _check_webhooks_can_be_signed(self) -> Self:
        for entry in self.webhook_hosts:
            with_port = re.fullmatch(r"(\[.*\]|[^:]*):(\d+)", entry)
            host, port = (with_port[1], int(with_port[2])) if with_port else (entry, None)
            if not self.webhook_secret_for(host.strip("[]"), port):
                raise ValueError(
                    f"DRIFTMEANS_WEBHOOK_HOSTS lists {entry}, "
                    "for which DRIFTMEANS_WEBHOOK_SECRET has no secret"
                )
        return self


def _webhook_secrets(setting: SecretStr | None) -> dict[str, str]:
    """Each receiver's secret. The one for all other receivers is under the empty name."""
    secrets = {}
    for entry in setting.get_secret_value().split(",") if setting else []:
        # Base64 has `=` only at its end, so an earlier one follows a host.
        host, separator, _ = entry.rstrip("= ").rpartition("=")
        secrets[host.strip().lower()] = entry[len(host + separator) :].strip()
    return secrets
