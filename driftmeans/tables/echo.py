"""The reader options that a job echoes. Sent with the same file, they give the same table."""

from typing import Any

from driftmeans.tables.schema import MISSING_NUMBERS, Column, TableSummary


def echoed_options(summary: TableSummary) -> dict[str, Any]:
    """An option is None where no one value says what was inferred, so that it is inferred again."""
    layout = summary.layout
    orders = set(layout.day_first.values())
    return {
        **layout.model_dump(include={"header", "delimiter", "decimal", "encoding", "sheet"}),
        "day_first": orders.pop() if len(orders) == 1 else None,
        "na_values": _na_values(summary.columns) if layout.na_values is None else layout.na_values,
    }


def _na_values(columns: list[Column]) -> list[str] | None:
    """`na_values` holds for every column, but 99 may be a code in one and a score in the next."""
    codes = sorted({code for c in columns for code in [*c.codes, c.code] if code is not None})
    for column in columns:
        is_number = column.kind == "number"
        in_range = (column.minimum <= code <= column.maximum for code in codes)
        if column.holds_marker or (is_number and any(in_range)):
            return None
    return [*MISSING_NUMBERS, *(repr(code).removesuffix(".0") for code in codes)]
