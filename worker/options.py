"""The one flat set of options, for JSON fields, form fields and query parameters alike."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema, model_validator

Count = Annotated[int, Field(ge=1, le=1_000_000)]
# An enum, since client generators mishandle a constant in a union.
Auto = Annotated[Literal["auto"], WithJsonSchema({"type": "string", "enum": ["auto"]})]
Coefficient = Annotated[float, Field(ge=0, le=10)]


class ReaderOptions(BaseModel):
    """How to read an upload. Whatever is left out is inferred from the content."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    delimiter: str | None = Field(
        None, description="The character between fields, or `tab` or `whitespace`."
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    header: bool | None = Field(None, description="Whether the first row names the columns.")
    encoding: str | None = Field(None, description="The text encoding, such as `cp1251`.")
    sheet: str | None = Field(None, description="The name of the worksheet to read.")
    na_values: list[str] | None = Field(
        None,
        description="What counts as missing besides an empty cell. Replaces the inferred list.",
    )


class Options(ReaderOptions):
    """Everything that a job can be told, apart from arrays."""

    k: Count | Auto = Field(
        "auto", description="Number of clusters, or `auto` to choose from `k_min` to `k_max`."
    )
    k_min: Count = Field(2, description="The smallest k that `auto` tries.")
    k_max: Count = Field(10, description="The largest k that `auto` tries.")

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
    particles: Count | None = Field(None, description="Swarm size.")
    iterations: Count | None = Field(None, description="Generations of the swarm.")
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
        0, ge=0, lt=2**63, description="The same data, options and seed give the same result."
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
    scale: Literal["auto", "standard", "minmax", "robust", "none"] = Field(
        "auto", description="`auto` is `standard` for a table, `none` for a matrix or for cosine."
    )
    features: list[str] | None = Field(None, description="The columns to cluster on.")
    ignore: list[str] | None = Field(None, description="Columns to leave out.")
    categorical: list[str] | None = Field(None, description="Columns to one-hot encode.")
    id_column: str | None = Field(None, description="The column that identifies a row.")
    label_column: str | None = Field(None, description="True classes, used for scoring only.")
    weight_column: str | None = Field(None, description="The column of row weights.")
    missing: Literal["mean", "drop", "error"] = Field(
        "mean",
        description="Fill a gap with the column's mean, leave the row unlabelled, or refuse.",
    )

    match: str | None = Field(
        None, description="A job id or model name: number the clusters to match that one's."
    )
    webhook_url: str | None = Field(None, description="Gets a signed POST when the job ends.")

    @model_validator(mode="after")
    def _check_k_range(self) -> Self:
        if self.k == "auto" and self.k_min > self.k_max:
            raise ValueError(f"k_min ({self.k_min}) is above k_max ({self.k_max})")
        return self


class Arrays(BaseModel):
    """The options that only JSON can carry. They are stored with the data, not the job."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    init_centroids: list[list[float]] | None = Field(
        None,
        description="In the data's units. Seeds one particle; with `kmeans`, one run from it.",
    )
    weights: list[Annotated[float, Field(ge=0)]] | None = Field(
        None, description="One weight a row."
    )
    true_labels: list[str | int | float | bool | None] | None = Field(
        None, description="One true class a row, used for scoring only."
    )
