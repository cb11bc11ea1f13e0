"""A column's values as categories. Python sees only the names that are asked for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

MISSING, OTHER = -1, -2

_TRAILING_ZEROS = r"^(-?[0-9]+)(?:(\.[0-9]*?[1-9])|\.)0*$"
_TRUTH = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}


class Categories(NamedTuple):
    codes: NDArray[np.int32]  # For each row, an index into `names`, or MISSING or OTHER.
    names: list[str]


def categorise(
    cells: pl.Series, missing_words: Sequence[str] = (), *, most: int | None = None
) -> Categories:
    """With `most`, only that many of the commonest values get a name, and the rest are OTHER."""
    text = _stripped(cells)
    present = text.filter(~text.is_in(["", *missing_words]))
    spellings = present.unique() if most is None else commonest(present, most)[0]["value"]
    names = sorted(_distinct_names(spellings), key=_numbers_first)
    return Categories(_codes(text, names, missing_words), names)


def category_codes(
    cells: pl.Series, names: Sequence[str], missing_words: Sequence[str] = ()
) -> NDArray[np.int32]:
    """Each cell's index in `names`, or MISSING, or OTHER for a value that is not among them."""
    return _codes(_stripped(cells), names, missing_words)


def commonest(text: pl.Series, most: int) -> tuple[pl.DataFrame, int]:
    """The `value` and `rows` of the commonest values, and how many distinct values there are."""
    counts = text.drop_nulls().alias("value").value_counts(name="rows")
    ranked = counts.lazy().sort("rows", "value", descending=[True, False])
    return ranked.head(most).collect(), len(counts)


def _stripped(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).str.strip_chars().fill_null("")


def _codes(
    text: pl.Series, names: Sequence[str], missing_words: Sequence[str]
) -> NDArray[np.int32]:
    """A cell is looked up as it is spelled, and failing that in its plain spelling."""
    known = pl.Enum(list(dict.fromkeys([*names, "", *missing_words])))

    def look_up(spellings: pl.Series) -> NDArray[np.int32]:
        places = spellings.cast(known, strict=False).to_physical().cast(pl.Int32)
        return places.fill_null(OTHER).to_numpy(writable=True)

    codes = look_up(text)
    if (unknown := codes == OTHER).any():
        codes[unknown] = look_up(_plain(text.filter(unknown)))
    codes[codes >= len(names)] = MISSING
    return codes


def _plain(text: pl.Series) -> pl.Series:
    """One spelling for a value whichever format brought it: 2.0 and 2, or TRUE and true."""
    return text.str.replace(_TRAILING_ZEROS, "${1}${2}").replace(_TRUTH)


def _distinct_names(spellings: pl.Series) -> list[str]:
    """Plain spellings, unless that would merge two fractions, such as the versions 3.1 and 3.10."""
    plain = _plain(spellings)
    merges = plain.is_duplicated() & plain.str.contains(".", literal=True)
    return spellings.zip_with(merges, plain).unique().to_list()


def _numbers_first(name: str) -> tuple[int, str]:
    return (len(name) if name.isdecimal() else 2**31, name)
