"""Where the data lies, if it is not sent."""

from typing import Annotated

from pydantic import Field

from driftmeans.options.base import OptionGroup

Url = Annotated[str, Field(min_length=1, max_length=4096)]


class SourceOptions(OptionGroup):
    source: Url | Annotated[list[Url], Field(min_length=1, max_length=10_000)] | None = Field(
        None,
        description="Instead of an upload: a `file://` or `s3://` URL, or a list of them. Each is "
        "a file, a folder or a glob of Parquet, CSV or npy, in a place that the operator allows.",
    )

    @property
    def source_urls(self) -> list[str]:
        return [self.source] if isinstance(self.source, str) else self.source or []
