"""Which of a table's columns can describe its clusters, and each one's cells as a variable."""

from dataclasses import replace

import numpy as np

from driftmeans.errors import InvalidData
from driftmeans.explain.topics import unreadable_features
from driftmeans.explain.variables import Kind, Variable
from driftmeans.features.encoder import Encoder
from driftmeans.features.encoders import Category, MultiSelect, Ordered, Place
from driftmeans.features.groups import find_places
from driftmeans.features.preparing import Prepared
from driftmeans.kernels.control import Control
from driftmeans.metrics.groups import Indices
from driftmeans.results.columns import Role
from driftmeans.tables.categories import MISSING, OTHER, Categories, category_codes
from driftmeans.tables.schema import Column, Layout
from driftmeans.tables.table import Table

# The columns of a wider matrix are taken for an embedding's, which mean nothing one by one.
WIDEST_DESCRIBED_MATRIX = 32
_STEERING_ROLES = ("feature", "categorical")
_SILENT_ROLES = ("empty", "note")
_WITHHELD_ROLES = ("identifier", "label", "result", "weight", "size")
# Numbers in these roles are codes, not amounts.
_CODED_ROLES = ("categorical", "identifier", "label", "result")
_MOST_VALUES = 10_000  # the rarer values of a column go unnamed
_ROWS_AT_ONCE = 2**15


def described_columns(table: Table, prepared: Prepared) -> list[tuple[Column, Role]]:
    """Every column that can say something about a group of rows, in the table's order."""
    if table.layout.is_matrix and len(table.names) > WIDEST_DESCRIBED_MATRIX:
        return []
    roles = {column.name: column.role for column in prepared.columns}
    unreadable = unreadable_features(table, prepared)
    return [
        (column, role)
        for column in table.summary.columns
        if (role := roles.get(column.name, "empty")) not in _SILENT_ROLES
        and column.kind != "empty"
        and column.name not in unreadable
        and (role != "identifier" or 2 * (column.distinct or table.rows) <= table.rows)
    ]


def read_variables(
    table: Table,
    columns: list[tuple[Column, Role]],
    prepared: Prepared,
    sampled: Indices,
    control: Control,
) -> list[Variable]:
    """Dates are slow to parse, so those that did not steer are read in the `sampled` rows only."""
    encoder, known = prepared.encoder, _already_read(prepared)
    encoders = {column.name: column for column in encoder.inputs}
    coordinates = _coordinates(columns, encoder)
    variables = []
    for column, role in columns:
        control.check()
        steers, is_coded = role in _STEERING_ROLES, role in _CODED_ROLES
        variable = None
        if column.name in known:
            variable = _coded(column.name, known[column.name], steers)
        elif column.name in table.positions and not (is_coded and _has_few_values(column)):
            variable = _numbers(table, column, coordinates.get(column.name, "number"), steers)
        elif column.kind == "date" and not is_coded:
            variable = _dates(table, column.name, None if steers else sampled, encoder.layout)
        if variable is None:
            answers: object = encoders.get(column.name)
            if role in ("text", "ignored"):
                rows = table.rows
                answers = Ordered.recognise(column, rows) or MultiSelect.recognise(column, rows)
            # Each combination of choices is a value, and none of them may go unnamed.
            variable = _categories(table, column, steers, name_all=isinstance(answers, MultiSelect))
            if isinstance(answers, Ordered):
                variable = _in_order(variable, answers)
            elif isinstance(answers, MultiSelect):
                variable = _with_choices(variable, answers)
        variables.append(replace(variable, may_name=False) if role in _WITHHELD_ROLES else variable)
    return variables


def _already_read(prepared: Prepared) -> dict[str, Categories]:
    """The columns of categories for which the encoder has named every row's value."""
    source = prepared.source
    return {
        step.name: Categories(codes, step.known)
        for step, codes in zip(source.steps, source.cells, strict=True)
        if isinstance(step, Category) and not (codes == OTHER).any()
    }


