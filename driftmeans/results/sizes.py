"""How the clusters meet their size limits."""

from pydantic import BaseModel, Field


class ClusterLoad(BaseModel):
    cluster: int
    load: float = Field(description="Its rows, or their sum of `size_column`.")
    min: float
    max: float | None = Field(description="Null if there is no upper limit.")


class SizeReport(BaseModel):
    column: str | None = Field(description="The `size_column`, or null if sizes count rows.")
    clusters: list[ClusterLoad]
    unconstrained_inertia: float = Field(description="Of the same search without the limits.")
    extra_inertia: float | None = Field(
        description="What the limits cost, as a share of that. Null if that is 0."
    )
