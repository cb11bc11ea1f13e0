"""Which columns of text hold numbers, and what those numbers are."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftmeans.tables.categories import present_text
from driftmeans.tables.names import listed, may_name_an_id
from driftmeans.tables.readers import durations
from driftmeans.tables.readers.affixes import (
    CURRENCY,
    FLAG,
    FLAGGED_GAP,
    RESPELLED,
    SPACES,
    Bare,
    strip_affixes,
)
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.readers.decimal_marks import BothWays, choose_mark
from driftmeans.tables.schema import WITHHELD, Cell, Mark

Values = NDArray[np.float64]
Mask = NDArray[np.bool_]

# A true number that is written among text gets one more 0, or 2.125 might be read as 2125.
LIKE_THOUSANDS = r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$"

_DIGITS = (
    rf"(?:[0-9]{{1,3}}(?:[.,{SPACES}][0-9]{{2,3}}){{0,6}}?[.,{SPACES}][0-9]{{3}}|[0-9]+)"
    r"(?:[.,][0-9]*)?|[.,][0-9]+"
)
NUMERAL = (
    rf"[-+−–(]?\s*(?:(?:{CURRENCY})\.?\s*[-(]?(?:{_DIGITS})[kKmMB]?|[-(]?(?:{_DIGITS}))"
    rf"(?:[eE][-+]?[0-9]+)?(?:\s*(?:{CURRENCY})\.?|\s*%|\s*°[CF]?)?[-)]?(?:{FLAG})?"
    r"|[-+]?(?i:inf|infinity)"
)
_NUMERAL = re.compile(rf"{NUMERAL}|[0-9][0-9.,]{{2,}}[prE]")  # Some offices leave out the space.
# Full-width, Arabic, Persian and Devanagari digits, and the signs that go with them.
_ASCII = {chr(ord(zero) + digit): str(digit) for zero in "０٠۰०" for digit in range(10)}
_ASCII |= dict(zip("．，－＋٫٬", ".,-+.,", strict=True))
_TO_ASCII = str.maketrans(_ASCII)
_OTHER_NUMBER = rf"(?i-u:true|false)|[-－¥￥]?[{''.join(_ASCII)}.,]*[０-９٠-٩۰-۹०-९][^\s\d]{{0,2}}"
# Whatever could be a number with affixes or a duration. Dates, codes and prose mostly fail it.
_MAY_BE_A_NUMBER = (
    rf"^\s*(?:[-+−–(]?\s*(?:(?:{CURRENCY})\.?\s*)?[-−(]?(?:PT?)?[.,]?[0-9][0-9.,:{SPACES}]*"
    r"(?:[eE][-+]?[0-9]+)?(?:[^0-9]{0,16}|m[23]| ?ft ?[0-9]+ ?in"
    r"|(?i: ?[dhm][a-z]*[, ]*T?[0-9].{0,30}))"
    rf"|{_OTHER_NUMBER})\s*$|{RESPELLED}"
)
_TICKED_BOXES = r"^[0-9]{1,2}(?:, ?[0-9]{1,2})*$"
# Columns of these hold no numbers, though some cells look like one: ticked boxes, IP addresses.
_NUMBERED_TEXT = r"^[0-9]{1,2}(?:(?:[;|] ?| )[0-9]{1,2})*$|^[0-9]{1,3}(?:\.[0-9]{1,3}){3}$"
_FEW_WORDS = 10
_REMARKS = {
    "flags-dropped": "Flags after numbers were dropped, and the numbers kept: {}.",
    "units-converted": "Values in several units were converted: {}.",
    "mixed-currencies": "Amounts in several currencies were not converted: {}.",
}


class Numerals(NamedTuple):
    values: Values  # NaN where a cell is missing or a word.
    words: Mask | None = None  # Which cells are words, if any are.
    unit: str | None = None
    percent: bool = False


@dataclass(frozen=True)
class _Candidate:
    """A column that may be numeric, before its decimal mark is chosen."""

    text: pl.Series  # Stripped, and null where a value is missing.
    bare: Bare
    both: BothWays

    def words(self, values: Values) -> Mask:
        if self.both.is_plain and values is self.both.point:
            return np.zeros(len(values), np.bool_)
        return np.asarray(np.isnan(values) & self.text.is_not_null().to_numpy())


def looks_numeric(cell: str) -> bool:
    """A quick test of one stripped cell, for finding the way around a file."""
    return len(cell) < 400 and bool(_NUMERAL.fullmatch(cell.translate(_TO_ASCII)))


def read_numerals(
    columns: dict[str, pl.Series],
    spellings: dict[str, pl.Series],
    trained_units: dict[str, str | None],
    reading: Reading,
) -> tuple[dict[str, Numerals], Mark | None]:
    """The numbers in those columns that are numeric, and the decimal mark if all have the same.

    `spellings` holds each column's distinct cells. `trained_units` names the columns that were
    numeric in training. They are numeric now too, however many words they hold.
    """
    setting = durations.setting_of(columns)
    candidates = {
        name: found
        for name, cells in columns.items()
        if (name in trained_units or _may_hold_numbers(spellings[name], reading))
        and (found := _candidate(name, cells, trained_units, setting, reading))
        and (name in trained_units or _is_numeric(name, found, reading))
    }
    candidates = _without_ticked_boxes(candidates, trained_units, reading)
    shown = _shown_marks(candidates, reading)
    marks = {
        name: choose_mark(name, found.text, found.both, shown, reading)
        for name, found in candidates.items()
    }
    _note_remarks(candidates, reading)
    used = {*reading.shown_marks, *marks.values()} - {None}
    numerals = {name: _finish(found, marks[name]) for name, found in candidates.items()}
    return numerals, used.pop() if len(used) == 1 else None


def _candidate(
    name: str,
    cells: pl.Series,
    trained_units: dict[str, str | None],
    setting: durations.Setting,
    reading: Reading,
) -> _Candidate:
    """Every cell has a say, so a column is read the same wherever its odd cells stand."""
    if plain := BothWays.of_plain(cells):
        return _Candidate(cells, Bare(cells), plain)
    text = _in_ascii_digits(_present(cells, reading))
    unit = trained_units.get(name)
    if unit == durations.UNIT or (
        name not in trained_units and durations.holds_durations(name, text, setting)
    ):
        text = text.set(text.is_in(durations.DID_NOT_FINISH), None)
        values = np.fmax(durations.parse_durations(text), BothWays.of(text).point)
        return _Candidate(text, Bare(text, unit=durations.UNIT), BothWays.same(values))
    if plain := BothWays.of_plain(text):
        return _Candidate(text, Bare(text), plain)
    bare = strip_affixes(name, text, unit, reading)
    return _Candidate(text, bare, BothWays.of(bare.digits))


def _present(cells: pl.Series, reading: Reading) -> pl.Series:
    text = present_text(cells, reading.missing_numbers)
    return (
        text.set(text.str.contains(FLAGGED_GAP), None) if ":" in reading.missing_numbers else text
    )


def _in_ascii_digits(text: pl.Series) -> pl.Series:
    """Also true as 1 and false as 0."""
    if not text.str.contains(f"^(?:{_OTHER_NUMBER})$").any():
        return text
    text = text.str.replace_many(_ASCII)
    return text.str.replace("^(?i-u:true)$", "1").str.replace("^(?i-u:false)$", "0")


def _may_hold_numbers(written: pl.Series, reading: Reading) -> bool:
    """A column with nothing but markers is empty, unless they may be ticks, such as x."""
    if (
        any(map(looks_numeric, filter(None, written.head(3))))
        or written.str.contains(_MAY_BE_A_NUMBER).any()
    ):
        return True
    markers = {"", *reading.missing_numbers} - set(WITHHELD) | {":"}
    only_markers = markers.issuperset(map(str.strip, filter(None, written.head(3))))
    return only_markers and not present_text(written, list(markers)).count()


def _is_numeric(name: str, column: _Candidate, reading: Reading) -> bool:
    """Whether a column's words are strays among numbers, or it is text with some digits."""
    if column.both.is_plain:
        return True
    values = np.fmax(column.both.point, column.both.comma)
    is_word = column.words(values)
    words, is_number = int(is_word.sum()), ~np.isnan(values)
    if may_name_an_id(name):
        return not words and not np.any(column.bare.has_tail)
    if words and _holds_codes(column.text):
        return False
    if is_number.sum() >= 9 * words:
        return True
    numbers = values[is_number & ~np.asarray(column.bare.has_tail)]
    kinds = column.text.filter(is_word).n_unique()
    if kinds <= _FEW_WORDS:
        return len(numbers) >= words or len(np.unique(numbers)) > kinds
    if len(numbers) >= words:
        example = Cell(row=int(is_word.argmax()) + 1, value=column.text[int(is_word.argmax())])
        reading.note(
            "mixed-column",
            f"{example.quote(name)}. With {words:,} such cells of {kinds:,} kinds, the column was "
            "read as text, not as numbers.",
        )
    return False


