"""A column as people read it: in the data's units, whatever the encoder made of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from driftmeans.explain.wording import holds_years, iso_date, iso_time
from driftmeans.metrics.groups import Floats, Indices
from driftmeans.tables.categories import MISSING

Kind = Literal["number", "date", "latitude", "longitude", "category", "ordered", "multi_select"]


@dataclass(frozen=True, eq=False)
class Variable:
    """One column. `cells` has an entry for each row of the table."""

    name: str
    kind: Kind
    steers: bool
    # True classes, identifiers and weights are profiled, but name no cluster.
    may_name: bool = field(default=True, kw_only=True)
    # Numbers, days since 1970, or an index into `values`, which may be MISSING or OTHER.
    cells: NDArray[Any]
    # What stands in `cells` for a blank, beside NaN.
    blanks: Sequence[float] = ()
    # Of numbers and dates: the extremes, and whether all are whole.
    minimum: float = np.nan
    maximum: float = np.nan
    whole: bool = False
    # The categories, ordered answers from the lowest, or a multi-select column's distinct cells.
    values: Sequence[str] = ()
    # For a multi-select column: its choices, and which of them each of `values` includes.
    choices: Sequence[str] = ()
    includes: NDArray[np.bool_] | None = None

    @property
    def is_ranked(self) -> bool:
        return self.kind not in ("category", "multi_select")

    @property
    def values_at_once(self) -> int:
        """How many values a phrase may join. A row can have several choices, so their shares
        cannot be added."""
        return 1 if self.kind == "multi_select" else 3

    @property
    def is_flag(self) -> bool:
        return self.whole and (self.minimum, self.maximum) == (0, 1)

    @property
    def holds_years(self) -> bool:
        return self.whole and holds_years(self.name, self.minimum, self.maximum)

    @property
    def holds_times(self) -> bool:
        """Times of day, with no date."""
        return self.kind == "date" and self.minimum >= 0 and self.maximum < 1

    def moment(self, days: float) -> str:
        """A date's cell in ISO 8601."""
        return iso_time(days) if self.holds_times else iso_date(days)

    def read(self, rows: Indices) -> Floats:
        """The cells of some of the table's rows, with NaN for a blank."""
        cells = self.cells[rows].astype(np.float64, copy=False)
        for blank in self.blanks:
            cells[cells == blank] = np.nan
        return cells

    def choice(self, index: int) -> "Variable":
        """One choice of a multi-select column, as 1 where a row includes it and 0 where not."""
        assert self.includes is not None
        flags = np.append(self.includes[:, index], MISSING).astype(np.int8)[self.cells]
        return replace(self, cells=flags, values=(), choices=[self.choices[index]], includes=None)
