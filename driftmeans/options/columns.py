"""Which columns steer the clustering, and how each one counts."""

from typing import Annotated, Literal

from pydantic import Field

from driftmeans.options.base import OptionGroup

MissingPolicy = Literal["mean", "drop", "error"]
Scale = Literal["auto", "standard", "minmax", "robust", "none"]
ColumnWeight = Annotated[float, Field(ge=1e-12, le=1e12)]


class ColumnOptions(OptionGroup):
    scale: Scale = Field(
        "auto",
        description="`auto` decides how each column of a table counts: categories, flags, long "
        "tails and places. It is `none` for a matrix or for cosine.",
    )
    features: list[str] | None = Field(
        None, description="The columns to cluster on, in this order."
    )
    ignore: list[str] | None = Field(None, description="Columns to leave out.")
    categorical: list[str] | None = Field(None, description="Columns to one-hot encode.")
    text: list[str] | None = Field(
        None,
        description="Columns of free text to cluster on, beside only what other options name. "
        "Inferred when free text is the table's main content.",
    )
    text_model: str | None = Field(
        None,
        description="`words`, or a sentence model that the service offers. The default is the "
        "first that it offers, or else `words`.",
    )
    log: list[str] | None = Field(None, description="Columns to put on a logarithmic scale.")
    column_weights: dict[str, ColumnWeight] | None = Field(
        None, description='`{"income": 2}` makes that column count twice in squared distances.'
    )
    latitude_column: str | None = Field(None, description="With `longitude_column`, a place.")
    longitude_column: str | None = Field(None, description="With `latitude_column`, a place.")
    id_column: str | None = Field(None, description="The column that identifies a row.")
    label_column: str | None = Field(None, description="True classes, used for scoring only.")
    weight_column: str | None = Field(None, description="The column of row weights.")
    size_column: str | None = Field(
        None, description="Size limits apply to sums of this column, and not to counts of rows."
    )
    missing: MissingPolicy = Field(
        "mean",
        description="Fill a gap with the column's mean, leave the row unlabelled, or refuse.",
    )
