"""The options that hold a value for each row or each cluster."""

from typing import Annotated

from pydantic import Field

from driftmeans.options.base import OptionGroup


class Arrays(OptionGroup):
    """They are stored with the data, not the job. A form or a query carries them as JSON text."""

    init_centroids: list[list[float]] | None = Field(
        None,
        description="In the data's units. Seeds one particle; with `kmeans`, one run from it.",
    )
    fixed_centroids: list[list[float]] | None = Field(
        None,
        description="Up to k centroids, in the data's units, that never move. They take the first "
        "numbers.",
    )
    weights: list[Annotated[float, Field(ge=0)]] | None = Field(
        None, description="One weight a row."
    )
    true_labels: list[str | int | float | bool | None] | None = Field(
        None, description="One true class a row, used for scoring only."
    )
