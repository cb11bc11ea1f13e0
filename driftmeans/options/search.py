"""How the centroids are searched for."""

from typing import Annotated, Literal

from pydantic import Field

from driftmeans.options.base import Count, OptionGroup

Coefficient = Annotated[float, Field(ge=0, le=10)]


class SearchOptions(OptionGroup):
    algorithm: Literal["rdpso-kmeans", "pso-kmeans", "kmeans"] = Field(
        "rdpso-kmeans", description="The swarm's move rule, or K-Means with no swarm."
    )
    variant: Literal["tuned", "classic"] = Field(
        "tuned", description="`classic` runs the textbook form."
    )
    objective: Literal["inertia", "xie_beni"] = Field(
        "inertia", description="What to minimise. `xie_beni` trades compactness against separation."
    )
    effort: Literal["fast", "balanced", "thorough"] = Field(
        "balanced", description="Sets whichever search options are left out."
    )
    particles: Count | None = Field(
        None, description="Swarm size, for each region if there are any."
    )
    iterations: Count | None = Field(
        None, description="Generations of the swarm, or rounds of regions."
    )
    refine_fraction: float | None = Field(
        None,
        ge=0,
        le=1,
        description="Share of particles that K-Means refines each generation; 0 is a plain swarm.",
    )
    alpha_start: Coefficient = Field(0.9, description="RDPSO's thermal coefficient at the start.")
    alpha_end: Coefficient = Field(0.3, description="RDPSO's thermal coefficient at the end.")
    beta: Coefficient = Field(1.45, description="RDPSO's drift coefficient.")
    inertia_weight: Coefficient = Field(0.72, description="PSO's inertia weight.")
    c1: Coefficient = Field(1.49, description="PSO's pull towards a particle's own best.")
    c2: Coefficient = Field(1.49, description="PSO's pull towards the swarm's best.")
    restarts: Count | None = Field(None, description="Starts for `kmeans`.")
    max_iter: Count | None = Field(None, description="Cap on the iterations of one K-Means run.")
    seed: int = Field(
        0,
        ge=0,
        lt=2**63,
        description="The same data, options and seed give the same result on the same kind of CPU.",
    )
    time_limit: float = Field(
        600,
        gt=0,
        le=86_400,
        description="Seconds of search. The job then labels every row from its best result so far.",
    )

    metric: Literal["euclidean", "cosine"] = Field(
        "euclidean", description="`cosine` is spherical K-Means: rows and centroids of unit length."
    )