def _holds_codes(text: pl.Series) -> bool:
    """Among codes such as 01001, one such as 2A004 is no mistake."""
    return text.str.contains(_NUMBERED_TEXT).all() or text.str.contains("^0[0-9]{3,}$").any()


def _shown_marks(candidates: dict[str, _Candidate], reading: Reading) -> set[Mark]:
    return reading.shown_marks.union(filter(None, (c.both.shown for c in candidates.values())))


def _without_ticked_boxes(
    candidates: dict[str, _Candidate], trained_units: dict[str, str | None], reading: Reading
) -> dict[str, _Candidate]:
    """Answers such as 1,3,4 list the boxes that were ticked. They stay text."""
    uses_points = "." in {reading.options.decimal, *_shown_marks(candidates, reading)}
    return {
        name: column
        for name, column in candidates.items()
        if name in trained_units or not _lists_boxes(column, uses_points)
    }


def _lists_boxes(column: _Candidate, uses_points: bool) -> bool:
    """1,2 alone may be a fraction. It takes a third box, a space, or decimal points elsewhere."""
    text = column.text
    if column.both.is_plain or not text.str.contains(_TICKED_BOXES).all():
        return False
    boxes = text.drop_nulls().unique().str.extract_all("[0-9]+").cast(pl.List(pl.Int8))
    in_order = (boxes.list.eval(pl.element().diff().min()).explode() > 0).all()
    return text.str.contains(",.*,|, ").any() or (uses_points and in_order)


def _finish(column: _Candidate, mark: Mark | None) -> Numerals:
    values = column.both.comma if mark == "," else column.both.point
    words = column.words(values)
    return Numerals(
        _scaled(values, column.bare.factors),
        words if words.any() else None,
        column.bare.unit,
        column.bare.percent,
    )


def _scaled(values: Values, factors: Values | None) -> Values:
    """1.1M is exactly 1100000, though 1.1 times 1e6 is not."""
    if factors is None:
        return values
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = values * factors
        whole = np.rint(scaled)
        return np.where(np.abs(scaled - whole) <= 4e-16 * np.abs(whole), whole, scaled)


def _note_remarks(candidates: dict[str, _Candidate], reading: Reading) -> None:
    remarks: dict[str, list[str]] = defaultdict(list)
    for column in candidates.values():
        for code, remark in column.bare.remarks:
            remarks[code].append(remark)
    for code, details in remarks.items():
        reading.note(code, _REMARKS[code].format(listed(details, most=4)))
