"""Numbers as people write them: decimal commas, thousands, currency, percent and units."""

import re
from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftmeans.errors import UnreadableFile
from driftmeans.tables.names import may_name_an_id
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.schema import Cell, Mark

Values = NDArray[np.float64]
Mask = NDArray[np.bool_]

# A true number that is written among text gets one more 0, or 2.125 might be read as 2125.
LIKE_THOUSANDS = r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$"

_SPACES = " \u00a0\u202f\u2009'’"
_CURRENCY = r"(?:US|R|A|C|NZ|HK)?[$£€¥₹₩₽₺₪₫฿₴₦₱¢]|(?:USD|EUR|GBP|CHF|JPY|INR|Rs\.?)\s"
_UNIT = r"\s*[$£€¥₹₩₽₺₪₫฿₴₦₱¢%]|\s*°[CF]?|\s+(?:USD|EUR|GBP|CHF|JPY|INR|kr\.?|zł|Kč)"
_UNDRESS = (
    ("^[−–]", "-"),
    (rf"^([-+(]?)\s*(?:{_CURRENCY})\s*", "${1}"),
    (rf"(?:{_UNIT})([-)]?)$", "${1}"),
    (r"^\((.*)\)$|^(.*[0-9])-$", "-${1}${2}"),
)
_LOOKS_NUMERIC = re.compile(
    rf"[-+−–(]?\s*(?:{_CURRENCY})?\s*[-(]?(?:[0-9]{{1,3}}(?:[.,{_SPACES}][0-9]{{2,3}}){{0,6}}?"
    rf"[.,{_SPACES}][0-9]{{3}}|[0-9]+|(?=[.,][0-9]))(?:[.,][0-9]*)?(?:[eE][-+]?[0-9]+)?"
    rf"(?:{_UNIT})?[-)]?|[-+]?(?i:inf|infinity)"
)
_WITH_UNIT = re.compile(r"-?[0-9][0-9.,]*( [^\W\d_]\S{0,9})")
_TRUTH = ("true", "false")
_SAMPLE = 100
_FEW_WORDS = 10


class Numerals(NamedTuple):
    values: Values  # NaN where a cell is missing or a word.
    words: Mask | None  # Which cells are words, if any are.


def looks_numeric(cell: str) -> bool:
    """A quick test of one stripped cell, for finding the way around a file."""
    return len(cell) < 400 and _LOOKS_NUMERIC.fullmatch(cell) is not None


def read_numerals(
    columns: dict[str, pl.Series], reading: Reading, *, forced: Container[str]
) -> tuple[dict[str, Numerals], Mark | None]:
    """The numbers in those columns that are numeric, and the decimal mark that they show.

    `forced` columns are numeric however many words they hold.
    """
    found: dict[str, Numerals] = {}
    awkward: dict[str, pl.Series] = {}
    for name, cells in columns.items():
        numbers = cells.cast(pl.Float64, strict=False)
        if numbers.null_count() == cells.null_count():
            found[name] = Numerals(numbers.to_numpy(), None)
        elif (numerals := _candidate(cells, reading, forced=name in forced)) is not None:
            awkward[name] = numerals
    # A plain 1.234 needs a second look only where a comma may be the decimal mark.
    known = (reading.options.decimal, reading.decimal, _hint(reading))
    doubts_points = "," in known or reading.delimiter == ";"
    readings = {
        name: both
        for name, both in _read_both_ways(awkward, reading, doubts_points=doubts_points).items()
        if name in forced or _is_numeric(name, columns[name], both, reading)
    }
    if doubts_points or any(both.has_commas for both in readings.values()):
        plain = {name: columns[name] for name in found}
        readings |= _read_both_ways(plain, reading, doubts_points=True)

    shown = {reading.decimal, *(both.shown for both in readings.values())} - {None}
    marks: list[Mark] = []
    for name, both in readings.items():
        mark = reading.options.decimal or both.shown
        if mark is None and both.differ.any():
            mark = _settle(name, columns[name], both, shown, reading)
        values = both.comma if mark == "," else both.point
        words = np.isnan(values) & ~both.missing
        found[name] = Numerals(values, words if words.any() else None)
        marks += [mark] if mark else []
    return found, max(marks, key=marks.count, default=None)


