"""What concerns the job, and not its result."""

from typing import Annotated

from pydantic import Field, StringConstraints

from driftmeans.options.base import OptionGroup

LONGEST_NAME = 200

# One line of text, which a person chose.
Name = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=LONGEST_NAME, pattern=r"^[^\x00-\x1f\x7f]*$"
    ),
]
Tags = Annotated[list[Name], Field(max_length=50)]


class JobOptions(OptionGroup):
    name: Name | None = Field(
        None, description="For finding the job again. Left out, it is the file's name."
    )
    tags: Tags | None = Field(None, description="For finding the job again.")
    webhook_url: str | None = Field(None, description="Gets a signed POST when the job ends.")
