"""How today's code reads the options that another version stored."""

from contextlib import suppress

import orjson
from pydantic import ValidationError

from driftmeans.errors import NewerVersion
from driftmeans.options import Options
from driftmeans.worker.store.records import JobRecord, JobRequest

# Where a format 1 request left these out, they had other defaults than they have now. Its `auto`
# scale also meant less. The record has the values that were meant.
_RESOLVED_IN_FORMAT_1 = ("scale", "k", "k_max", "features", "categorical", "metric", "missing")


def read_request(job: JobRecord, stored: bytes) -> JobRequest:
    """A job's request, with the meaning that it had when it was submitted."""
    request = orjson.loads(stored)
    if job.version == 1:
        request["options"] |= {name: job.stored_options[name] for name in _RESOLVED_IN_FORMAT_1}
    try:
        return JobRequest.model_validate(request)
    except ValidationError:
        raise NewerVersion("The job has options that this version does not know.") from None


def known_options(job: JobRecord) -> Options:
    """The job's resolved options, for display. What this version does not know is left out."""
    known = {name: job.stored_options[name] for name in job.stored_options.keys() & _NAMES}
    with suppress(ValidationError):
        return Options.model_validate(known)
    return Options.model_construct(**known)


_NAMES = Options.model_fields.keys()
