"""The few rows that a sample would miss, but that decide what a column is.

They hold each column's least and greatest number, its first gap and first word among numbers, and
the first of each value where values repeat. With them, the statistics of a sample show the range,
the categories and the faults of all rows.
"""

from collections.abc import Collection, Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftmeans.sources.batches import Batch

_PROBE_ROWS, _FEW_NUMBERS = 2048, 64
_MOST_VALUES, _MOST_NAMED_VALUES = 2_000, 25_000


class Witnesses:
    """Remembers what it has been shown, and picks the rows that add to it."""

    def __init__(self, categorical: Collection[int]) -> None:
        self._categorical = categorical
        self._extremes: dict[tuple[int, int], NDArray[np.float64]] = {}
        self._seen: dict[tuple[int, str], set[object]] = {}

    def repeating(self, batch: Batch) -> set[int]:
        """The columns whose values are worth telling apart."""

        def repeats(cells: pl.Series) -> bool:
            most = _PROBE_ROWS // 2 if cells.dtype == pl.String else _FEW_NUMBERS
            return cells.dtype != pl.Array and cells.head(_PROBE_ROWS).n_unique() <= most

        return {*self._categorical, *(j for j, c in enumerate(batch.columns) if repeats(c))}

    def pick(self, batch: Batch, repeating: Collection[int]) -> NDArray[np.intp]:
        rows: set[int] = set()
        for j, cells in enumerate(batch.columns):
            if j in repeating:
                most = _MOST_NAMED_VALUES if j in self._categorical else _MOST_VALUES
                rows.update(self._new_values((j, "value"), cells, most))
            if cells.has_nulls():
                rows.update(self._new_values((j, "gap"), cells.is_null(), 2))
            if (numbers := _as_numbers(cells, parse=batch.format == "csv")) is not None:
                if cells.dtype == pl.String:
                    words = numbers.is_null() & cells.is_not_null()
                    rows.update(self._new_values((j, "word"), cells.set(~words, None), 20))
                rows.update(self._new_extremes(j, numbers.to_numpy().reshape(len(cells), -1)))
        return np.array(sorted(rows), np.intp)

    def _new_values(self, key: tuple[int, str], cells: pl.Series, most: int) -> Iterator[int]:
        seen = self._seen.setdefault(key, set())
        if len(seen) < most:
            firsts = cells.arg_unique().head(most)
            for row, value in zip(firsts, cells.gather(firsts).cast(pl.String), strict=True):
                if value not in seen and len(seen) < most:
                    seen.add(value)
                    yield row

    def _new_extremes(self, j: int, values: NDArray[np.generic]) -> Iterator[int]:
        entries = np.arange(values.shape[1])
        for sign, find in ((1, np.argmin), (-1, np.argmax)):
            rows = find(values, axis=0)
            if (gaps := np.isnan(values[rows, entries])).any():  # NaN wins, and so shows a gap.
                seen = self._seen.setdefault((j, "nan"), set())
                fresh = [entry for entry in entries[gaps].tolist() if entry not in seen]
                seen.update(fresh)
                yield from rows[fresh].tolist()
                rows = find(np.where(np.isnan(values), sign * np.inf, values), axis=0)
            found = sign * values[rows, entries].astype(np.float64)
            best = self._extremes.setdefault((j, sign), np.full(len(entries), np.nan))
            is_new = ~(found >= best) & ~np.isnan(found)
            best[is_new] = found[is_new]
            yield from rows[is_new].tolist()


def _as_numbers(cells: pl.Series, *, parse: bool) -> pl.Series | None:
    if cells.dtype == pl.Array or cells.dtype.is_float() or cells.dtype.is_integer():
        return cells
    if cells.dtype.is_temporal():
        return cells.to_physical()
    if cells.dtype == pl.String and not (parse and _parsed(cells.head(_PROBE_ROWS)).count()):
        return None
    return _parsed(cells)


def _parsed(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.Float64, strict=False)
