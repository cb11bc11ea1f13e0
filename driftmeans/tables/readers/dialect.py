"""Which delimiter a text file uses."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from driftmeans.errors import InvalidOption
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.readers.numerals import looks_numeric

_SCORED_ROWS, _SCORED_CELLS = 8, 30
_SEVERAL_NUMBERS = re.compile(r"[-+\d.,eE]+([ \t;|]+[-+\d.,eE]+)+")
_SPELLED_OUT = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";"}


class Dialect(NamedTuple):
    name: str | None  # As the `delimiter` option spells it, or None for a single column.
    separator: str
    field: str | None = None  # For aligned columns: the pattern of one field.

    def split(self, lines: list[str]) -> Iterator[tuple[list[str], int]]:
        """Each row, and the number of the line that it ends on."""
        if self.field:
            lines = [self.separator.join(re.findall(self.field, line)) + "\n" for line in lines]
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        return ((row, reader.line_num) for row in reader)


_ONE_COLUMN = Dialect(None, "\x1f")
_TAB = Dialect("tab", "\t")
_WORDS = Dialect("whitespace", "\t", r'"[^"\t]*"|[^ \t\r\n]+')
_PHRASES = Dialect("whitespace", "\t", r"[^ \t\r\n]+(?: [^ \t\r\n]+)*")  # One space joins words.
_USUAL = (_TAB, Dialect(";", ";"), Dialect("|", "|"), Dialect(",", ","))


class _Fit(NamedTuple):
    """How well a dialect splits some lines. Greater is better, field by field."""

    flawless: bool  # Every line has the same number of fields, and some are numbers.
    numbers: int
    agreement: float  # From 0 to 1: how near the lines come to the commonest number of fields.


def find_dialect(head: list[str], asked: str | None, reading: Reading) -> Dialect:
    lines = [line for line in head if line.strip() and not line.startswith("# ")]
    if asked is not None:
        return _asked_for(asked, lines)
    if _is_one_column(lines, reading):
        return _ONE_COLUMN
    text = "".join(lines)
    candidates = [dialect for dialect in _USUAL if dialect.separator in text]
    if " " in text or "\t" in text:
        candidates += [_PHRASES, _WORDS]
    if reading.training_layout and reading.training_layout.delimiter:
        candidates.insert(
            0, _asked_for(reading.training_layout.delimiter, lines)
        )  # The first wins a tie.
    fits = {dialect: fit for dialect in candidates if (fit := _fit(dialect, lines))}
    if _TAB in fits:
        _weigh_tabs(fits, lines)
    return max(fits, key=fits.__getitem__, default=_ONE_COLUMN)


def _asked_for(asked: str, lines: list[str]) -> Dialect:
    if asked in ("whitespace", "space", " "):
        return max((_WORDS, _PHRASES), key=lambda dialect: _fit(dialect, lines) or ())
    separator = _SPELLED_OUT.get(asked, asked)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise InvalidOption("`delimiter` must be one ASCII character, `tab` or `whitespace`.")
    return _TAB if separator == "\t" else Dialect(separator, separator)


def _is_one_column(lines: list[str], reading: Reading) -> bool:
    """Whether lines such as 1,5 are one number each, rather than two."""
    if not lines:
        return True
    first, *rest = (line.strip() for line in lines)
    if not all(looks_numeric(line) or line in reading.missing_numbers for line in rest):
        return False
    if looks_numeric(first):
        training_layout = reading.training_layout
        return (reading.options.decimal == "," and "," in first) or bool(
            training_layout and len(training_layout.names) == 1
        )
    return (
        bool(rest)
        and not re.search("[,;|\t]", first)
        and (" " not in "".join(rest) or " " not in first)
    )


def _fit(dialect: Dialect, lines: list[str]) -> _Fit | None:
    rows = [row for row, _ in dialect.split(lines)]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return None
    [(usual, _)] = widths.most_common(1)
    agreement = 1 - sum(min(abs(len(row) - usual), 2) for row in rows) / len(rows) / 2
    if 2 * widths.total() < len(rows) and len(rows[-1]) < 2:
        return None
    cells = [cell.strip() for row in rows[-_SCORED_ROWS:] for cell in row[:_SCORED_CELLS]]
    numbers = sum(1 if looks_numeric(c) else -bool(_SEVERAL_NUMBERS.fullmatch(c)) for c in cells)
    if dialect.field and (agreement < 0.6 or numbers < 1):
        return None
    return _Fit(agreement == 1 and any(map(looks_numeric, cells)), numbers, agreement)


def _weigh_tabs(fits: dict[Dialect, _Fit], lines: list[str]) -> None:
    """Two tabs in a row are either an empty cell or padding, and a space may be inside a cell."""
    if fits[_TAB].flawless or not (_WORDS in fits and fits[_WORDS].flawless):
        fits.pop(_WORDS, None)
    if _PHRASES not in fits:
        return
    if fits[_PHRASES].flawless and all("\t\t" in line.strip() for line in lines):
        del fits[_TAB]
    elif fits[_PHRASES].agreement <= fits[_TAB].agreement:
        del fits[_PHRASES]