def _candidate(cells: pl.Series, reading: Reading, *, forced: bool) -> pl.Series | None:
    """The cells to parse, or None if a sample shows plain text, which then costs nothing more."""
    spread = cells if len(cells) < 2 * _SAMPLE else cells.gather_every(len(cells) // _SAMPLE)
    sample = {cell.strip() for cell in set(spread.to_list()) if cell}
    sample -= {"", *reading.missing_numbers}
    if not sample or any(map(looks_numeric, sample)):
        return cells
    if any(cell.lower() in _TRUTH for cell in sample):
        return (
            cells.str.strip_chars().str.replace("(?i)^true$", "1").str.replace("(?i)^false$", "0")
        )
    units = {match and match[1] for match in map(_WITH_UNIT.fullmatch, sample)}
    if len(units) == 1 and (unit := units.pop()):
        return cells.str.strip_chars().str.strip_suffix(unit)
    return cells if forced else None


@dataclass(frozen=True)
class _BothWays:
    """A column read with a decimal point and with a decimal comma. NaN is no number that way."""

    point: Values
    comma: Values
    missing: Mask

    @property
    def differ(self) -> Mask:
        return (self.point < self.comma) | (self.point > self.comma)

    @cached_property
    def shown(self) -> Mark | None:
        """The mark that more of the cells need."""
        no_point, no_comma = np.isnan(self.point), np.isnan(self.comma)
        commas, points = (no_point & ~no_comma).sum(), (no_comma & ~no_point).sum()
        return "," if commas > points else "." if points else None

    @property
    def has_commas(self) -> bool:
        return self.shown == "," or bool(self.differ.any())


def _read_both_ways(
    columns: dict[str, pl.Series], reading: Reading, *, doubts_points: bool
) -> dict[str, _BothWays]:
    """All columns go through polars as one, since a call costs more than a short column does."""
    if not columns:
        return {}
    cells = pl.concat(columns.values(), rechunk=True)
    plain = cells.cast(pl.Float64, strict=False)
    point = plain.to_numpy(writable=True)
    comma, missing = point.copy(), np.isnan(point)
    odd = plain.is_null() & cells.is_not_null()
    if doubts_points or cells.filter(odd).str.contains(",", literal=True).any():
        odd |= cells.str.contains(".", literal=True).fill_null(False)
    places = odd.to_numpy()
    text = cells.filter(odd).str.strip_chars()
    is_missing = text.is_in(["", *reading.missing_numbers])
    missing[places] = is_missing.to_numpy()
    if not is_missing.all():
        text = text.set(is_missing, None)
        if text.str.contains("[^-0-9.,]|[0-9]-$").any():
            for pattern, replacement in _UNDRESS:
                text = text.str.replace(pattern, replacement)
        both = text.to_frame("cell").select(point=_parse(".", ","), comma=_parse(",", "."))
        point[places], comma[places] = both["point"].to_numpy(), both["comma"].to_numpy()
    parts = (array.reshape(len(columns), -1) for array in (point, comma, missing))
    return {name: _BothWays(*column) for name, *column in zip(columns, *parts, strict=True)}


def _parse(mark: str, thousands: str) -> pl.Expr:
    gap = f"[{thousands}{_SPACES}]"
    whole = f"[1-9][0-9]{{0,2}}({gap}[0-9]{{3}})+|[1-9][0-9]?(,[0-9]{{2}})+,[0-9]{{3}}|[0-9]*"
    cell = pl.col("cell")
    valid = cell.str.contains(
        f"^[-+]?(({whole})([{mark}][0-9]*)?([eE][-+]?[0-9]+)?|(?i:inf|infinity))$"
    )
    old, new = [thousands, *_SPACES, mark], ["", *("" for _ in _SPACES), "."]
    return pl.when(valid).then(cell.str.replace_many(old, new).cast(pl.Float64, strict=False))


def _is_numeric(name: str, cells: pl.Series, both: _BothWays, reading: Reading) -> bool:
    """Whether a column's words are strays among numbers, or it is text with some digits."""
    is_word = np.isnan(both.point) & np.isnan(both.comma) & ~both.missing
    if not (words := int(is_word.sum())):
        return True
    if may_name_an_id(name):
        return False
    numbers = np.fmax(both.point, both.comma)[~is_word & ~both.missing]
    kinds = cells.filter(is_word).n_unique()
    if kinds <= _FEW_WORDS:
        return len(numbers) >= words or len(np.unique(numbers)) > kinds
    if len(numbers) >= 9 * words:
        return True
    if len(numbers) >= words:
        example = Cell(row=int(is_word.argmax()) + 1, value=cells[int(is_word.argmax())])
        reading.note(
            "mixed-column",
            f"{example.quote(name)}. With {words:,} such cells of {kinds:,} kinds, the column was "
            "read as text, not as numbers.",
        )
    return False


def _hint(reading: Reading) -> Mark | None:
    """The training file's mark, if this file was saved the same way."""
    training_layout = reading.training_layout
    alike = training_layout and (
        training_layout.delimiter == reading.delimiter or reading.delimiter is None
    )
    return training_layout.decimal if training_layout and alike else None


def _settle(
    name: str, cells: pl.Series, both: _BothWays, shown: set[Mark | None], reading: Reading
) -> Mark:
    """Choose the mark for a column such as 1,234 and 5,678, which is valid either way."""
    if mark := _hint(reading):
        return mark
    row = int(both.differ.argmax())
    cell = Cell(row=row + 1, value=cells[row])
    # Three decimals throughout would leave no cell without a comma.
    some_bare = ((both.point == both.comma) & (both.point != 0)).any()
    doubtful = shown == {","} and "," in cell.value and some_bare and both.differ.sum() >= 5
    if len(shown) == 1 and not doubtful:
        return "," if "," in shown else "."
    if re.search("(?<!R)[$£]", cell.value) or ("." in cell.value and reading.delimiter != ";"):
        return "."
    if reading.delimiter in (",", None) or (some_bare and reading.delimiter != ";"):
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
