"""Read a model of format 1, whose encoder kept one list of each setting for all features."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, PositiveFloat, model_validator

from driftmeans.features.encoder import Encoder
from driftmeans.features.encoders import Category, Date, Input, Number
from driftmeans.options.columns import MissingPolicy
from driftmeans.tables.schema import Layout


class _Input(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    name: str
    kind: Literal["number", "date", "category"] = "number"
    categories: list[str] | None = None
    code: float | None = None


class _Encoder(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    inputs: list[_Input]
    features: list[str]
    fill: list[float]
    offset: list[float]
    divisor: list[PositiveFloat]
    missing: MissingPolicy
    cosine: bool
    single: bool
    id_column: str | None
    layout: Layout

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        width = sum(len(column.categories or [column.name]) for column in self.inputs)
        if {len(self.features), len(self.fill), len(self.offset), len(self.divisor)} != {width}:
            raise ValueError("features, fill, offset and divisor need one value for each feature")
        return self


def migrate(document: dict[str, Any]) -> dict[str, Any]:
    """The same model in format 2. It gives the same labels and distances, bit for bit."""
    old = _Encoder.model_validate(document.get("encoder"))
    ranges, inputs, start = _ranges(document, old), [], 0
    for column in old.inputs:
        inputs.append(_input(column, old, start, ranges[start]))
        start += len(inputs[-1].features)
    columns = [column.name for column in inputs]
    used = set(columns)
    encoder = Encoder(
        inputs=inputs,
        columns=columns,
        by_position=[name for name in old.layout.names if name in used],
        **{name: getattr(old, name) for name in ("missing", "cosine", "single", "id_column")},
        layout=old.layout,
    )
    return document | {"version": 2, "encoder": encoder}


def _input(column: _Input, old: _Encoder, start: int, seen: tuple[float, float] | None) -> Input:
    codes = [] if column.code is None else [column.code]
    if column.kind == "category":
        categories = column.categories or []
        shares = old.fill[start : start + len(categories)]
        return Category(name=column.name, categories=categories, shares=shares, codes=codes)
    offset, divisor = old.offset[start], old.divisor[start]
    fields: dict[str, Any] = {
        **{"name": column.name, "fill": old.fill[start], "offset": offset, "divisor": divisor},
        **{"scale": "none" if (offset, divisor) == (0, 1) else "linear", "seen": seen},
    }
    return Date(**fields) if column.kind == "date" else Number(**fields, codes=codes)


def _ranges(document: dict[str, Any], old: _Encoder) -> list[tuple[float, float] | None]:
    """Format 1 kept no training range. Nearly all rows lay within a cluster's outlier distance."""
    try:
        centroids = np.array(document["scaled_centroids"], np.float64)
        reach = np.array(document["outlier_distances"], np.float64)[:, None]
        with np.errstate(over="raise", invalid="raise"):
            ends = np.array([(centroids - reach).min(axis=0), (centroids + reach).max(axis=0)])
            ends = ends * old.divisor + old.offset
        return [(low, high) for low, high in ends.T.tolist()]
    except (KeyError, TypeError, ValueError, IndexError, FloatingPointError):
        return [None] * len(old.features)  # The model's own checks name the fault.
