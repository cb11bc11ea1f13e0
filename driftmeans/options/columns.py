"""Which columns steer the clustering, and how each one counts."""

from typing import Literal

from pydantic import Field

from driftmeans.options.base import OptionGroup

MissingPolicy = Literal["mean", "drop", "error"]


class ColumnOptions(OptionGroup):
    scale: Literal["auto", "standard", "minmax", "robust", "none"] = Field(
        "auto", description="`auto` is `standard` for a table, `none` for a matrix or for cosine."
    )
    features: list[str] | None = Field(None, description="The columns to cluster on.")
    ignore: list[str] | None = Field(None, description="Columns to leave out.")
    categorical: list[str] | None = Field(None, description="Columns to one-hot encode.")
    id_column: str | None = Field(None, description="The column that identifies a row.")
    label_column: str | None = Field(None, description="True classes, used for scoring only.")
    weight_column: str | None = Field(None, description="The column of row weights.")
    missing: MissingPolicy = Field(
        "mean",
        description="Fill a gap with the column's mean, leave the row unlabelled, or refuse.",
    )
