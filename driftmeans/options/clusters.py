"""How many clusters there are, and which numbers they get."""

from typing import Annotated, Literal, Self

from pydantic import Field, WithJsonSchema, model_validator

from driftmeans.options.base import Count
from driftmeans.options.sizes import SizeOptions

# An enum, since client generators mishandle a constant in a union.
Auto = Annotated[Literal["auto"], WithJsonSchema({"type": "string", "enum": ["auto"]})]


class ClusterOptions(SizeOptions):
    k: Count | Auto = Field(
        "auto",
        description="Number of clusters, or `auto` to choose from `k_min` to `k_max`. With "
        "`match`, leave all three out to keep the earlier k.",
    )
    k_min: Count = Field(2, description="The smallest k that `auto` tries.")
    k_max: Count | None = Field(
        None,
        description="The largest k that `auto` tries. Left out, it is 10, or up to 64 where the "
        "data has that many clear groups.",
    )

    match: str | None = Field(
        None,
        description="A job id or model name: number the clusters to match that one's, and take "
        "k, the columns and their encoding from it where they are left out.",
    )
    warm_start: str | None = Field(
        None,
        description="A job id or model name whose centroids start a short search. Like `match`, it "
        "supplies k, the columns and their encoding.",
    )
    model: str | None = Field(
        None, description="A model name or job id: fit nothing, and label the data with it."
    )

    @model_validator(mode="after")
    def _check_k_range(self) -> Self:
        if self.k == "auto" and self.k_max is not None and self.k_min > self.k_max:
            raise ValueError(f"k_min ({self.k_min}) is above k_max ({self.k_max})")
        return self
