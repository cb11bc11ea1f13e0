"""The centroids, and how each feature was scaled."""

from pydantic import BaseModel, Field


class Scaling(BaseModel):
    """A feature's scaled value is (value − offset) ÷ divisor. Where it is not, both are null."""

    offset: list[float | None]
    divisor: list[float | None]
    method: list[str] | None = Field(
        default=None, description="For each feature, how it is scaled, in words."
    )


class Centroids(BaseModel):
    features: list[str]
    clusters: list[int] = Field(description="The number of each entry of `centroids` and `sizes`.")
    centroids: list[list[float]] = Field(description="In the data's units.")
    sizes: list[int]
    scaling: Scaling
