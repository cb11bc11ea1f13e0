"""What we tell a caller: errors as RFC 9457 problems, and warnings."""

from typing import ClassVar

from pydantic import BaseModel, Field


class ProblemDocument(BaseModel):
    """An error, in the form of RFC 9457."""

    type: str = Field(description="A stable name for the kind of error.")
    title: str = Field(description="The kind of error, in words.")
    status: int = Field(description="The HTTP status that goes with it.")
    detail: str = Field(description="What is wrong, and what to change.")


class Notice(BaseModel):
    """Something that the service decided or noticed, and that the caller should know."""

    code: str = Field(description="A stable name for the kind of warning.")
    message: str = Field(description="What happened, and the option that changes it.")


class Problem(Exception):
    """The root of every error that a caller sees. Its message is the `detail`."""

    status: ClassVar[int] = 500
    slug: ClassVar[str] = "internal"
    title: ClassVar[str] = "Internal error"

    def document(self) -> ProblemDocument:
        return ProblemDocument(
            type=f"urn:driftmeans:{self.slug}",
            title=self.title,
            status=self.status,
            detail=str(self),
        )


class InvalidOption(Problem):
    status, slug, title = 422, "invalid-option", "An option is not valid"


class UnreadableFile(Problem):
    status, slug, title = 422, "unreadable-file", "The file cannot be read"


class InvalidData(Problem):
    status, slug, title = 422, "invalid-data", "The data cannot be clustered as it is"


class InvalidModel(Problem):
    status, slug, title = 422, "invalid-model", "The body is not a model"


class TooLarge(Problem):
    status, slug, title = 413, "too-large", "The input is past a limit"


class BadRequest(Problem):
    status, slug, title = 400, "bad-request", "The request is malformed"


class Unauthorized(Problem):
    status, slug, title = 401, "unauthorized", "A valid API key is needed"


class Forbidden(Problem):
    status, slug, title = 403, "forbidden", "The request comes from a place that is not allowed"


class SourceNotAllowed(Problem):
    status, slug, title = 403, "source-not-allowed", "The source may not be read"


class SourceChanged(Problem):
    status, slug, title = 409, "source-changed", "A file of the source has changed"


class NotFound(Problem):
    status, slug, title = 404, "not-found", "Not found"


class NoResult(Problem):
    status, slug, title = 409, "no-result", "The job has no result"


class DatasetInUse(Problem):
    status, slug, title = 409, "dataset-in-use", "The dataset is in use"


class NewerVersion(Problem):
    status, slug, title = 409, "newer-version", "A newer version of driftmeans stored this"


class IdempotencyMismatch(Problem):
    status, slug, title = 422, "idempotency-mismatch", "The key was used for another request"


class QueueFull(Problem):
    status, slug, title = 429, "queue-full", "The queue is full"


class WorkerLost(Problem):
    status, slug, title = 500, "worker-lost", "The job's worker died on every attempt"


class OutOfMemory(Problem):
    status, slug, title = 500, "out-of-memory", "The worker ran out of memory"


class DataLost(Problem):
    status, slug, title = 500, "data-lost", "Stored data is missing"


class Unavailable(Problem):
    status, slug, title = 503, "unavailable", "The service is unavailable for now"


class StoreFull(Problem):
    status, slug, title = 507, "store-full", "The store is full"
