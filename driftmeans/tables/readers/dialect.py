"""Which delimiter a text file uses."""

import csv
import re
from itertools import filterfalse
from statistics import mode
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmeans.errors import InvalidOption
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.readers.numerals import looks_numeric

_SCORED_ROWS, _SCORED_CELLS = 8, 30
_NO_ROW = re.compile(r"\s*$|# |[-+]{3,}\s*$")  # Blank, a comment, or a line drawn across.
_SEVERAL_NUMBERS = re.compile(r"[-+\d.,eE]+([ \t;|]+[-+\d.,eE]+)+")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u9fff]{5}")
_SPELLED_OUT = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";"}


class Dialect(NamedTuple):
    name: str | None  # As the `delimiter` option spells it, or None for a single column.
    separator: str
    field: str | None = None  # For aligned columns: the pattern of one field.

    def split(self, lines: list[str]) -> tuple[list[list[str]], list[int]]:
        """The rows, and the number of the line that each ends in."""
        if self.field:
            lines = [self.separator.join(re.findall(self.field, line)) + "\n" for line in lines]
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        rows, ends = [], []
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
        return rows, ends


_ONE_COLUMN = Dialect(None, "\x1f")
_TAB = Dialect("tab", "\t")
_WORDS = Dialect("whitespace", "\t", r'"[^"\t]*"|[^ \t\r\n]+')
_PHRASES = Dialect("whitespace", "\t", r"[^ \t\r\n]+(?: [^ \t\r\n]+)*")  # One space joins words.
_USUAL = (_TAB, Dialect(";", ";"), Dialect("|", "|"), Dialect(",", ","), Dialect("\1", "\1"))


class _Fit(NamedTuple):
    """How well a dialect splits some lines. Greater is better, field by field."""

    flawless: bool  # Every line has the same number of fields, and some are numbers.
    numbers: int
    agreement: float  # From 0 to 1: how near the lines come to the commonest number of fields.


def find_dialect(head: list[str], asked: str | None, reading: Reading) -> Dialect:
    lines = list(filterfalse(_NO_ROW.match, head))
    if asked is not None:
        return _asked_for(asked, lines)
    if _is_one_column(lines, reading):
        return _ONE_COLUMN
    fits = _fits(_candidates(lines, reading), lines)
    # If a separator splits every line alike, spaces must too, whatever numbers they find in cells.
    least = float(any(fit.agreement == 1 for fit in fits.values()))
    if re.search(r"\S[ \t]+\S", "".join(lines[: 1 if least else None])):
        aligned = _fits([_PHRASES, _WORDS], lines)
        fits |= {dialect: fit for dialect, fit in aligned.items() if fit.agreement >= least}
    if _TAB in fits:
        _weigh_tabs(fits, lines)
    best = max(fits, key=fits.__getitem__, default=_ONE_COLUMN)
    return _ONE_COLUMN if _is_one_text_column(lines, best) else best


def _is_one_text_column(lines: list[str], best: Dialect) -> bool:
    """Whether a name stands above free text, whose commas and spaces then part no fields.

    A title above a table differs in that the lower rows all have the same number of fields."""
    if len(lines) < 3 or best is _ONE_COLUMN or re.search("[,;|\t\1]", lines[0]):
        return False
    cells = [row[0] for row in _ONE_COLUMN.split(lines)[0][1:] if row]
    if 2 * sum(map(is_sentence, cells)) <= len(cells):
        return False
    rows, _ = best.split(lines)
    widths = [len(row) for row in rows[len(rows) // 2 :]]
    is_regular = widths.count(mode(widths)) >= 0.8 * len(widths) and mode(widths) > 1
    return not is_regular or (bool(best.field) and lines[-1].startswith('"'))


def is_sentence(cell: str) -> bool:
    """Mostly letters, as three words or in a script that has no spaces."""
    cell = cell[:200]
    has_words = len(cell.split()) >= 3 or bool(_UNSPACED.search(cell))
    return has_words and 2 * sum(map(str.isalpha, cell)) > len(cell)


def _candidates(lines: list[str], reading: Reading) -> list[Dialect]:
    """The dialects to try. Of two that fit equally well, the earlier wins."""
    text, trained = "".join(lines), reading.trained.delimiter
    first = [_asked_for(trained, lines)] if trained else []
    return first + [dialect for dialect in _USUAL if dialect.separator in text]


def _fits(dialects: list[Dialect], lines: list[str]) -> dict[Dialect, _Fit]:
    return {dialect: fit for dialect in dialects if (fit := _fit(dialect, lines))}


def _asked_for(asked: str, lines: list[str]) -> Dialect:
    if asked in ("whitespace", "space", " "):
        return max((_WORDS, _PHRASES), key=lambda dialect: _fit(dialect, lines) or ())
    separator = _SPELLED_OUT.get(asked, asked)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise InvalidOption("`delimiter` must be one ASCII character, `tab` or `whitespace`.")
    return _TAB if separator == "\t" else Dialect(separator, separator)


def _is_one_column(lines: list[str], reading: Reading) -> bool:
    """Whether lines such as 1,5 are one number each, rather than two."""
    first, *rest = map(str.strip, lines or [""])
    if not all(looks_numeric(line) or line in reading.missing_numbers for line in rest):
        return False
    if looks_numeric(first):
        has_comma = reading.options.decimal == "," and "," in first
        return has_comma or len(reading.trained.names) == 1
    separators = "[,;|\t ]" if " " in "".join(rest) else "[,;|\t]"
    return bool(rest) and not re.search(separators, first)


def _fit(dialect: Dialect, lines: list[str]) -> _Fit | None:
    """None if the dialect does not make a table of the lines."""
    rows, _ = dialect.split(lines)
    widths = np.array(list(map(len, rows)))
    split = widths[widths > 1]
    if not _holds_a_table(widths):
        return None
    agreement = 1 - float(np.minimum(abs(widths - mode(split.tolist())), 2).mean()) / 2
    cells = [cell.strip() for row in _scored_rows(rows) for cell in row[:_SCORED_CELLS]]
    numbers = sum(map(looks_numeric, cells))
    cut_quotes = sum(cell.count('"') % 2 for cell in cells)  # The cut went through a quoted field.
    score = numbers - sum(map(_holds_several_numbers, cells)) - 2 * cut_quotes
    if dialect.field and not _may_be_aligned(cells, agreement, score + 2 * cut_quotes):
        return None
    return _Fit(agreement == 1 and numbers > 0, score, agreement)


def _holds_a_table(widths: NDArray[np.intp]) -> bool:
    """Whether most lines split, or the last does, or a block of them between titles and notes."""
    split = np.flatnonzero(widths > 1)
    if not len(split):
        return False
    is_block = len(split) > 3 and len(set(widths[split[0] : split[-1] + 1])) == 1
    return bool(2 * len(split) >= len(widths) or widths[-1] > 1 or is_block)


def _may_be_aligned(cells: list[str], agreement: float, numbers: int) -> bool:
    """Any text has spaces, so they part columns only on good evidence."""
    after_quoted_field = any(cell.startswith((',"', ';"', '|"')) for cell in cells)
    return agreement >= 0.6 and numbers > 0 and not (after_quoted_field or "|" in cells)


def _scored_rows(rows: list[list[str]]) -> list[list[str]]:
    """A few rows from the lower half, spread out so that titles or notes cannot fill them."""
    return rows[:: -max(1, len(rows) // _SCORED_ROWS // 2)][:_SCORED_ROWS]


def _holds_several_numbers(cell: str) -> bool:
    return bool(_SEVERAL_NUMBERS.fullmatch(cell)) and not looks_numeric(cell)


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
