"""The way from one number to its scaled value: fill, limit, bend, shift and divide."""

from collections.abc import Callable, Sequence
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, model_validator

Values = NDArray[np.float64]

_SCALES = {
    "none": "Used as it is.",
    "standard": "Standardised to mean 0 and standard deviation 1.",
    "minmax": "Scaled to run from 0 to 1.",
    "robust": "Centred on its median and divided by its interquartile range.",
    "flag": "It has two values, which lie as far apart as two categories, however rare one is.",
    "shared": "Centred, and divided by the same number as the other columns on its scale.",
    "linear": "Shifted and divided by fixed numbers.",
}


class Curve(BaseModel):
    """`log` is ln(value). `asinh` is asinh((value − origin) ÷ unit): straight near the origin,
    and logarithmic from a few units away."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    function: Literal["log", "asinh"]
    origin: float = 0
    unit: PositiveFloat = 1

    def apply(self, values: Values) -> Values:
        if self.function == "log":
            return np.log(values)
        return np.arcsinh((values - self.origin) / self.unit)

    def undo(self, values: Values) -> Values:
        if self.function == "log":
            return np.exp(values)
        return np.sinh(values) * self.unit + self.origin


class Transform(BaseModel):
    """A gap takes `fill`. The value is held between `floor` and `ceiling`, put through `curve`,
    and then becomes (value − offset) ÷ divisor."""

    scale: Literal["none", "standard", "minmax", "robust", "flag", "shared", "linear"] = Field(
        default="none", description="How `offset` and `divisor` were chosen."
    )
    fill: float = 0
    floor: float | None = None
    ceiling: float | None = None
    curve: Curve | None = None
    offset: float = 0
    divisor: PositiveFloat = 1
    seen: tuple[float, float] | None = Field(
        default=None, description="The lowest and the highest value in training."
    )

    @model_validator(mode="after")
    def _check_floor(self) -> Self:
        if self.curve and self.curve.function == "log" and not (self.floor or 0) > 0:
            raise ValueError("a logarithm needs a floor above 0")
        if self.floor is not None and self.ceiling is not None and self.floor > self.ceiling:
            raise ValueError("floor must not be above ceiling")
        return self

    @property
    def is_linear(self) -> bool:
        return self.curve is None and self.floor is None and self.ceiling is None

    @property
    def deviation(self) -> float:
        """The standard deviation of a standardised column. A constant has the divisor 1."""
        return self.divisor if self.seen and self.seen[0] < self.seen[1] else 0.0

    def describe_transform(self, phrase: Callable[[float], str | None]) -> str:
        sentences = []
        # A logarithm's floor lies below all training values, and so did nothing to them.
        floor = None if self.curve and self.curve.function == "log" else self.floor
        for limit, side in ((floor, "under"), (self.ceiling, "over")):
            if limit is not None:
                written = phrase(limit) or _written(limit)
                sentences.append(f"Values {side} {written} count as {written}.")
        if self.curve:
            sentences.append("Put on a logarithmic scale, so that a long tail does not dominate.")
        if sentences and self.scale == "none":
            return " ".join(sentences)
        return " ".join([*sentences, _SCALES[self.scale]])


def _written(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


class Transforms:
    """The transforms of several columns as arrays, for blocks of rows by those columns."""

    def __init__(self, transforms: Sequence[Transform], stretches: Sequence[float]) -> None:
        self.fill: Values = np.array([t.fill for t in transforms], np.float64)
        self.offset: Values = np.array([t.offset for t in transforms], np.float64)
        self._divisor = np.array([t.divisor for t in transforms], np.float64) / stretches
        self._floor = np.array([-np.inf if t.floor is None else t.floor for t in transforms])
        self._ceiling = np.array([np.inf if t.ceiling is None else t.ceiling for t in transforms])
        self._curves = {j: t.curve for j, t in enumerate(transforms) if t.curve}
        self._logs = [j for j, curve in self._curves.items() if curve.function == "log"]
        self._asinhs = [j for j, curve in self._curves.items() if curve.function == "asinh"]
        self._origins = np.array([self._curves[j].origin for j in self._asinhs])
        self._units = np.array([self._curves[j].unit for j in self._asinhs])
        self._limits = bool(np.isfinite([self._floor, self._ceiling]).any())
        self._shifts = bool(self.offset.any() or (self._divisor != 1).any())
        self.changes_values = self._limits or self._shifts or bool(self._curves)
        lowest, highest = np.array([t.seen or (-np.inf, np.inf) for t in transforms]).T
        with np.errstate(over="ignore"):
            self._familiar = lowest - (highest - lowest), highest + (highest - lowest)

    def apply(self, values: Values) -> Values:
        """Scale a block that has no gaps, in place."""
        if self._limits:
            # An infinity stays one, so that it is refused like any other.
            np.clip(values, self._floor, self._ceiling, out=values, where=np.isfinite(values))
        if self._logs:
            values[:, self._logs] = np.log(values[:, self._logs])
        if self._asinhs:
            units = (values[:, self._asinhs] - self._origins) / self._units
            values[:, self._asinhs] = np.arcsinh(units)
        if self._shifts:
            values -= self.offset
            values /= self._divisor
        return values

    def undo(self, points: Values) -> Values:
        values: Values = points * self._divisor + self.offset
        for j, curve in self._curves.items():
            values[:, j] = curve.undo(values[:, j])
        return values

    def lie_far_out(self, values: Values) -> NDArray[np.bool_]:
        """Which values lie outside the training range by more than that range is wide."""
        low, high = self._familiar
        return np.asarray((values < low) | (values > high))
