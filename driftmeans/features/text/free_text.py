"""Which columns hold free text, and whether that is a table's main content."""

import re
from collections.abc import Sequence

import polars as pl

from driftmeans.features.encoders import MultiSelect, Ordered
from driftmeans.features.text.markup import plain_text
from driftmeans.features.text.terms import UNSPACED
from driftmeans.tables.schema import Column

# So few recurring texts are the set answers to a question. From `_MIN_DISTINCT` on they still
# count as free text if they are sentences, in a column whose name says so.
_MOST_SET_ANSWERS, _MIN_DISTINCT, _SENTENCE_WORDS = 20, 9, 5
_MIN_WORDS = 3
# Names, addresses and titles are short, and most of their words have a capital.
_LONGEST_NAME = 7
_MIN_LOWER_CASE = 0.4
_MIN_LETTERS = 0.6  # as a share of all characters but spaces

# The words a row that text needs to outweigh another column.
_WORDS_A_MEASUREMENT, _WORDS_A_CATEGORY = 4, 1
_MOST_LEVELS = 11  # Numbers with no more values, such as a score from 0 to 10, count as a category.

_CONTENT = re.compile(
    r"text|body|message|content|review|ticket|feedback|complaint|question|answer|response"
    r"|subject|title|headline|summary|abstract|article|description|tweet|post\b|verbatim",
    re.IGNORECASE,
)
_ASIDE = re.compile(
    r"remark|(?<![a-z])notes?(?![a-z])|memo\b|annotation|bemerk|observa", re.IGNORECASE
)
_LABELS = re.compile(r"(?<![a-z])(?:name|address|street|author)|name$", re.IGNORECASE)


def words_in_a_text(column: Column) -> float:
    """The mean over some of the column's cells, or 0 if they are not free text."""
    if column.kind != "text" or not column.common or _LABELS.search(column.name):
        return 0
    cells = [(cell, 1) for cell in column.sample] if column.sample else column.common
    if all(cell.isascii() and len(cell.split()) < 2 for cell, _ in cells):
        return 0  # Most columns end here, at almost no cost.
    texts = plain_text(pl.Series([cell for cell, _ in cells]))
    rows = pl.Series([count for _, count in cells])

    def count(pattern: str) -> float:
        return float((texts.str.count_matches(pattern) * rows).sum()) / float(rows.sum())

    # Where there are no spaces, two characters are about a word.
    unspaced = count(f"[{UNSPACED}]") / 2
    spaced = rf"(?:^|\s)[^\s\p{{L}}\d]*[\p{{L}}--{UNSPACED}]"
    words, capitalised = unspaced + count(spaced), count(r"(?:^|\s)\p{Lu}")
    is_named = bool(_CONTENT.search(column.name))
    is_prose = is_named or words > _LONGEST_NAME or capitalised <= (1 - _MIN_LOWER_CASE) * words
    is_letters = count(r"[\p{L}\p{M}]") >= _MIN_LETTERS * count(r"\S")
    is_long = words >= (_MIN_WORDS - 1 if is_named else _MIN_WORDS)
    return words if is_prose and is_letters and is_long else 0


def main_text(candidates: Sequence[Column], others: Sequence[Column], rows: int) -> list[str]:
    """The columns of free text, if they say more than the `others` that could steer.

    `candidates` may be among `others`, as a category.
    """
    words = {c.name: words_in_a_text(c) for c in candidates if not _has_set_values(c, rows)}
    texts = [column for column in candidates if words.get(column.name)]
    others = [column for column in others if not words.get(column.name)]
    said = sum(words[c.name] * (1 - c.missing / rows) * _prominence(c.name) for c in texts)
    measurements = sum(c.kind == "number" and _is_continuous(c, rows) for c in others)
    # Each further measurement makes it likelier that the table is about them.
    needed = _WORDS_A_MEASUREMENT * measurements**1.5
    needed += _WORDS_A_CATEGORY * (len(others) - measurements)
    is_filled = any(1 - c.missing / rows >= _least_filled(c.name, measurements) for c in texts)
    return [column.name for column in texts] if not others or (is_filled and said >= needed) else []


def _least_filled(name: str, measurements: int) -> float:
    """In a survey, most people may skip the open question, and it is still what they said."""
    is_asked_for = _CONTENT.search(name) or name.rstrip().endswith("?")
    return 0.25 if is_asked_for and not measurements else 0.5


def _has_set_values(column: Column, rows: int) -> bool:
    """Whether people chose the cells rather than wrote them. Written ones can recur too."""
    distinct, present = column.distinct or rows, rows - column.missing
    if distinct == 1 < present:
        return True
    if distinct <= _MOST_SET_ANSWERS and 2 * distinct <= present:
        may_be_written = distinct >= _MIN_DISTINCT and _CONTENT.search(column.name)
        if not may_be_written or words_in_a_text(column) < _SENTENCE_WORDS:
            return True
    return bool(Ordered.recognise(column, rows) or MultiSelect.recognise(column, rows))


def _is_continuous(column: Column, rows: int) -> bool:
    return not column.whole or (column.distinct or rows) > min(_MOST_LEVELS, rows // 2)


def _prominence(name: str) -> float:
    return 0.25 if _ASIDE.search(name) else 2 if _CONTENT.search(name) else 1
