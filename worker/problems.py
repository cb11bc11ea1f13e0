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


class TooLarge(Problem):
    status, slug, title = 413, "too-large", "The input is past a limit"
