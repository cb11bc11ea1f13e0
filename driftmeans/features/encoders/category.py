"""A column in which each row has one of several unordered values."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from driftmeans.features.encoders.base import Block, Flags, Training
from driftmeans.features.encoders.indicators import (
    MOST_REMEMBERED,
    MOST_VALUES,
    Indicators,
    count_common,
)
from driftmeans.options.columns import Scale
from driftmeans.tables.categories import MISSING, OTHER, count_values
from driftmeans.tables.schema import Column, Layout
from driftmeans.tables.table import Table

Codes = NDArray[np.int32]

_FREE_TEXT_VALUES, _FREE_TEXT_WORDS, _FREE_TEXT_LENGTH = 20, 4, 30
_SURELY_WHOLE = 200


class Category(Indicators):
    """A column of unordered values. A rare or unseen one is 0 in all of its features."""

    kind: Literal["category"] = "category"
    codes: list[float] = Field(default_factory=list, description="Numbers that stand for missing.")
    spellings: dict[str, str] = Field(
        default_factory=dict, description="Other spellings of values, such as `MALE` for `Male`."
    )

    @classmethod
    def recognise(cls, column: Column, rows: int) -> Self | None:
        """Text is a category if its values recur. Names, codes and sentences mostly do not."""
        present, distinct = rows - column.missing, column.distinct or rows
        if 2 * distinct > present:
            return None
        if column.common is None:  # A dataset of format 1 has no counts.
            return cls(name=column.name, categories=[]) if distinct <= MOST_VALUES else None
        listed = dict(column.common)
        spellings = _other_spellings(listed)
        values, counts = zip(*_merged(listed, spellings).items(), strict=True)
        kept = count_common(counts, present)
        if (
            len(listed) < len(column.common)
            or 4 * sum(counts[:kept]) < present
            or _are_sentences(values)
        ):
            return None
        # The summary lists only so many values, and cuts long ones short.
        is_whole = len(listed) == distinct and max(map(len, values)) < _SURELY_WHOLE
        rare = list(values[kept:]) if is_whole else None
        return cls(name=column.name, categories=list(values[:kept]), rare=rare, spellings=spellings)

    def completed(self, table: Table, scale: Scale) -> Self:
        """With `scale=auto`, only as many values get a feature as the draft has."""
        if self.categories and self.rare is not None:
            return self.with_values(self.known, len(self.categories), len(self.known))
        most = MOST_REMEMBERED if scale == "auto" else table.rows
        counts, distinct = count_values(table.text(self.name), most)
        kept = (len(self.categories) or MOST_VALUES) if scale == "auto" else distinct
        values = list(_merged(counts, self.spellings))
        distinct -= len(counts) - len(values)
        return self.with_values(values, kept, distinct, without=self._missing_names)

    @property
    def respelled(self) -> dict[str, int]:
        """For each of the other spellings, its value's index in `known`."""
        index = {value: at for at, value in enumerate(self.known)} if self.spellings else {}
        return {s: index[v] for s, v in self.spellings.items() if v in index and s not in index}

    @property
    def _missing_names(self) -> list[str]:
        return [f"{code:.15g}" for code in self.codes]

    def read(self, table: Table, trained_on: Layout) -> Codes:
        """Each row's index in `known`, or MISSING, or OTHER."""
        others = dict.fromkeys(self._missing_names, MISSING) | self.respelled
        codes = table.category_codes(self.name, [*self.known, *others])
        is_other = codes >= len(self.known)
        codes[is_other] = np.array(list(others.values()), np.int32)[
            codes[is_other] - len(self.known)
        ]
        return codes

    def fit(self, cells: Codes, training: Training) -> list[Self]:
        size = len(self.categories)
        totals = np.bincount(cells[training.fitted] - OTHER, training.weights, size - OTHER)
        present = totals[-OTHER:].sum() + totals[0]
        shares = totals[-OTHER : size - OTHER] / (present or 1)
        return [self.model_copy(update={"shares": shares.tolist()})]

    def gaps(self, cells: Codes, rows: slice) -> Flags:
        return np.asarray(cells[rows, None] == MISSING)

    def encode(self, cells: Codes, rows: slice) -> Block:
        codes = cells[rows]
        values = np.zeros((len(codes), len(self.categories)))
        hits = np.flatnonzero((codes >= 0) & (codes < len(self.categories)))
        values[hits, codes[hits]] = self.stretch
        gaps = codes == MISSING
        if self.shares and gaps.any():
            values[gaps] = np.multiply(self.shares, self.stretch)
        return Block(values, gaps[:, None])

    def unfamiliar(self, cells: Codes, rows: slice) -> Flags:
        return np.asarray((cells[rows, None] == OTHER) & (self.rare is not None))

    def _describe(self) -> str:
        which = "its" if self.rare == [] else "the commonest"
        count = len(self.categories)
        merged = (
            " Other spellings of a value, as in capitals, count as that value."
            if self.respelled
            else ""
        )
        return (
            f"A category: each of {which} {count:,} values is a 0/1 feature."
            f"{self._describe_rare()}{merged}"
        )


def _other_spellings(commonest_first: Iterable[str]) -> dict[str, str]:
    """Values that are a commoner one in another letter case or Unicode form, or with a dot."""
    first: dict[str, str] = {}
    found = {}
    for value in commonest_first:
        plain = unicodedata.normalize("NFKC", value).casefold().rstrip(".")
        # In codes of one letter, such as the genotypes AA, Aa and aa, case is all the meaning.
        if len(set(plain)) > 1 and first.setdefault(plain, value) != value:
            found[value] = first[plain]
    return found


def _merged(counts: dict[str, int], spellings: dict[str, str]) -> dict[str, int]:
    totals: Counter[str] = Counter()
    for value, count in counts.items():
        totals[spellings.get(value, value)] += count
    return dict(totals.most_common())


def _are_sentences(values: tuple[str, ...]) -> bool:
    """Many different values that are long. A few long ones are the set answers to a question."""
    words, length = sum(len(value.split()) for value in values), sum(map(len, values))
    is_long = words > _FREE_TEXT_WORDS * len(values) or length > _FREE_TEXT_LENGTH * len(values)
    return len(values) > _FREE_TEXT_VALUES and is_long
