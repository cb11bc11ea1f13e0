"""A latitude and a longitude, as one point on the globe."""

import math
from collections.abc import Iterator
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from driftmeans.features.encoders.base import Block, ColumnEncoder, Flags, Members, Training, Values
from driftmeans.features.encoders.measure import Numbers
from driftmeans.features.encoders.number import Number
from driftmeans.features.refusals import not_degrees
from driftmeans.tables.schema import Layout
from driftmeans.tables.table import Table

EARTH_RADIUS_KM = 6371.0088
LATITUDES, LONGITUDES = (-90, 90), (-180, 360)
_CHUNK_ROWS = 2**16


class Place(ColumnEncoder):
    """A point on the globe, in km north of, east of and above the training data's centre.

    Distances are straight lines through the globe, which rank places as great circles do."""

    categories: ClassVar[None] = None

    kind: Literal["place"] = "place"
    latitude: str
    longitude: str
    codes: tuple[list[float], list[float]] = Field(
        default=([], []), description="Numbers that stand for a missing latitude or longitude."
    )
    centre: tuple[float, float] = Field(default=(0, 0), description="It also fills a gap.")
    divisor: PositiveFloat = Field(default=1, description="The km in one scaled unit.")
    reach: NonNegativeFloat | None = Field(
        default=None, description="The km from the centre to the farthest training row."
    )
    west: Literal[-180, 0] = Field(default=-180, description="Where longitudes start.")

    @property
    def columns(self) -> list[str]:
        return [self.latitude, self.longitude]

    @property
    def dimensions(self) -> list[str]:
        return [self.latitude, self.longitude, "curvature"]

    def read(self, table: Table, trained_on: Layout) -> Numbers:
        pair = [Number(name=n, codes=c) for n, c in zip(self.columns, self.codes, strict=True)]
        cells = Number.read_run(pair, table, trained_on)
        self._check_range(cells.take(slice(None), by_column=True))
        return cells

    def _check_range(self, points: Values) -> None:
        ranges = (LATITUDES, LONGITUDES)
        for name, degrees, (low, high) in zip(self.columns, points.T, ranges, strict=True):
            if (wrong := (degrees < low) | (degrees > high)).any():
                raise not_degrees(name, degrees[wrong.argmax()], low, high)

    def fit(self, cells: Numbers, training: Training) -> list[Self]:
        total, middle, east = 0.0, np.zeros(3), -180.0
        for degrees, weights in _fitted_chunks(cells, training):
            total, east = total + weights.sum(), degrees[:, 1].max(initial=east)
            middle += np.einsum("i,ij", weights, _offsets(degrees, (0, 0)))
        if not total:
            return [self]
        centre = tuple(_degrees(middle[None] / total, (0, 0))[0].tolist())
        mean, mean_square, farthest = np.zeros(3), 0.0, 0.0
        for degrees, weights in _fitted_chunks(cells, training):
            offsets = _offsets(degrees, centre)
            squares = np.einsum("ij,ij->i", offsets, offsets)
            mean += np.einsum("i,ij", weights / total, offsets)
            mean_square += np.einsum("i,i", weights / total, squares)
            farthest = squares.max(initial=farthest)
        variance = mean_square - np.square(mean).sum()
        # Beside scaled columns, a place counts as much as two standardised ones.
        in_km = training.alone or training.scale == "none" or variance < 1e-18
        update = {
            **{"centre": centre, "reach": math.sqrt(farthest), "west": 0 if east > 180 else -180},
            "divisor": 1.0 if in_km else math.sqrt(variance / 2),
        }
        return [self.model_copy(update=update)]

    def gaps(self, cells: Numbers, rows: slice) -> Flags:
        return np.asarray(np.isnan(cells.take(rows)).any(axis=1, keepdims=True))

    def encode(self, cells: Numbers, rows: slice) -> Block:
        degrees = cells.take(rows)
        gaps = self.gaps(cells, rows)
        degrees[gaps[:, 0]] = self.centre
        return Block(self.to_scaled(degrees), gaps)

    def unfamiliar(self, cells: Numbers, rows: slice) -> Flags:
        km = np.linalg.norm(_offsets(cells.take(rows), self.centre), axis=1, keepdims=True)
        return np.asarray(km > (np.inf if self.reach is None else 3 * self.reach + 1e-6))

    def to_scaled(self, points: Values) -> Values:
        self._check_range(points)
        return _offsets(points, self.centre) / (self.divisor / self.stretch)

    def to_data_units(self, points: Values) -> Values:
        """The place on the surface above each point."""
        degrees = _degrees(points * (self.divisor / self.stretch), self.centre)
        if self.west == 0:
            degrees[:, 1] %= 360
        return degrees

    def cluster_means(self, cells: Numbers, members: Members, centroids: Values) -> Values:
        return self.to_data_units(centroids)

    def linear_scaling(self) -> list[tuple[float, float] | None]:
        return [None, None]

    def _describe(self) -> str:
        unit = "km" if self.divisor == 1 else f"units of {self.divisor:,.4g} km"
        return (
            f"{self.latitude!r} and {self.longitude!r} are one place on the globe, with distances "
            f"in {unit}."
        )


def _fitted_chunks(cells: Numbers, training: Training) -> Iterator[tuple[Values, Values]]:
    """The places that count, with their weights."""
    weights = training.row_weights()
    for start in range(0, len(weights), _CHUNK_ROWS):
        training.check()
        chunk = slice(start, start + _CHUNK_ROWS)
        degrees = cells.take(chunk)
        counts = (weights[chunk] > 0) & ~np.isnan(degrees[:, 0] + degrees[:, 1])
        yield degrees[counts], weights[chunk][counts]


def _offsets(degrees: Values, centre: tuple[float, ...]) -> Values:
    """From rows of latitude and longitude to km north of, east of and above the centre."""
    latitude, turn = np.radians(degrees[:, 0]), np.radians(degrees[:, 1] - centre[1])
    sine, cosine = math.sin(math.radians(centre[0])), math.cos(math.radians(centre[0]))
    ring, height = np.cos(latitude), np.sin(latitude)
    outward = ring * np.cos(turn)
    north, up = cosine * height - sine * outward, sine * height + cosine * outward
    return np.asarray(np.column_stack([north, ring * np.sin(turn), up - 1]) * EARTH_RADIUS_KM)


def _degrees(offsets: Values, centre: tuple[float, ...]) -> Values:
    """The inverse of `_offsets`, which also takes points below the surface."""
    north, east, up = offsets.T / EARTH_RADIUS_KM + [[0], [0], [1]]
    sine, cosine = math.sin(math.radians(centre[0])), math.cos(math.radians(centre[0]))
    height, outward = cosine * north + sine * up, cosine * up - sine * north
    longitude = np.degrees(np.arctan2(east, outward)) + centre[1]
    longitude -= 360 * np.round(longitude / 360)
    return np.column_stack([np.degrees(np.arctan2(height, np.hypot(outward, east))), longitude])
