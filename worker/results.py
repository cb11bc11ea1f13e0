"""The documents that describe a finished clustering. Callers read them as they are stored."""

from typing import Literal

from pydantic import BaseModel, Field

from worker.features.schema import ColumnReport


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


class Scaling(BaseModel):
    """A feature's scaled value is (value − offset) ÷ divisor."""

    offset: list[float]
    divisor: list[float]


class Centroids(BaseModel):
    features: list[str]
    clusters: list[int] = Field(description="The number of each entry of `centroids` and `sizes`.")
    centroids: list[list[float]] = Field(description="In the data's units.")
    sizes: list[int]
    scaling: Scaling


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
    description: str = Field(description="One line, such as `high income, low spending`.")
    size: int = Field(description="Rows in the cluster.")
    share: float = Field(description="Of all labelled rows, by weight if rows have weights.")
    inertia: float
    radius: float = Field(description="Distance from the centroid to the farthest row.")
    mean_distance: float
    silhouette: float | None
    centroid: dict[str, float] = Field(description="In the data's units.")
    distinguishing_features: list[Trait] = Field(description="Strongest first.")
    common_values: dict[str, list[CommonValue]] = Field(description="For each text column.")
    nearest_rows: list[NearRow] = Field(description="The rows nearest the centroid.")


class KScore(BaseModel):
    """How one k did in the sweep. On large data these are estimates from a sample."""

    k: int
    inertia: float
    silhouette: float | None
    calinski_harabasz: float | None
    davies_bouldin: float | None
    xie_beni: float | None


class Confusion(BaseModel):
    classes: list[str]
    clusters: list[int]
    counts: list[list[int]] = Field(description="A row for each class, a column for each cluster.")


class ClusterDrift(BaseModel):
    """What became of a cluster that both clusterings have."""

    cluster: int
    shift: float = Field(description="How far the centroid moved, in this job's scaled space.")
    share: float
    previous_share: float
    share_change: float
    moved: dict[str, float] = Field(
        description="The features that moved most, with the change in the data's units."
    )


class Drift(BaseModel):
    reference: str = Field(description="The job or model that was given as `match`.")
    clusters: list[ClusterDrift]
    new: list[int] = Field(description="Clusters with no counterpart in the reference.")
    gone: list[int] = Field(description="The reference's clusters with no counterpart here.")


class Report(BaseModel):
    metrics: Metrics
    silhouette_sample_size: int | None = Field(
        description="Rows behind the silhouette. It is exact when this is all that were fitted."
    )
    clusters: list[ClusterProfile]
    confusion: Confusion | None = Field(description="Only with true classes.")
    history: list[float] = Field(description="The best objective by generation.")
    k_curve: list[KScore] | None = Field(description="Only when k was chosen.")
    columns: list[ColumnReport]
    drift: Drift | None = Field(description="Only with `match`.")


class Picture(BaseModel):
    """What the HTML page draws beyond the report: a flat view of a sample, and the heat map."""

    axes: tuple[str, str]
    x: list[float]
    y: list[float]
    labels: list[int]
    centres: list[tuple[float, float]]
    heat_features: list[str]
    heat: list[list[float]] = Field(description="By cluster: standard deviations from the mean.")
