"""Which columns steer the clustering, which serve another purpose, and why."""

import re
from itertools import pairwise

import numpy as np

from driftmeans.errors import InvalidOption
from driftmeans.options import Options
from driftmeans.results.columns import ColumnReport, Role
from driftmeans.tables import names
from driftmeans.tables.schema import Column, TableSummary
from driftmeans.tables.table import EXACT_INTEGERS

Verdict = tuple[Role, str]

_CLASS_NAMES = ("label", "class", "target")
_OPTION_ROLES: dict[str, Role] = {
    "features": "feature",
    "categorical": "categorical",
    "ignore": "ignored",
    "id_column": "identifier",
    "label_column": "label",
    "weight_column": "weight",
}
# An option may repeat a column from this earlier one, since it only says more about it.
_COMPATIBLE = {
    "categorical": "features",
    "id_column": "ignore",
    "label_column": "ignore",
    "weight_column": "ignore",
}


def asked_roles(summary: TableSummary, options: Options) -> dict[str, Verdict]:
    """The roles that the caller gave."""
    known = set(summary.layout.names)
    asked: dict[str, str] = {}
    for option in _OPTION_ROLES:
        value = getattr(options, option) or []
        for name in [value] if isinstance(value, str) else value:
            if name not in known:
                raise _no_such_column(option, name, summary.layout.names)
            earlier = asked.get(name, option)
            if earlier not in (option, _COMPATIBLE.get(option)):
                raise InvalidOption(
                    f"Column {name!r} is named in both `{earlier}` and `{option}`. Choose one."
                )
            asked[name] = option
    return {name: (_OPTION_ROLES[by], f"named in `{by}`") for name, by in asked.items()}


def _no_such_column(option: str, name: str, known: list[str]) -> InvalidOption:
    if "," in name and all(part.strip() in known for part in name.split(",")):
        hint = f" To name several columns, repeat `{option}` for each."
    else:
        hint = names.suggestion(name, known)
    return InvalidOption(
        f"`{option}` names {name!r}, which is not a column.{hint} "
        f"The columns are {names.listed(map(repr, known))}."
    )


def assign_roles(
    summary: TableSummary, options: Options, asked: dict[str, Verdict]
) -> list[ColumnReport]:
    verdicts: dict[str, Verdict]
    if summary.layout.is_matrix:
        verdicts = dict.fromkeys(summary.layout.names, ("feature", "a column of the matrix"))
    else:
        verdicts = {c.name: _infer(c, summary) for c in summary.columns}
        verdicts |= _margin_notes(summary) | _earlier_results(summary.columns)
    if options.features is not None:
        unasked: Verdict = ("ignored", "not named in `features`")
        verdicts |= {name: unasked for name, (role, _) in verdicts.items() if role == "feature"}
    verdicts |= asked
    if options.features is None and not any(
        role in ("feature", "categorical") for role, _ in verdicts.values()
    ):
        # One row, or many copies of it, can still make one cluster.
        only: Verdict = ("feature", "constant, but no other column can be used")
        verdicts |= {name: only for name, (role, _) in verdicts.items() if role == "constant"}
    return [
        ColumnReport(name=name, role=role, reason=why) for name, (role, why) in verdicts.items()
    ]


def _infer(column: Column, summary: TableSummary) -> Verdict:
    if column.kind == "empty":
        return "empty", "it has no values"
    if column.name.casefold() in _CLASS_NAMES:
        return "label", "its name marks it as true classes"
    if column.kind == "date" or _is_numeric_date(column):
        return "date", "it holds dates or times"
    if reason := _why_identifier(column, summary):
        return "identifier", reason
    if column.kind == "text":
        return "text", "it holds text"
    if column.stray is None and _is_constant(column):
        return "constant", "it has the same value in every row"
    return "feature", "it holds numbers"


def _why_identifier(column: Column, summary: TableSummary) -> str | None:
    """Values alone never make an identifier: a measurement can be unique and sorted too."""
    if column.name in summary.layout.index:
        return "it is a saved row index"
    if column.kind == "number" and not column.whole:
        return None
    is_first = column is summary.columns[0]
    unique = column.distinct == summary.rows - column.missing
    is_index = column.counter or (is_first and (unique or column.kind == "number"))
    if names.names_a_saved_index(column.name) or (
        is_index and column.name in summary.layout.unnamed
    ):
        return "it is a saved row index"
    if names.names_an_id(column.name):
        return "its name marks it as an identifier"
    if (
        unique
        and (is_first or column.counter or column.kind == "text")
        and names.may_name_an_id(column.name)
    ):
        return "its name and its values mark it as an identifier"
    if column.padded and (unique or column.maximum >= 1000):
        return "its leading zeros mark it as a code"
    if is_first and column.name == "x1" and counts_rows(column) and summary.rows >= 20:
        return "it has no name and numbers the rows"
    return None


def counts_rows(column: Column) -> bool:
    return column.counter and column.minimum in (0, 1)


def _is_numeric_date(column: Column) -> bool:
    """Dates written as 20240131, as seconds since 1970, or as a spreadsheet's day numbers."""
    if column.kind != "number" or column.minimum < 20_000:
        return False
    spans = ((20_000, 80_000), (19_000_101, 21_001_231), (1e8, 1e19))
    fits = any(low <= column.minimum and column.maximum <= high for low, high in spans)
    return fits and names.names_a_time(column.name)


def _is_constant(column: Column) -> bool:
    """Whether the values differ by no more than rounding would make them."""
    spread, size = column.maximum - column.minimum, max(-column.minimum, column.maximum)
    if column.whole and size < EXACT_INTEGERS:
        return spread == 0
    if size < 1e3 and all(float(np.float32(x)) == x for x in (column.minimum, column.maximum)):
        return spread <= size * 3e-7  # Neighbours in float32.
    # Spreadsheets keep 15 digits. Far from zero, the last of them may be all that was measured.
    return spread <= size * (2e-14 if size < 1e9 else 5e-16)


def _margin_notes(summary: TableSummary) -> dict[str, Verdict]:
    """Mostly blank columns that have no name, or that an empty column parts from the table."""
    notes: dict[str, Verdict] = {}
    unnamed = set(summary.layout.unnamed if summary.layout.header else summary.layout.names)
    in_table = in_margin = False
    for column in summary.columns:
        if column.kind == "empty":
            in_margin |= in_table and column.name in unnamed
        elif 2 * column.missing <= summary.rows:
            in_table, in_margin = True, False
        elif in_margin or (summary.layout.header and column.name in unnamed):
            notes[column.name] = ("note", "it holds a few notes beside the table")
    return notes


def _earlier_results(columns: list[Column]) -> dict[str, Verdict]:
    """The columns that /table adds. A `distance` with no `cluster` before it is a measurement."""
    verdict: Verdict = ("result", "it is the result of an earlier clustering")
    clusters = {c.name for c in columns if c.whole and re.fullmatch(r"cluster(_\d+)?", c.name)}
    distances = {
        after.name
        for before, after in pairwise(columns)
        if before.name in clusters and re.fullmatch(r"distance(_\d+)?", after.name)
    }
    return dict.fromkeys(clusters | distances, verdict)
