"""Columns that become one 0/1 feature for each value: categories and multi-select answers."""

from collections.abc import Sequence
from typing import Any, Self

import polars as pl
from pydantic import Field, model_validator

from driftmeans.features.encoders.base import ColumnEncoder, Members, Values
from driftmeans.tables.categories import categorise

# With `scale=auto`, a value needs this share of the rows to get a feature. A column with few
# values keeps them all.
RARE_SHARE, FEW_VALUES, MOST_VALUES = 0.01, 12, 100
# A model remembers up to this many values, to tell a rare one from one that it never saw.
MOST_REMEMBERED = 2_000


class Indicators(ColumnEncoder):
    categories: list[str] = Field(description="Each has a 0/1 feature, named `column=value`.")
    rare: list[str] | None = Field(
        default_factory=list,
        description="Values of the training data that got no feature. Null if they were too many.",
    )
    shares: list[float] = Field(default_factory=list, description="What a gap is filled with.")

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        if len(set(self.known)) < len(self.known):
            raise ValueError("a category must not repeat")
        if self.shares and len(self.shares) != len(self.categories):
            raise ValueError("shares needs one value for each category")
        return self

    @property
    def known(self) -> list[str]:
        return self.categories + (self.rare or [])

    @property
    def features(self) -> list[str]:
        return [f"{self.name}={value}" for value in self.categories]

    @property
    def feature_columns(self) -> list[str]:
        return [self.name] * len(self.categories)

    def with_values(
        self, ranked: Sequence[str], kept: int, distinct: int, *, without: Sequence[str] = ()
    ) -> Self:
        """Give the first `kept` values a feature. `ranked` has the commonest of `distinct`."""
        names = [name for name in _plain_names(ranked[:kept]) if name not in without]
        taken = {*names, *without}
        rare = [name for name in _plain_names(ranked[kept:]) if name not in taken]
        known = rare if len(ranked) == distinct else None
        return self.model_copy(update={"categories": names, "rare": known})

    def linear_scaling(self) -> list[tuple[float, float] | None]:
        # The features stay 0 or 1: standardised, a rare value would outweigh everything.
        return [(0.0, 1 / self.stretch)] * len(self.categories)

    def to_data_units(self, points: Values) -> Values:
        return points / self.stretch

    def to_scaled(self, points: Values) -> Values:
        return points * self.stretch

    def cluster_means(self, cells: Any, members: Members, centroids: Values) -> Values:
        return self.to_data_units(centroids)

    def _describe_rare(self) -> str:
        if self.rare == []:
            return ""
        return " Rarer ones get none."


def _plain_names(spellings: Sequence[str]) -> list[str]:
    return categorise(pl.Series(spellings, dtype=pl.String)).names if spellings else []


def count_common(counts: Sequence[int], rows: int) -> int:
    """How many values get a feature, given their counts in falling order and the rows with any."""
    if len(counts) <= FEW_VALUES:
        return len(counts)
    return sum(count >= max(2, RARE_SHARE * rows) for count in counts[:MOST_VALUES])
