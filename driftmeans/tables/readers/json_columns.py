"""The JSON values of one column as numbers, vectors, truth values or text."""

import json
import math
import re
from collections.abc import Sequence
from itertools import chain, compress, filterfalse
from types import NoneType
from typing import Any

import numpy as np
import polars as pl

from driftmeans.tables.readers.numerals import LIKE_THOUSANDS
from driftmeans.tables.readers.vectors import Cells, with_gaps
from driftmeans.tables.table import EXACT_INTEGERS, Floats


def kinds_of(values: Sequence[Any]) -> set[type]:
    return set(map(type, values)) - {NoneType}


def as_column(values: Sequence[Any], kinds: set[type] | None = None) -> Cells:
    """`kinds` saves a pass over the values, where the caller has made it."""
    kinds = kinds or kinds_of(values)
    numbers = _as_vectors(values) if kinds == {list} else _as_floats(values, kinds)
    if numbers is not None:
        return numbers
    if kinds == {bool}:
        return pl.Series(values, dtype=pl.Boolean)
    if kinds == {int} and max(map(abs, filter(None, values))) < 2**63:
        return pl.Series(values, dtype=pl.Int64)
    return pl.Series(values if kinds == {str} else list(map(as_text, values)), dtype=pl.String)


def as_matrix(rows: Sequence[list[Any]]) -> Floats | None:
    """None unless the lists are equally long and hold only numbers and nulls."""
    if len(set(map(len, rows))) > 1 or not rows[0]:
        return None
    cells = list(chain.from_iterable(rows))
    floats = _as_floats(cells, kinds_of(cells))
    return None if floats is None else floats.reshape(len(rows), -1)


def as_text(value: Any) -> str | None:
    if isinstance(value, str | None):
        return value
    return re.sub(LIKE_THOUSANDS, r"\g<0>0", json.dumps(value, ensure_ascii=False))


def is_empty(cells: Cells) -> bool:
    return isinstance(cells, np.ndarray) and all(map(math.isnan, cells.flat))


def join(parts: Sequence[Cells]) -> Cells:
    """One column from its batches. If they differ in kind, it is judged again as a whole."""
    if len(parts) == 1:
        return parts[0]
    kinds = set(map(_kind, filterfalse(is_empty, parts)))
    if len(kinds) > 1:
        return as_column(list(chain.from_iterable(map(_values, parts))))
    kind = next(iter(kinds), ())
    alike: list[Any] = [_blank(kind, len(part)) if is_empty(part) else part for part in parts]
    return np.concatenate(alike) if isinstance(kind, tuple) else pl.concat(alike)


def _kind(part: Cells) -> pl.DataType | tuple[int, ...]:
    """A series' type, or the shape of one row of an array."""
    return part.dtype if isinstance(part, pl.Series) else part.shape[1:]


def _blank(kind: pl.DataType | tuple[int, ...], rows: int) -> Cells:
    if isinstance(kind, tuple):
        return np.full((rows, *kind), np.nan)
    return pl.Series(dtype=kind).clear(rows)


def _values(part: Cells) -> list[Any]:
    """A batch as the JSON values that it came from."""
    if isinstance(part, pl.Series):
        return part.to_list()
    if part.ndim > 1:
        return [None if is_empty(row) else _values(row) for row in part]
    return [None if v != v else int(v) if v.is_integer() else v for v in part.tolist()]


def _as_vectors(values: Sequence[Any]) -> Floats | None:
    is_present = [value is not None for value in values]
    vectors = as_matrix(list(compress(values, is_present)))
    return None if vectors is None else with_gaps(vectors, np.array(is_present))


def _as_floats(values: Sequence[Any], kinds: set[type]) -> Floats | None:
    """None unless every value is null or a number that float64 holds exactly."""
    if not kinds <= {int, float}:
        return None
    try:
        floats = np.array(values, np.float64)
    except OverflowError:
        return None
    if int not in kinds:
        return floats
    large = map(values.__getitem__, np.flatnonzero(np.abs(floats) >= EXACT_INTEGERS).tolist())
    return None if int in map(type, large) else floats
