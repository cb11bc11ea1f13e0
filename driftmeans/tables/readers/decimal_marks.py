"""Whether a column is written with a decimal point or a decimal comma."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftmeans.errors import UnreadableFile
from driftmeans.tables.readers.affixes import SPACES
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.schema import Cell, Mark

Values = NDArray[np.float64]


@dataclass(frozen=True)
class BothWays:
    """A column read with a decimal point and with a decimal comma. NaN is no number that way."""

    point: Values
    digits: pl.Series | None = None  # None if the mark makes no difference.
    is_plain: bool = False  # Every cell is a number as programs write them.

    @classmethod
    def of(cls, digits: pl.Series) -> Self:
        return cls(_parse(digits, ".", ","), digits)

    @classmethod
    def same(cls, values: Values) -> Self:
        return cls(values)

    @classmethod
    def of_plain(cls, cells: pl.Series) -> Self | None:
        """None unless polars can parse every cell as it stands."""
        if cells.head(10).cast(pl.Float64, strict=False).count() < cells.head(10).count():
            return None
        numbers = cells.cast(pl.Float64, strict=False)
        if numbers.count() < cells.count():
            return None
        has_points = cells.str.contains(".", literal=True).any()
        return cls(numbers.to_numpy(), cells if has_points else None, is_plain=True)

    @cached_property
    def comma(self) -> Values:
        return self.point if self.digits is None else _parse(self.digits, ",", ".")

    @cached_property
    def differ(self) -> NDArray[np.bool_]:
        return (self.point < self.comma) | (self.point > self.comma)

    @cached_property
    def shown(self) -> Mark | None:
        """The mark that more of the cells need."""
        if self.digits is None:
            return None
        if self.is_plain:
            return "." if self.digits.str.contains(_NO_THOUSANDS).any() else None
        no_point, no_comma = np.isnan(self.point), np.isnan(self.comma)
        commas, points = (no_point & ~no_comma).sum(), (no_comma & ~no_point).sum()
        return "," if commas > points else "." if points else None


# A point that cannot separate thousands: 0.125, 1234.567, 1.5 or 1.2345.
_NO_THOUSANDS = r"^[-+]?(?:0[0-9]*|[0-9]{4,})?\.|\.(?:[0-9]{0,2}(?:[eE]|$)|[0-9]{4})"
_NO_CENTS = "Rp|IDR|₫|Ft|HUF"  # Currencies whose amounts have no fractions.


def choose_mark(
    name: str, cells: pl.Series, both: BothWays, shown: set[Mark], reading: Reading
) -> Mark | None:
    """None if it makes no difference. `shown` holds the marks that the file's columns show."""
    if mark := reading.options.decimal or both.shown:
        return mark
    if both.digits is None or not both.differ.any():
        return None
    return _trained_mark(reading) or _settle(name, cells, both, shown, reading)


def _parse(digits: pl.Series, mark: str, thousands: str) -> Values:
    if not digits.str.contains(f"[{thousands}{SPACES}]").any():
        plain = digits.str.replace(mark, ".", literal=True)
        return plain.cast(pl.Float64, strict=False).to_numpy()
    gap = f"[{thousands}{SPACES}]"
    whole = f"[1-9][0-9]{{0,2}}({gap}[0-9]{{3}})+|[1-9][0-9]?(,[0-9]{{2}})+,[0-9]{{3}}|[0-9]*"
    valid = digits.str.contains(
        f"^[-+]?(({whole})([{mark}][0-9]*)?([eE][-+]?[0-9]+)?|(?i:inf|infinity))$"
    )
    plain = digits.str.replace_many(dict.fromkeys([thousands, *SPACES], "") | {mark: "."})
    return plain.cast(pl.Float64, strict=False).set(~valid, None).to_numpy()


def _trained_mark(reading: Reading) -> Mark | None:
    """The training file's mark, if this file was saved the same way."""
    saved_alike = reading.delimiter in (reading.trained.delimiter, None)
    return reading.trained.decimal if saved_alike else None


def _customary_mark(cell: str, semicolons: bool) -> Mark | None:
    """What a cell's currency says, or else its point in a file that is not parted by semicolons."""
    if re.search(_NO_CENTS, cell):
        return "," if "." in cell else "."
    is_english = re.search("(?<!R)[$].*,|£", cell) or ("." in cell and not semicolons)
    return "." if is_english else None


def _settle(
    name: str, cells: pl.Series, both: BothWays, shown: set[Mark], reading: Reading
) -> Mark:
    """Choose the mark for a column such as 1,234 and 5,678, which is valid either way."""
    row = int(both.differ.argmax())
    cell = Cell(row=row + 1, value=cells[row])
    # Three decimals throughout would leave no cell without a comma.
    some_bare = ((both.point == both.comma) & (both.point != 0)).any()
    doubtful = shown == {","} and "," in cell.value and some_bare and both.differ.sum() >= 5
    if len(shown) == 1 and not doubtful:
        return min(shown)
    semicolons = reading.delimiter == ";"
    if mark := _customary_mark(cell.value, semicolons):
        return mark
    if reading.delimiter in (",", None) or (some_bare and not semicolons):
        reading.note(
            "thousands-separator",
            f"{cell.quote(name)}, which was read as {both.point[row]:.15g}. If the comma is the "
            "decimal mark, send decimal=,",
        )
        return "."
    raise UnreadableFile(
        f"{cell.quote(name)}, which is ambiguous: it is {both.point[row]:.15g} with a decimal "
        f"point and {both.comma[row]:.15g} with a decimal comma. Send `decimal` as '.' or ','."
    )
