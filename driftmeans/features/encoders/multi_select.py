"""A column in which each row lists the boxes that were ticked, such as `email; phone`."""

from typing import Literal, NamedTuple, Self, get_args

import numpy as np
import polars as pl
from pydantic import Field

from driftmeans.features.encoders.base import Block, Flags, Training
from driftmeans.features.encoders.indicators import MOST_REMEMBERED, Indicators, count_common
from driftmeans.options.columns import Scale
from driftmeans.tables.categories import OTHER, category_codes, count_values
from driftmeans.tables.schema import Column, Layout
from driftmeans.tables.table import Table

Separator = Literal[";", "|", "\n", ",", "、"]

AROUND_LISTED = "[]\"' "  # Stripped from each choice of a bracketed cell.
_ROWS_AT_ONCE = 2**17  # Split text takes several times the memory of its cells.


class Ticks(NamedTuple):
    ticked: Flags  # Rows by categories.
    gaps: Flags
    unseen: Flags


class MultiSelect(Indicators):
    """A column of lists of choices. A rare or unseen choice is passed over."""

    kind: Literal["multi_select"] = "multi_select"
    separator: Separator
    bracketed: bool = Field(
        default=False, description='Whether cells are written as lists, like `["a", "b"]`.'
    )

    @classmethod
    def recognise(cls, column: Column, rows: int) -> Self | None:
        """Answers are multi-select if they are different combinations of the same few choices."""
        values = [value for value, _ in column.common or ()]
        bracketed = all(value.startswith("[") for value in values)
        for separator in "," if bracketed else get_args(Separator):
            if any(separator in value for value in values):
                draft = cls(
                    name=column.name, separator=separator, bracketed=bracketed, categories=[]
                )
                if choices := _combined_choices(list(map(draft.choices, values))):
                    return draft.model_copy(update={"categories": choices})
        return None

    def choices(self, cell: str) -> list[str]:
        parts = cell.split(self.separator)
        return [choice for part in parts if (choice := part.strip(self._padding))]

    @property
    def _padding(self) -> str | None:
        return AROUND_LISTED if self.bracketed else None

    def _split(self, text: pl.Series) -> pl.DataFrame:
        """A `row` and a `choice` for each tick."""
        lists = text.str.split(self.separator).alias("choice").to_frame().with_row_index("row")
        ticks = lists.explode("choice").with_columns(
            pl.col("choice").str.strip_chars(self._padding)
        )
        return ticks.filter(pl.col("choice") != "")

    def completed(self, table: Table, scale: Scale) -> Self:
        text = table.text(self.name)
        counts, distinct = count_values(self._split(text)["choice"], MOST_REMEMBERED)
        kept = max(1, count_common(list(counts.values()), text.count()))
        return self.with_values(list(counts), kept, distinct)

    def read(self, table: Table, trained_on: Layout) -> Ticks:
        text, size = table.text(self.name), len(self.categories)
        ticked, unseen = np.zeros((len(text), size), np.bool_), np.zeros(len(text), np.bool_)
        for start in range(0, len(text), _ROWS_AT_ONCE):
            ticks = self._split(text.slice(start, _ROWS_AT_ONCE))
            rows, codes = (
                ticks["row"].to_numpy() + start,
                category_codes(ticks["choice"], self.known),
            )
            counted = (codes >= 0) & (codes < size)
            ticked[rows[counted], codes[counted]] = True
            unseen[rows[codes == OTHER]] = self.rare is not None
        return Ticks(ticked, text.is_null().to_numpy(), unseen)

    def fit(self, cells: Ticks, training: Training) -> list[Self]:
        weights = training.row_weights()
        total = weights[~cells.gaps].sum() or 1
        shares = [float(weights[ticked].sum() / total) for ticked in cells.ticked.T]
        return [self.model_copy(update={"shares": shares})]

    def gaps(self, cells: Ticks, rows: slice) -> Flags:
        return cells.gaps[rows, None]

    def encode(self, cells: Ticks, rows: slice) -> Block:
        values, gaps = cells.ticked[rows].astype(np.float64), cells.gaps[rows]
        if self.shares:
            values[gaps] = self.shares
        return Block(values * self.stretch, gaps[:, None])

    def unfamiliar(self, cells: Ticks, rows: slice) -> Flags:
        return cells.unseen[rows, None]

    def _describe(self) -> str:
        return (
            f"Multi-select answers, split at {self.separator!r}: each of {len(self.categories):,} "
            f"choices is a 0/1 feature.{self._describe_rare()}"
        )


def _combined_choices(answers: list[list[str]]) -> list[str]:
    """The choices, if these distinct answers combine them freely, and otherwise nothing.

    In `Lyon, France` or `Smith, Ann` each part keeps its place. A choice does not: it also comes
    alone, or both before and after others."""
    places: dict[str, set[str]] = {}
    for answer in answers:
        for index, choice in enumerate(answer):
            place = "alone" if len(answer) == 1 else "later" if index else "first"
            places.setdefault(choice, set()).add(place)
    free = sum(len(found) > 1 for found in places.values())
    # In `Yes` and `Yes, often`, no part that follows another is a choice by itself.
    follows = any("later" in found and len(found) > 1 for found in places.values())
    is_combined = follows and len(places) <= len(answers) + 1 and free >= max(2, len(places) / 3)
    return list(places) if is_combined else []
