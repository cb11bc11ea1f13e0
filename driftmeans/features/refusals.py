"""The errors for a cell that cannot be encoded, at submission and in predict alike."""

import math

from driftmeans.errors import InvalidData
from driftmeans.tables.schema import Cell


def not_a_number(name: str, cell: Cell) -> InvalidData:
    if cell.value in ("inf", "-inf"):
        return InvalidData(
            f"{cell.quote(name)}: an infinity, or a number that overflows. Only finite numbers can "
            f"be clustered. Correct it, or send na_values={cell.value} to count it as missing."
        )
    hint = " If that line names the columns, send header=true." if cell.line == 1 else ""
    return InvalidData(
        f"{cell.quote(name)}, which is not a number. Correct it, add it to `na_values` if it "
        f"stands for a missing value, or name the column in `ignore` or `categorical`.{hint}"
    )


def not_degrees(name: str, value: float, low: float, high: float) -> InvalidData:
    return InvalidData(
        f"Column {name!r} holds {value:g}, but as part of a place it needs degrees from {low} to "
        f"{high}. Correct the value, or check that latitude and longitude are not swapped."
    )


def overflow(name: str, value: float, *, row: int | None = None) -> InvalidData:
    where = f"Row {row}, column" if row else "Column"
    if math.isinf(value):
        return InvalidData(f"{where} {name!r} holds an infinity. Only finite numbers can be used.")
    return InvalidData(
        f"{where} {name!r} holds {value:g}, which is too large: squared distances would overflow. "
        "Correct the value, use a larger unit, or fit with scale=standard."
    )


def unwanted_gap(name: str, row: int) -> InvalidData:
    return InvalidData(
        f"Row {row}, column {name!r} is missing a value, and `missing` is `error`. Fill it in, or "
        "fit with missing=mean or missing=drop."
    )
