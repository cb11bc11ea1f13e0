"""Find a model's columns in new data, by name or by position."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from driftmeans.errors import InvalidData
from driftmeans.features.encoders.base import ColumnEncoder
from driftmeans.tables import names
from driftmeans.tables.schema import Layout
from driftmeans.tables.table import Table


class Aligner:
    """Gives any table the names that the training data had."""

    def __init__(
        self, inputs: Sequence[ColumnEncoder], by_position: list[str], trained_on: Layout
    ) -> None:
        optional = {name for column in inputs if column.optional for name in column.columns}
        self._trained_on = trained_on
        self._used = by_position
        self._required = [name for name in by_position if name not in optional]
        self._vectors = {c.name: len(c.columns) for c in inputs if c.kind == "vector"}

    def align(self, table: Table) -> Table:
        """The table under the training data's names. It may lack optional columns."""
        for name, entries in table.layout.vectors.items():
            if len(entries) != self._vectors.get(name, len(entries)):
                raise InvalidData(
                    f"The lists in {name!r} hold {len(entries):,} numbers, but the model needs "
                    f"{self._vectors[name]:,}."
                )
        if table.names == self._trained_on.names or table.names == self._used:
            return table
        return self._by_name(table) if table.layout.header else self._by_position(table)

    def _by_position(self, table: Table) -> Table:
        for order in (self._used, self._trained_on.names, self._required):
            if len(order) == len(table.names):
                return table.renamed(order)
        raise InvalidData(
            f"The data has {len(table.names)} columns and no names for them, but the model needs "
            f"{len(self._used)}: {names.listed(map(repr, self._used))}."
        )

    def _by_name(self, table: Table) -> Table:
        present, used = set(table.names), set(self._used)
        if present >= used:
            return table
        absent = {name.casefold(): name for name in self._used if name not in present}
        renamed = [n if n in used else absent.pop(n.casefold(), n) for n in table.names]
        needed = self._required if len(absent) < len(used) else self._required or self._used
        if lacking := [name for name in needed if absent.get(name.casefold()) == name]:
            raise InvalidData(
                f"The model needs {names.listed(map(repr, lacking))}, but the data has no "
                f"such column. Its columns are {names.listed(map(repr, table.names))}."
            )
        return table.renamed(renamed)


def with_blank_columns(table: Table, blank: Sequence[str]) -> Table:
    if not blank:
        return table
    nulls = pl.Series(dtype=pl.String).extend_constant(None, table.rows)
    return replace(
        table,
        layout=table.layout.model_copy(update={"names": [*table.names, *blank]}),
        originals=table.originals | dict.fromkeys(blank, nulls),
        known_summary=None,
    )
