"""How an upload is read."""

from typing import Literal

from pydantic import Field

from driftmeans.options.base import OptionGroup


class ReaderOptions(OptionGroup):
    """How to read an upload. Whatever is left out is inferred from the content."""

    delimiter: str | None = Field(
        None, description="The character between fields, or `tab` or `whitespace`."
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    day_first: bool | None = Field(
        None, description="Whether 01/02/2024 is 1 February, and not 2 January."
    )
    header: bool | None = Field(None, description="Whether the first row names the columns.")
    encoding: str | None = Field(None, description="The text encoding, such as `cp1251`.")
    sheet: str | None = Field(None, description="The name of the worksheet to read.")
    na_values: list[str] | None = Field(
        None,
        description="What counts as missing besides an empty cell. Replaces the inferred list.",
    )
