"""What became of each column."""

from typing import Literal

from pydantic import BaseModel, Field

Role = Literal[
    "feature",
    "categorical",
    "identifier",
    "label",
    "weight",
    "size",
    "date",
    "text",
    "empty",
    "constant",
    "ignored",
    "result",
    "note",
]


class ColumnReport(BaseModel):
    """What became of one column."""

    name: str
    role: Role = Field(description="Only `feature` and `categorical` steer the clustering.")
    reason: str = Field(description="Why it has that role.")
    kind: str | None = Field(
        default=None,
        description="Of a column that steers: `number`, `date`, `category`, `ordered`, "
        "`multi_select`, `place`, `text` or `vector`.",
    )
    encoding: str | None = Field(default=None, description="What was done to it, in words.")
    filled: int = Field(default=0, description="Missing cells that were filled with the mean.")
