"""What concerns the job, and not its result."""

from pydantic import Field

from driftmeans.options.base import OptionGroup


class JobOptions(OptionGroup):
    webhook_url: str | None = Field(None, description="Gets a signed POST when the job ends.")
