"""The statistics of each column, taken once when a table is read."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftmeans.kernels.threads import run_parallel
from driftmeans.tables import dates
from driftmeans.tables.categories import count_values, present_text
from driftmeans.tables.missing_codes import judge_codes
from driftmeans.tables.schema import MISSING_NUMBERS, Cell, Column, Layout

Floats = NDArray[np.floating[Any]]

_GROUP_CELLS = 2**18  # Columns are sorted a cacheful at a time.
_LARGE_MATRIX_CELLS = 2**22


def describe_numbers(numbers: Floats, names: Sequence[str], *, find_codes: bool) -> list[Column]:
    if numbers.size > _LARGE_MATRIX_CELLS and not numbers.flags.f_contiguous:
        return _describe_large_matrix(numbers, names)
    step = max(1, _GROUP_CELLS // len(numbers))
    groups: list[list[Column]] = [[] for _ in range(0, len(names), step)]

    def describe(group: int) -> None:
        chosen = slice(group * step, (group + 1) * step)
        groups[group] = _describe_group(numbers.T[chosen], names[chosen])

    run_parallel(describe, len(groups))
    columns = [column for group in groups for column in group]
    if find_codes:
        codes, suspects = judge_codes(numbers, columns)
        for position, found in codes.items():
            values = numbers.T[position : position + 1]
            without = np.where(np.isin(values, found), np.nan, values)
            [columns[position]] = _describe_group(without, [names[position]])
            columns[position].code, columns[position].codes = found[0], found
        for position, suspect in suspects.items():
            columns[position].suspect = suspect
    return columns


def _describe_group(values: Floats, names: Sequence[str]) -> list[Column]:
    """Describe the rows of `values`. One sort gives the extremes and the distinct count."""
    rows = values.shape[1]
    ordered = np.array(values, order="C")
    ordered.sort()  # NaN goes last.
    missing = _count(np.isnan(ordered))
    highest = ordered[np.arange(len(names)), rows - 1 - missing]
    distinct = _count(ordered[:, 1:] > ordered[:, :-1]) + (missing < rows)
    whole = ~(np.floor(ordered) < ordered).any(axis=1)
    with np.errstate(over="ignore", invalid="ignore"):
        total = (np.nansum if missing.any() else np.sum)(ordered, axis=1, dtype=np.float64)
    facts: tuple[Any, ...] = (missing, ordered[:, 0], highest, distinct, whole, total)
    return list(map(_number_column, names, values, *(fact.tolist() for fact in facts)))


def _count(flags: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The true flags in each row. With an axis, count_nonzero is many times slower."""
    return np.array(list(map(np.count_nonzero, flags)))


def _describe_large_matrix(numbers: Floats, names: Sequence[str]) -> list[Column]:
    """A matrix is taken as it is, so its extremes and gaps are all that matters."""
    lowest, highest = numbers.min(axis=0), numbers.max(axis=0)
    missing = np.zeros(len(names), np.int64)
    if np.isnan(lowest).any():
        lowest, highest = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
        for block in np.array_split(numbers, numbers.size // _GROUP_CELLS):
            missing += np.isnan(block).sum(axis=0)
    facts = (missing, lowest, highest)
    return list(map(_number_column, names, numbers.T, *(fact.tolist() for fact in facts)))


def _number_column(
    name: str,
    values: Floats,
    missing: int,
    minimum: float,
    maximum: float,
    distinct: int | None = None,
    whole: bool = False,
    total: float = math.nan,
) -> Column:
    if missing == len(values):
        return Column(name=name, kind="empty", missing=missing, first_missing=1, distinct=0)
    if minimum == -np.inf or maximum == np.inf:
        row = int(np.isinf(values).argmax())
        return Column(name=name, kind="number", stray=Cell(row=row + 1, value=str(values[row])))
    consecutive = whole and distinct == len(values) == maximum - minimum + 1
    return Column(
        name=name,
        kind="number",
        missing=missing,
        first_missing=int(np.isnan(values).argmax()) + 1 if missing else None,
        distinct=distinct,
        minimum=minimum,
        maximum=maximum,
        total=total if math.isfinite(total) else None,
        whole=whole,
        counter=consecutive and bool((np.diff(values) == 1).all()),
    )


def describe_text(name: str, cells: pl.Series, spellings: pl.Series, layout: Layout) -> Column:
    text, values = cells.cast(pl.String), present_text(spellings, layout.missing_words(name))
    if not values.equals(spellings):
        text = present_text(text, layout.missing_words(name))
    missing = text.null_count()
    if missing == len(text):
        return Column(name=name, kind="empty", missing=missing, first_missing=1, distinct=0)
    is_date = dates.holds_dates(text, values)
    common, distinct = ({}, values.drop_nulls().n_unique()) if is_date else count_values(text, 100)
    order_is_open = is_date and name not in layout.day_first and dates.first_ambiguous(values)
    gaps = text.is_null().to_numpy()
    first = int(gaps.argmin())
    return Column(
        name=name,
        kind="date" if is_date else "text",
        missing=missing,
        first_missing=int(gaps.argmax()) + 1 if missing else None,
        distinct=distinct,
        common=None if is_date else [(value[:300], rows) for value, rows in common.items()],
        sample=None if is_date or len(common) == distinct else _spread_sample(text),
        example=Cell(row=first + 1, value=text[first][:100]),
        ambiguous=dates.first_ambiguous(text) if order_is_open else None,
        holds_marker=_holds_marker(values, common, distinct),
    )


def _spread_sample(text: pl.Series) -> list[str]:
    present = text.drop_nulls()
    return present.gather_every(-(-len(present) // 40)).str.slice(0, 600).to_list()


def _holds_marker(text: pl.Series, common: dict[str, int], distinct: int) -> bool:
    if len(common) == distinct:
        return not common.keys().isdisjoint(MISSING_NUMBERS)
    return text.is_in(MISSING_NUMBERS).any()


def is_padded(cells: pl.Series) -> bool:
    return cells.dtype == pl.String and cells.str.contains(r"^\s*0\d+\s*$").any()
