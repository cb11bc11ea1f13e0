"""A column's values as categories. Of a long column, Python sees only the names asked for."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

MISSING, OTHER = -1, -2

_FEW = 2000  # Up to this many values, Python is quicker than starting polars' engine.
_SLICE_BYTES = 2**23  # Stripping text copies it, so a larger column is handled with care.
_TRAILING_ZEROS = r"^(-?[0-9]+)(?:(\.[0-9]*?[1-9])|\.)0*$"
_TRUTH = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}


class Categories(NamedTuple):
    codes: NDArray[np.int32]  # For each row, an index into `names`, or MISSING or OTHER.
    names: list[str]


def categorise(
    cells: pl.Series, missing_words: Sequence[str] = (), *, most: int | None = None
) -> Categories:
    """With `most`, only that many of the commonest values get a name, and the rest are OTHER."""
    counts, _ = count_values(present_text(cells, missing_words), most or len(cells))
    names = sorted(_distinct_names(list(counts)), key=_numbers_first)
    return Categories(category_codes(cells, names, missing_words), names)


def category_codes(
    cells: pl.Series, names: Sequence[str], missing_words: Sequence[str] = ()
) -> NDArray[np.int32]:
    """Each cell's index in `names`, or MISSING, or OTHER for a value that is not among them.

    A cell is looked up as it is spelled, and failing that in its plain spelling.
    """
    text = cells.cast(pl.String)
    known = dict.fromkeys(["", *missing_words], MISSING) | {n: at for at, n in enumerate(names)}
    if len(text) <= _FEW:
        values = text.to_list()
        codes = {value: _code((value or "").strip(), known) for value in set(values)}
        return np.array(list(map(codes.__getitem__, values)), np.int32)
    step = max(_FEW, int(len(text) * _SLICE_BYTES / (text.estimated_size() + 1)))
    parts = (text.slice(start, step) for start in range(0, len(text), step))
    return np.concatenate([_codes_of_many(part, known) for part in parts])


def present_text(cells: pl.Series, missing_words: Sequence[str]) -> pl.Series:
    """The cells as stripped text, with null wherever a value is missing."""
    text, absent = cells.cast(pl.String), {"", *missing_words}
    if len(text) <= _FEW:
        values = set(text.to_list()) - {None}
        if absent.isdisjoint(values) and values == set(map(str.strip, values)):
            return text
    if text.estimated_size() < _SLICE_BYTES or _has_outer_spaces(text):
        text = text.str.strip_chars()
    is_absent = text.is_in(absent)
    return text.set(is_absent, None) if is_absent.any() else text


def count_values(text: pl.Series, most: int) -> tuple[dict[str, int], int]:
    """The commonest values with their counts, and how many distinct values there are."""
    if len(text) <= _FEW:
        tally = Counter(text.drop_nulls().to_list())
        return dict(sorted(tally.items(), key=lambda item: (-item[1], item[0]))[:most]), len(tally)
    ranked, distinct = commonest(text, most)
    return dict(ranked.iter_rows()), distinct


def commonest(text: pl.Series, most: int) -> tuple[pl.DataFrame, int]:
    """Like `count_values`, but as a frame of `value` and `rows`."""
    text = text.drop_nulls().alias("value")
    if _rarely_repeats(text) and np.diff(np.sort(text.hash().to_numpy())).all():
        return text.bottom_k(most).sort().to_frame().with_columns(rows=1), len(text)
    counts = text.value_counts(name="rows")
    ranked = counts.lazy().sort("rows", "value", descending=[True, False])
    return ranked.head(most).collect(), len(counts)


def spellings(cells: pl.Series) -> pl.Series:
    """Every spelling in a column at least once. Testing these is quicker than testing each row."""
    return cells if len(cells) <= _FEW or _rarely_repeats(cells) else cells.unique()


def _has_outer_spaces(text: pl.Series) -> bool:
    return text.str.contains(r"^\s").any() or text.str.contains(r"\s$").any()


def _rarely_repeats(text: pl.Series) -> bool:
    return text.head(_FEW).n_unique() == _FEW


def _code(value: str, known: dict[str, int]) -> int:
    return known.get(value, known.get(_plain(value), OTHER))


def _codes_of_many(text: pl.Series, known: dict[str, int]) -> NDArray[np.int32]:
    text = text.str.strip_chars().fill_null("")
    found = _look_up(text, known)
    if (unknown := found == OTHER).any():
        plain = text.filter(unknown).str.replace(_TRAILING_ZEROS, "${1}${2}").replace(_TRUTH)
        found[unknown] = _look_up(plain, known)
    return found


def _look_up(text: pl.Series, known: dict[str, int]) -> NDArray[np.int32]:
    places = text.cast(pl.Enum(list(known)), strict=False).to_physical().cast(pl.Int32)
    codes = np.array([*known.values(), OTHER], np.int32)
    return np.asarray(codes[places.fill_null(-1).to_numpy()])


def _plain(value: str) -> str:
    """One spelling for a value whichever format brought it: 2.0 and 2, or TRUE and true."""
    return _TRUTH.get(value) or re.sub(_TRAILING_ZEROS, r"\1\2", value)


def _distinct_names(spelled: list[str]) -> set[str]:
    """Plain spellings, unless that would merge two fractions, such as the versions 3.1 and 3.10."""
    plain = list(map(_plain, spelled))
    merged = {name for name, count in Counter(plain).items() if count > 1 and "." in name}
    return {was if name in merged else name for was, name in zip(spelled, plain, strict=True)}


def _numbers_first(name: str) -> tuple[int, str]:
    return (len(name) if name.isdecimal() else 2**31, name)
