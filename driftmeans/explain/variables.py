"""A table's columns as people read them: in the data's units, whatever the encoder made of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from driftmeans.errors import InvalidData
from driftmeans.explain.wording import holds_years
from driftmeans.features.encoder import Encoder
from driftmeans.features.preparing import Prepared
from driftmeans.kernels.control import Control
from driftmeans.metrics.groups import Floats, Indices
from driftmeans.results.columns import Role
from driftmeans.tables.categories import MISSING, OTHER
from driftmeans.tables.schema import Column
from driftmeans.tables.table import Table

Kind = Literal["number", "date", "latitude", "longitude", "category", "ordered", "multi_select"]

# The columns of a wider matrix are taken for an embedding's, which mean nothing one by one.
WIDEST_DESCRIBED_MATRIX = 32
_STEERING_ROLES = ("feature", "categorical")
_SILENT_ROLES = ("empty", "note")
_WITHHELD_ROLES = ("identifier", "label", "result", "weight")
# Numbers in these roles are codes, not amounts.
_CODED_ROLES = ("categorical", "identifier", "label", "result")
_MOST_VALUES = 10_000  # the rarer values of a column go unnamed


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
    blank: float | None = None
    # Of numbers: the extremes, and whether all are whole.
    minimum: float = np.nan
    maximum: float = np.nan
    whole: bool = False
    # The categories, ordered answers from the lowest, or a multi-select column's distinct cells.
    values: Sequence[str] = ()
    # For a multi-select column: its choices, and which of them each of `values` includes.
    choices: Sequence[str] = ()
    includes: NDArray[np.bool_] | None = None

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("number", "date", "latitude", "longitude")

    @property
    def is_flag(self) -> bool:
        return self.whole and (self.minimum, self.maximum) == (0, 1)

    @property
    def holds_years(self) -> bool:
        return self.whole and holds_years(self.name, self.minimum, self.maximum)

    def read(self, rows: Indices) -> Floats:
        """The cells of some of the table's rows, with NaN for a blank."""
        cells = self.cells[rows].astype(np.float64, copy=False)
        if self.blank is not None:
            cells[cells == self.blank] = np.nan
        return cells

    def choice(self, index: int) -> "Variable":
        """One choice of a multi-select column, as 1 where a row includes it and 0 where not."""
        assert self.includes is not None
        flags = np.append(self.includes[:, index].astype(np.int8), np.int8(-1))[self.cells]
        return replace(self, cells=flags, values=(), choices=[self.choices[index]], includes=None)


def described_columns(table: Table, prepared: Prepared) -> list[tuple[Column, Role]]:
    """Every column that can say something about a group of rows, in the table's order."""
    if table.layout.is_matrix and len(table.names) > WIDEST_DESCRIBED_MATRIX:
        return []
    roles = {column.name: column.role for column in prepared.columns}
    in_vectors = {entry for entries in table.layout.vectors.values() for entry in entries}
    return [
        (column, role)
        for column in table.summary.columns
        if (role := roles.get(column.name, "empty")) not in _SILENT_ROLES
        and column.kind != "empty"
        and column.name not in in_vectors
        and (role != "identifier" or 2 * (column.distinct or table.rows) <= table.rows)
    ]


def read_variables(
    table: Table,
    columns: list[tuple[Column, Role]],
    encoder: Encoder,
    sampled: Indices,
    control: Control,
) -> list[Variable]:
    """Dates are slow to parse, so those that did not steer are read in the `sampled` rows only."""
    variables = []
    for column, role in columns:
        control.check()
        steers, is_coded = role in _STEERING_ROLES, role in _CODED_ROLES
        variable = None
        if column.name in table.positions and not (is_coded and _has_few_values(column)):
            variable = _numbers(table, column, steers=steers)
        elif column.kind == "date" and not is_coded:
            variable = _dates(table, column.name, None if steers else sampled)
        variable = variable or _categories(table, column, steers=steers)
        variables.append(replace(variable, may_name=False) if role in _WITHHELD_ROLES else variable)
    return variables


def _numbers(table: Table, column: Column, *, steers: bool) -> Variable:
    cells = table.numbers[:, table.positions[column.name]]
    if column.stray is not None:
        return Variable(column.name, "number", steers, np.where(np.isfinite(cells), cells, np.nan))
    facts = (column.minimum, column.maximum, column.whole)
    return Variable(column.name, "number", steers, cells, column.code, *facts)


def _dates(table: Table, name: str, rows: Indices | None) -> Variable | None:
    """None where some cells are no dates, which only a column that did not steer can have."""
    if rows is None:
        return Variable(name, "date", True, table.days(name))
    part = replace(table, originals={name: table.cells(name).gather(rows)})
    days = np.full(table.rows, np.nan)
    try:
        days[rows] = part.days(name)
    except InvalidData:
        return None
    return Variable(name, "date", False, days, may_name=False)


def _has_few_values(column: Column) -> bool:
    return column.whole or (column.distinct or 0) <= 50


def _categories(table: Table, column: Column, *, steers: bool) -> Variable:
    most = _MOST_VALUES if (column.distinct or table.rows) > _MOST_VALUES else None
    codes, values = table.categories(column.name, most=most)
    if column.code is not None and (code := f"{column.code:.15g}") in values:
        codes = np.where(codes == values.index(code), MISSING, codes)
    narrow = codes.astype(np.min_scalar_type(-len(values) + OTHER), copy=False)
    return Variable(column.name, "category", steers, narrow, blank=MISSING, values=values)
