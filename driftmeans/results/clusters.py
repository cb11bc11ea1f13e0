"""What the report says about one cluster."""

from typing import Literal

from pydantic import BaseModel, Field


class Trait(BaseModel):
    """A feature that sets a cluster apart."""

    feature: str
    direction: Literal["high", "low"]
    strength: float = Field(description="Standard deviations from the mean of all rows.")


class CommonValue(BaseModel):
    value: str
    count: int
    share: float = Field(description="Of the cluster's rows.")


class NearRow(BaseModel):
    row: int = Field(description="Position in `labels`, from 0.")
    id: str | int | float | None
    distance: float


class ClusterProfile(BaseModel):
    cluster: int
    name: str | None = Field(None, description="Short, and unlike any other cluster's.")
    description: str = Field(description="One line, such as `high income, low spending`.")
    size: int = Field(description="Rows in the cluster.")
    share: float = Field(description="Of all labelled rows, by weight if rows have weights.")
    stability: float | None = Field(
        None, description="From 0 to 1: its overlap with its best match in refits on resamples."
    )
    inertia: float
    radius: float = Field(description="Distance from the centroid to the farthest row.")
    mean_distance: float
    silhouette: float | None
    centroid: dict[str, float] = Field(description="In the data's units.")
    distinguishing_features: list[Trait] = Field(description="Strongest first.")
    common_values: dict[str, list[CommonValue]] = Field(description="For each text column.")
    nearest_rows: list[NearRow] = Field(description="The rows nearest the centroid.")
