"""A fitted clustering that can label new rows. Its JSON is the exported form."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, Self, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

from driftmeans.features.encoder import Encoder, largest_safe
from driftmeans.kernels import nearest
from driftmeans.tables.table import Table

Number = Annotated[int, Field(ge=0, lt=2**31 - 1)]
Scalar = TypeVar("Scalar", bound=np.generic)


@dataclass(frozen=True)
class Prediction:
    """One entry an input row. A row that cannot be placed has label -1 and distance NaN."""

    labels: NDArray[np.int32]
    distances: NDArray[np.float64]
    outliers: NDArray[np.bool_]
    ids: pl.Series | None


@dataclass(frozen=True, eq=False)
class _Arrays:
    clusters: NDArray[np.int32]
    centroids: NDArray[np.float64]
    outlier_distances: NDArray[np.float64]


class Model(BaseModel):
    """Everything that predict and `match` need. It refers to no job and holds no row."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    version: Literal[1] = Field(description="The version of this format.")
    encoder: Encoder = Field(description="How a row is filled, encoded and scaled.")
    clusters: list[Number] = Field(
        min_length=1,
        description="The number of each entry below. An exact tie goes to the earlier entry.",
    )
    scaled_centroids: list[list[float]] = Field(description="In the scaled space.")
    shares: list[Annotated[float, Field(ge=0, le=1)]] = Field(description="Of the training rows.")
    outlier_distances: list[Annotated[float, Field(ge=0)]] = Field(
        description="A row farther than this from its centroid is flagged."
    )
    next_cluster: Number = Field(description="Every lower number is in use or retired.")

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        k, width = len(self.clusters), len(self.encoder.features)
        for name in ("scaled_centroids", "shares", "outlier_distances"):
            if len(getattr(self, name)) != k:
                raise ValueError(f"{name} must have one entry for each of the {k} clusters")
        if any(len(centroid) != width for centroid in self.scaled_centroids):
            raise ValueError(f"each centroid must have one value for each of the {width} features")
        if np.abs(self.arrays.centroids).max() > 2 * largest_safe(width, 1):
            raise ValueError("a centroid is so large that squared distances would overflow")
        if len(set(self.clusters)) != k:
            raise ValueError("clusters repeats a number")
        if self.next_cluster <= max(self.clusters):
            raise ValueError("next_cluster must be above every number in clusters")
        return self

    @cached_property
    def arrays(self) -> _Arrays:
        return _Arrays(
            clusters=np.array(self.clusters, np.int32),
            centroids=np.array(self.scaled_centroids),
            outlier_distances=np.array(self.outlier_distances),
        )

    def predict(self, table: Table) -> Prediction:
        rows, kept = self.encoder.transform(table)
        entries, squared = nearest.assign(rows, self.arrays.centroids)
        distances = np.sqrt(squared)
        outliers = distances > self.arrays.outlier_distances[entries]
        return Prediction(
            labels=by_input_row(self.arrays.clusters[entries], kept, table.rows, -1),
            distances=by_input_row(distances, kept, table.rows, np.nan),
            outliers=by_input_row(outliers, kept, table.rows, False),
            ids=self.encoder.ids(table),
        )


def by_input_row(
    values: NDArray[Scalar], kept: NDArray[np.intp] | None, rows: int, blank: float
) -> NDArray[Scalar]:
    """Spread the values of the rows that were kept over all the input's rows."""
    if kept is None:
        return values
    spread = np.full(rows, blank, values.dtype)
    spread[kept] = values
    return spread
