"""Limits on the clusters' sizes."""

from typing import Annotated

from pydantic import Field

from driftmeans.options.base import OptionGroup

MinSize = Annotated[float, Field(ge=0)]
MaxSize = Annotated[float, Field(gt=0)]


class SizeOptions(OptionGroup):
    balance: float | None = Field(
        None,
        ge=0,
        description="Every cluster's size lies within this share of the mean, such as 0.1. "
        "0 is as equal as whole rows allow.",
    )
    min_size: MinSize | Annotated[list[MinSize], Field(min_length=1)] | None = Field(
        None,
        description="The least size of a cluster, or a list with one for each cluster, which "
        "then keeps its place as its number.",
    )
    max_size: MaxSize | Annotated[list[MaxSize], Field(min_length=1)] | None = Field(
        None, description="The greatest size of a cluster, or a list as for `min_size`."
    )
