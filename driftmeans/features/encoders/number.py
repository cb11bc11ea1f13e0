"""A column of numbers."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from driftmeans.features.encoders.base import Values
from driftmeans.features.encoders.measure import Measure, Numbers
from driftmeans.features.refusals import not_a_number
from driftmeans.tables.schema import Cell, Layout
from driftmeans.tables.table import Table


class Number(Measure):
    """A column of numbers."""

    can_have_tail: ClassVar[bool] = True

    kind: Literal["number"] = "number"
    codes: list[float] = Field(default_factory=list, description="Numbers that stand for missing.")

    @classmethod
    def read_run(cls, run: Sequence[Any], table: Table, trained_on: Layout) -> Numbers:
        """The table's own array where that can be, so that nothing is copied."""
        names = [part.name for part in run]
        for name, stray in table.strays.items():
            if name in names:
                raise not_a_number(name, stray)
        codes = None
        if any(part.codes for part in run):
            codes = np.array(list(zip_longest(*(part.codes for part in run), fillvalue=np.nan)))
        if list(table.numeric) == names:
            return Numbers(table.numbers, None, codes)
        if all(name in table.positions for name in names):
            return Numbers(table.numbers, np.array([table.positions[n] for n in names]), codes)
        return Numbers(np.array([_column(table, name) for name in names]).T, None, codes)


def _column(table: Table, name: str) -> Values:
    """A column that was not read as numbers must hold nothing."""
    if name in table.positions:
        return table.numbers[:, table.positions[name]].astype(np.float64)
    text = table.text(name)
    if text.count():
        row = int(text.is_not_null().arg_true()[0])
        raise not_a_number(name, Cell(row=row + 1, value=text[row]))
    return np.full(table.rows, np.nan)
