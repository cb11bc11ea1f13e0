"""A fitted clustering that can label new rows. Its JSON is the exported form."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
import orjson
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema, PositiveFloat, model_validator
from pydantic_core import core_schema
from scipy.spatial.distance import cdist

from driftmeans.errors import InvalidModel, Notice
from driftmeans.features import format_1
from driftmeans.features.checks import Checker, Checks
from driftmeans.features.conversion import convert_centroids
from driftmeans.features.encoder import Encoder
from driftmeans.features.encoders.base import Values
from driftmeans.features.magnitudes import largest_safe
from driftmeans.kernels import nearest
from driftmeans.tables.table import Floats, Table

VERSION = 2
# Predict encodes this many cells at a time, so that its memory does not grow with the categories.
_CHUNK_CELLS = 2**22
_MATRICES = ("scaled_centroids", "means")

Number = Annotated[int, Field(ge=0, lt=2**31 - 1)]
Scalar = TypeVar("Scalar", bound=np.generic)


def _as_matrix(value: Any, check_lists: Callable[[Any], list[list[float]]]) -> Values:
    rows = value if isinstance(value, np.ndarray) else check_lists(value)
    if len(set(map(len, rows))) > 1:
        raise ValueError("each entry must have as many values as the others")
    return np.array(rows, np.float64, order="C", ndmin=2)


# Lists of lists in a document. In memory it is an array, which takes a quarter of the space.
Matrix = Annotated[
    Values,
    GetPydanticSchema(
        lambda _, schema_of: core_schema.no_info_wrap_validator_function(
            _as_matrix,
            schema_of(list[list[float]]),
            serialization=core_schema.plain_serializer_function_ser_schema(
                np.ndarray.tolist, return_schema=schema_of(list[list[float]])
            ),
        )
    ),
]


@dataclass(frozen=True)
class Prediction:
    """One entry an input row. A row that cannot be placed has label -1 and distance NaN."""

    labels: NDArray[np.int32]
    distances: Values
    outliers: NDArray[np.bool_]
    ids: pl.Series | None
    checks: Checks
    nearest: NDArray[np.int32] | None  # Rows by `top`. The first is the row's own cluster.
    nearest_distances: Values | None

    @property
    def warnings(self) -> list[Notice]:
        return self.checks.warnings()


@dataclass(frozen=True, eq=False)
class _Arrays:
    clusters: NDArray[np.int32]
    outlier_distances: Values
    prices: Values | None


class Model(BaseModel):
    """Everything that predict and `match` need. It refers to no job and holds no row."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    version: Literal[2] = Field(default=2, description="The version of this format.")
    encoder: Encoder = Field(description="How a row is filled, encoded and scaled.")
    clusters: list[Number] = Field(
        min_length=1,
        description="The number of each entry below. An exact tie goes to the earlier entry.",
    )
    names: list[str] | None = Field(default=None, description="What people call each cluster.")
    scaled_centroids: Matrix = Field(description="In the scaled space.")
    means: Matrix | None = Field(
        default=None,
        description="The centroids in the data's units. Null where the scaled ones give them.",
    )
    shares: list[Annotated[float, Field(ge=0, le=1)]] = Field(description="Of the training rows.")
    outlier_distances: list[Annotated[float, Field(ge=0)]] = Field(
        description="A row farther than this from its centroid is flagged."
    )
    next_cluster: Number = Field(description="Every lower number is in use or retired.")
    prices: list[Annotated[float, Field(gt=-1e307, lt=1e307)]] | None = Field(
        default=None,
        description="From size limits: a row joins the cluster with the least squared distance "
        "+ price.",
    )
    mean_weight: PositiveFloat | None = Field(
        default=None,
        description="If set, a row that has a weight pays price × mean_weight ÷ its weight.",
    )

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, document: Any) -> Any:
        if not isinstance(document, dict):
            return document
        version, encoder = document.get("version"), document.get("encoder")
        if isinstance(encoder, Encoder):
            means = None if encoder.is_linear else document.get("means")
            return document | {"version": VERSION, "means": means}
        if type(version) is int and version > VERSION:
            raise InvalidModel(
                f"The model has format {version}, so a newer driftmeans made it. This one reads "
                f"formats up to {VERSION}. Upgrade the service, or fit the model again here."
            )
        if version is None:
            raise ValueError("a model has a `version`")
        return format_1.migrate(document) if version == 1 else document

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        k, width = len(self.clusters), len(self.encoder.dimensions)
        if not all(column.dimensions for column in self.encoder.inputs):
            raise ValueError("every input must be fitted")
        for name in ("names", "scaled_centroids", "means", "shares", "outlier_distances", "prices"):
            if (entries := getattr(self, name)) is not None and len(entries) != k:
                raise ValueError(f"{name} must have one entry for each of the {k} clusters")
        if self.scaled_centroids.shape[1] != width:
            raise ValueError(f"each scaled centroid must have {width} values")
        if self.means is not None and self.means.shape[1] != len(self.encoder.features):
            raise ValueError("each of means must have one value for each feature")
        if np.abs(self.scaled_centroids).max() > 2 * largest_safe(width, 1):
            raise ValueError("a centroid is so large that squared distances would overflow")
        if len(set(self.clusters)) != k:
            raise ValueError("clusters repeats a number")
        if self.next_cluster <= max(self.clusters):
            raise ValueError("next_cluster must be above every number in clusters")
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self.model_dump() == other.model_dump()

    def packed(self) -> list[bytes]:
        """The stored form, which opens without a Python object for each coordinate.

        Zero bytes separate the JSON without the matrices, their shapes, and their values."""
        matrices = {name: found for name in _MATRICES if (found := getattr(self, name)) is not None}
        head = self.model_dump_json(exclude=set(matrices)).encode()
        shapes = orjson.dumps({name: matrix.shape for name, matrix in matrices.items()})
        values = (matrix.astype("<f8", copy=False).tobytes() for matrix in matrices.values())
        return [head, b"\0", shapes, b"\0", *values]

    @classmethod
    def unpack(cls, stored: bytes) -> Self:
        """Takes the exported JSON too, which is what format 1 stored."""
        if (head_end := stored.find(b"\0")) < 0:
            return cls.model_validate_json(stored)
        document, start = orjson.loads(stored[:head_end]), stored.index(b"\0", head_end + 1) + 1
        for name, shape in orjson.loads(stored[head_end + 1 : start - 1]).items():
            document[name] = np.ndarray(shape, "<f8", stored, start)
            start += document[name].nbytes
        return cls.model_validate(document)

    @cached_property
    def arrays(self) -> _Arrays:
        return _Arrays(
            clusters=np.array(self.clusters, np.int32),
            outlier_distances=np.array(self.outlier_distances),
            prices=np.array(self.prices) if self.prices and any(self.prices) else None,
        )

    @property
    def centroids(self) -> Values:
        """In the data's units."""
        if self.means is not None:
            return np.array(self.means)
        return self.encoder.to_data_units(self.scaled_centroids)

    def centroids_in(self, encoder: Encoder) -> tuple[NDArray[np.intp], Values]:
        """The dimensions that another encoder shares with this model, and the centroids in them."""
        scaled = self.scaled_centroids
        return convert_centroids(scaled, self.centroids, old=self.encoder, new=encoder)

    def renamed(self, names: Mapping[int, str]) -> Self:
        """With new names for some clusters, by number."""
        old = self.names or [f"Cluster {number}" for number in self.clusters]
        new = [names.get(number, name) for number, name in zip(self.clusters, old, strict=True)]
        return self.model_copy(update={"names": new})

    def predict(self, table: Table, *, top: int = 0, first_row: int = 0) -> Prediction:
        """`first_row` says how many rows came before these, for the row numbers in errors."""
        encoder, count, top = self.encoder, table.rows, min(top, len(self.clusters))
        source = encoder.read(table, first_row=first_row)
        checker = Checker(source, cosine=encoder.cosine)
        found = Prediction(
            labels=np.full(count, -1, np.int32),
            distances=np.full(count, np.nan),
            outliers=np.zeros(count, np.bool_),
            ids=encoder.ids(table),
            checks=checker.checks,
            nearest=np.full((count, top), -1, np.int32) if top else None,
            nearest_distances=np.full((count, top), np.nan) if top else None,
        )
        weights = self.relative_weights(source.table)
        size = max(1, _CHUNK_CELLS // max(len(encoder.dimensions), top and len(self.clusters)))
        for start in range(0, count, size):
            chunk = slice(start, min(start + size, count))
            rows, kept = encoder.encode(source, chunk, on_gaps=checker.count_gaps)
            places = chunk if kept is None else start + kept
            self._label(rows, None if weights is None else weights[places], places, found)
            found.outliers[chunk] |= checker.count_unfamiliar(chunk) & (found.labels[chunk] >= 0)
        return found

    def relative_weights(self, table: Table) -> Values | None:
        """Only prices depend on weights. A row with no usable weight counts as an average one."""
        position = table.positions.get(self.encoder.weight_column or "")
        if self.mean_weight is None or position is None:
            return None
        weights = table.numbers[:, position].astype(np.float64) / self.mean_weight
        return np.where(np.isfinite(weights) & (weights >= 0), weights, 1.0)

    def _label(
        self,
        rows: Floats,
        weights: Values | None,
        places: slice | NDArray[np.intp],
        found: Prediction,
    ) -> None:
        """Write the results for some encoded rows into their places."""
        if not len(rows):
            return
        arrays, centroids = self.arrays, self.scaled_centroids
        entries, squared = nearest.assign(rows, centroids, None, arrays.prices, weights)
        distances = np.sqrt(squared)
        found.labels[places], found.distances[places] = arrays.clusters[entries], distances
        found.outliers[places] = distances > arrays.outlier_distances[entries]
        if found.nearest is not None and found.nearest_distances is not None:
            ranked, reaches = _rank(rows, centroids, entries, found.nearest.shape[1])
            reaches[:, 0] = distances
            found.nearest[places], found.nearest_distances[places] = (
                arrays.clusters[ranked],
                reaches,
            )


def _rank(
    rows: Floats, centroids: Values, own: NDArray[np.int32], top: int
) -> tuple[NDArray[np.intp], Values]:
    """Each row's own centroid, then the others from the nearest, with their distances."""
    distances = cdist(rows, centroids)
    distances[np.arange(len(rows)), own] = -1
    ranked = np.argsort(distances, axis=1, kind="stable")[:, :top]
    return ranked, np.take_along_axis(distances, ranked, axis=1)


def by_input_row(
    values: NDArray[Scalar], kept: NDArray[np.intp] | None, rows: int, blank: float
) -> NDArray[Scalar]:
    """Spread the values of the rows that were kept over all the input's rows."""
    if kept is None:
        return values
    spread = np.full(rows, blank, values.dtype)
    spread[kept] = values
    return spread
