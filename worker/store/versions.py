"""How today's code reads a job that another version may have stored."""

from contextlib import suppress
from typing import Any

import orjson
from pydantic import BaseModel, ValidationError

from driftmeans.errors import NewerVersion, Notice
from driftmeans.options import Arrays, Options
from driftmeans.worker.store.records import VERSION, JobRecord

KNOWN_OPTIONS = dict.fromkeys(Options.model_fields, True)

# Where a format 1 request left these out, they had other defaults than they have now. Its `auto`
# scale also meant less. The record has the values that were meant.
_RESOLVED_IN_FORMAT_1 = ("scale", "k", "k_max", "features", "categorical", "metric", "missing")

# What is shown for a required field that a newer version has dropped or changed.
_PLACEHOLDERS = {
    "version": VERSION + 1,
    "id": "",
    "status": "queued",
    "queue": "large",
    "attempts": 0,
    "created_at": 0,
    "expires_at": 0,
    "options": "{}",
    "warnings": "[]",
    "input": "",
    "table": "",
}


class JobRequest(BaseModel):
    """What the caller asked for. Only the options that it set are stored."""

    options: Options
    arrays: Arrays


def read_job(stored: dict[str, Any]) -> JobRecord:
    """The record in a stored hash. One from a newer version shows what it can, with a warning."""
    try:
        job = JobRecord.model_validate(stored)
    except ValidationError as error:
        unreadable = {fault["loc"][0] for fault in error.errors()}
        readable = {name: value for name, value in stored.items() if name not in unreadable}
        job = JobRecord.model_validate(_PLACEHOLDERS | readable)
        if job.version <= VERSION:
            names = ", ".join(sorted(map(str, unreadable)))
            return _with_warning(job, f"wrote its {names} in a way that this one cannot read")
    if job.version > VERSION:
        job.output = None
        return _with_warning(job, f"stored it in format {job.version}")
    if not job.done and (unknown := sorted(job.stored_options.keys() - KNOWN_OPTIONS.keys())):
        return _with_warning(job, f"gave it the option `{unknown[0]}`")
    return job


def read_request(job: JobRecord, stored: bytes) -> JobRequest:
    """A job's request, with the meaning that it had when it was submitted."""
    request = orjson.loads(stored)
    if job.version == 1:
        request["options"] |= {name: job.stored_options[name] for name in _RESOLVED_IN_FORMAT_1}
    try:
        return JobRequest.model_validate(request)
    except ValidationError:
        raise NewerVersion("its options need a newer version of driftmeans") from None


def known_options(job: JobRecord) -> Options:
    """The job's resolved options, for display. What this version does not know is left out."""
    known = {name: value for name, value in job.stored_options.items() if name in KNOWN_OPTIONS}
    with suppress(ValidationError):
        return Options.model_validate(known)
    return Options.model_construct(**known)


def _with_warning(job: JobRecord, what_it_did: str) -> JobRecord:
    message = (
        f"This job needs a newer version of driftmeans, which {what_it_did}. It is left as it is "
        "until the service is upgraded."
    )
    job.warnings.append(Notice(code="newer-version", message=message))
    return job
