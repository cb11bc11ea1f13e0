"""The part of a result that every reply about the job carries."""

from typing import Literal

from pydantic import BaseModel, Field


class Metrics(BaseModel):
    """Scores in the scaled space. One that is undefined is null."""

    inertia: float = Field(description="Weighted within-cluster sum of squares. Lower is better.")
    xie_beni: float | None = Field(description="Compactness over separation. Lower is better.")
    silhouette: float | None = Field(description="From -1 to 1. Higher is better.")
    davies_bouldin: float | None = Field(description="Overlap of neighbours. Lower is better.")
    calinski_harabasz: float | None = Field(description="The variance ratio. Higher is better.")
    f_measure: float | None = Field(None, description="Agreement with true classes, from 0 to 1.")
    adjusted_rand: float | None = Field(None, description="The same, where chance scores 0.")
    normalized_mutual_info: float | None = Field(None, description="The same, from 0 to 1.")


class Result(BaseModel):
    """The short account of a job that succeeded."""

    k: int
    rows: int = Field(description="Data rows in the input, labelled or not.")
    features: list[str]
    clusters: list[int] = Field(description="The number of each entry of `sizes`.")
    sizes: list[int] = Field(description="Rows in each cluster.")
    metrics: Metrics
    fit_seconds: float = Field(description="From the prepared matrix to the final labels.")
    converged: bool = Field(description="Whether each centroid is the mean of its rows.")
    stop_reason: Literal["stalled", "iterations", "time_limit"]
