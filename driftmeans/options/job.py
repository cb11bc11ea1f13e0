"""What concerns the job, and not its result."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from driftmeans.options.base import OptionGroup

LONGEST_NAME = 200
CONTROL_CHARACTER = r"[\x00-\x1f\x7f]"


def _check_one_line(text: str) -> str:
    if re.search(CONTROL_CHARACTER, text):
        raise ValueError("must be one line of text, with no control characters")
    return text


def as_name(text: str) -> str | None:
    """The name of a file or a folder, made fit to be a job's."""
    return re.sub(CONTROL_CHARACTER, " ", text)[:LONGEST_NAME].strip() or None


Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_NAME),
    AfterValidator(_check_one_line),
]
Tags = Annotated[list[Name], Field(max_length=50)]


class JobOptions(OptionGroup):
    name: Name | None = Field(
        None, description="For finding the job again. Left out, it is the file's name."
    )
    tags: Tags | None = Field(None, description="For finding the job again.")
    webhook_url: str | None = Field(None, description="Gets a signed POST when the job ends.")
