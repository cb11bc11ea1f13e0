"""The warnings that tell a caller what was set aside, filled in or left in doubt."""

from driftmeans.errors import Notice
from driftmeans.features.encoder import Encoder
from driftmeans.features.inference import missing_codes
from driftmeans.features.roles import STEERING
from driftmeans.results.columns import ColumnReport
from driftmeans.tables import identifiers, names
from driftmeans.tables.schema import Column, TableSummary

STANDARDISED = Notice(
    code="standardised",
    message="Numbers were standardised, so that units do not matter, and long tails were tamed. "
    "The report's `columns` say what was done to each. Send scale=standard to standardise and no "
    "more, or scale=none to cluster on the values as they are.",
)


def rescaled(unit: float) -> Notice:
    message = f"The values are too small to square, so distances are in units of {unit:g}."
    return Notice(code="rescaled", message=message)


def set_aside(reports: list[ColumnReport]) -> list[Notice]:
    aside = [f"{r.name!r} ({r.role})" for r in reports if r.role not in (*STEERING, "ignored")]
    message = (
        f"These columns did not steer the clustering: {names.listed(aside)}. To use one, name it "
        "in `features`, or in `categorical` or `text` if it holds text."
    )
    return [Notice(code="columns-set-aside", message=message)] if aside else []


def inferred_categories(columns: list[str]) -> list[Notice]:
    message = (
        f"These columns of text steered the clustering too: {names.listed(map(repr, columns))}. "
        "To leave one out, name it in `ignore`."
    )
    return [Notice(code="categories-inferred", message=message)] if columns else []


def new_columns(columns: list[str]) -> list[Notice]:
    message = (
        f"These columns are new since the clusters given as `match`, and did not steer: "
        f"{names.listed(map(repr, columns))}. To use them, name all the columns in `features`."
    )
    return [Notice(code="match-new-columns", message=message)] if columns else []


def codes(inputs: list[Column]) -> list[Notice]:
    warnings = []
    found = {column.name: missing_codes(column) for column in inputs}
    for code in sorted({code for each in found.values() for code in each}):
        where = names.listed(repr(name) for name, each in found.items() if code in each)
        message = (
            f"{code:.15g} was read as a code for a missing value in {where}. To keep it as a "
            "number, send `na_values` without it, such as na_values=NA."
        )
        warnings.append(Notice(code="missing-code", message=message))
    for code in sorted({column.suspect for column in inputs if column.suspect is not None}):
        where = names.listed(repr(column.name) for column in inputs if column.suspect == code)
        message = (
            f"{code:.15g} was kept as a number in {where}. If it stands for a missing value, send "
            f"na_values={code:.15g} and repeat the option for any other marker, such as NA."
        )
        warnings.append(Notice(code="possible-missing-code", message=message))
    return warnings


def counters(features: list[Column], summary: TableSummary) -> list[Notice]:
    found = [repr(c.name) for c in features if identifiers.counts_rows(c)]
    if summary.layout.is_matrix or summary.rows < 8 or not found:
        return []
    message = (
        f"{names.listed(found)} counts up by one and was used as a feature. If it only numbers "
        "the rows, name it in `id_column` or `ignore`."
    )
    return [Notice(code="possible-identifier", message=message)]


def filled(cells: dict[str, int]) -> list[Notice]:
    counts = [f"{count:,} in {name!r}" for name, count in cells.items()]
    message = (
        f"Missing values were filled with their column's mean: {names.listed(counts)}. Send "
        "missing=drop to leave those rows unlabelled, or missing=error to refuse them."
    )
    return [Notice(code="missing-filled", message=message)] if counts else []


def unlabelled(encoder: Encoder, rows: int, labelled: int, first: int) -> Notice:
    """`first` is the first row without a label, from 0."""
    why = "a missing value" if encoder.missing == "drop" else "no feature values"
    if encoder.cosine:
        why += ", or only zeros and so no direction"
    message = (
        f"{rows - labelled:,} of {rows:,} rows got a null label for having {why}. "
        f"The first is row {first + 1}."
    )
    return Notice(code="rows-unlabelled", message=message)
