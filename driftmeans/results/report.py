"""The report: the clusters, the choice of k, and the drift since an earlier run."""

from pydantic import BaseModel, Field

from driftmeans.results.clusters import ClusterProfile
from driftmeans.results.columns import ColumnReport
from driftmeans.results.sizes import SizeReport
from driftmeans.results.summary import Metrics


class KScore(BaseModel):
    """How one k did in a quick fit. On large data these are estimates from a sample."""

    k: int
    inertia: float
    silhouette: float | None
    calinski_harabasz: float | None
    davies_bouldin: float | None
    xie_beni: float | None


class KAlternative(BaseModel):
    """Another k that is worth a look. Send it as `k` to get its clusters."""

    k: int
    silhouette: float | None
    reason: str = Field(description="Why it is offered, and how it compares with the chosen k.")


class Confusion(BaseModel):
    classes: list[str]
    clusters: list[int]
    counts: list[list[int]] = Field(description="A row for each class, a column for each cluster.")


class ClusterDrift(BaseModel):
    """What became of a cluster that both clusterings have."""

    cluster: int
    shift: float = Field(description="How far the centroid moved, in this job's scaled space.")
    overlap: float | None = Field(
        None, description="Jaccard overlap of its rows with those that the earlier centroid takes."
    )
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
    profile_sample_size: int | None = Field(
        None, description="Rows behind the profiles' quartiles, or null if they are exact."
    )
    clusters: list[ClusterProfile]
    confusion: Confusion | None = Field(description="Only with true classes.")
    history: list[float] = Field(description="The best objective by generation.")
    k_curve: list[KScore] | None = Field(description="Only when k was chosen.")
    k_alternatives: list[KAlternative] | None = Field(
        None, description="The runners-up, only when k was chosen."
    )
    columns: list[ColumnReport]
    drift: Drift | None = Field(description="Only with `match`.")
    size_limits: SizeReport | None = Field(None, description="Only with limits on the sizes.")