def _coordinates(columns: list[tuple[Column, Role]], encoder: Encoder) -> dict[str, Kind]:
    """The first place that steered, even if its degrees were scaled like any other number."""
    pairs = [(c.latitude, c.longitude) for c in encoder.inputs if isinstance(c, Place)]
    pairs = pairs or find_places([column for column, role in columns if role == "feature"])
    return {pairs[0][0]: "latitude", pairs[0][1]: "longitude"} if pairs else {}


def _has_few_values(column: Column) -> bool:
    return column.whole or (column.distinct or 0) <= 50


def _missing_codes(column: Column) -> list[float]:
    return column.codes or ([] if column.code is None else [column.code])


def _numbers(table: Table, column: Column, kind: Kind, steers: bool) -> Variable:
    cells = table.numbers[:, table.positions[column.name]]
    if column.stray is not None:
        return Variable(column.name, kind, steers, np.where(np.isfinite(cells), cells, np.nan))
    facts = (column.minimum, column.maximum, column.whole and kind == "number")
    return Variable(column.name, kind, steers, cells, _missing_codes(column), *facts)


def _dates(table: Table, name: str, rows: Indices | None, trained_on: Layout) -> Variable | None:
    """None where some cells are no dates, which only a column that did not steer can have."""
    if rows is None:
        days = table.days(name, trained_on)
    else:
        days = np.full(table.rows, np.nan)
        try:
            part = replace(table, originals={name: table.cells(name).gather(rows)})
            days[rows] = part.days(name, trained_on)
        except InvalidData:
            return None
    first, last = np.fmin.reduce(days), np.fmax.reduce(days)
    return Variable(name, "date", rows is None, days, (), first, last, may_name=rows is None)


def _categories(table: Table, column: Column, steers: bool, *, name_all: bool) -> Variable:
    distinct = column.distinct or table.rows
    if name_all or distinct <= _MOST_VALUES:
        codes, values = table.categories(column.name)
    elif 2 * distinct <= table.rows:
        codes, values = table.categories(column.name, most=_MOST_VALUES)
    else:
        codes, values = _repeated_values(table, column)
    for code in _missing_codes(column):
        if (name := f"{code:.15g}") in values:
            codes = np.where(codes == values.index(name), MISSING, codes)
    return _coded(column.name, Categories(codes, values), steers)


def _coded(name: str, found: Categories, steers: bool) -> Variable:
    narrow = found.codes.astype(np.min_scalar_type(-len(found.names) + OTHER), copy=False)
    return Variable(name, "category", steers, narrow, blanks=[MISSING], values=found.names)


def _repeated_values(table: Table, column: Column) -> Categories:
    """Of a column that mostly does not repeat, such as free text, without a copy of it all."""
    values = [value for value, count in column.common or () if count > 1]
    codes = np.full(table.rows, OTHER, np.int32)
    for start in range(0, table.rows if values else 0, _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        codes[rows] = category_codes(table.cells(column.name, rows), values)
    return Categories(codes, values)


def _in_order(variable: Variable, scale: Ordered) -> Variable:
    """An answer that is not on the scale, such as `Don't know`, counts as blank."""
    lookup = scale.lookup
    positions = np.array([lookup.get(value.lower(), np.nan) for value in variable.values])
    order = np.argsort(positions, kind="stable")[: np.count_nonzero(~np.isnan(positions))]
    codes = np.full(len(positions) - OTHER, MISSING, variable.cells.dtype)
    codes[order] = np.arange(len(order))
    answers = [variable.values[code] for code in order.tolist()]
    return replace(variable, kind="ordered", cells=codes[variable.cells], values=answers)


def _with_choices(variable: Variable, answers: MultiSelect) -> Variable:
    places = {choice: place for place, choice in enumerate(answers.categories)}
    includes = np.zeros((len(variable.values), len(places)), np.bool_)
    for ticked, value in zip(includes, variable.values, strict=True):
        ticked[[places[choice] for choice in answers.choices(value) if choice in places]] = True
    return replace(variable, kind="multi_select", choices=answers.categories, includes=includes)
