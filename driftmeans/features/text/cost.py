"""Rough seconds on one core for turning a table's text into vectors."""

from collections.abc import Sequence

from driftmeans.features.encoders.base import ColumnEncoder
from driftmeans.features.encoders.text import Text
from driftmeans.features.text.offered import WORDS
from driftmeans.tables.schema import Column, TableSummary

# Fitted to timings of `words` and of all-MiniLM-L6-v2.
_WORDS_START_SECONDS, _WORDS_CHARACTER_SECONDS = 0.05, 1e-7
_MODEL_START_SECONDS, _MODEL_CHARACTER_SECONDS = 1.0, 1.2e-5


def text_seconds(inputs: Sequence[ColumnEncoder], summary: TableSummary) -> float:
    text = next((column for column in inputs if isinstance(column, Text)), None)
    if text is None:
        return 0
    characters = sum(_characters(c) for c in summary.columns if c.name in text.sources)
    if text.text_model == WORDS:
        return _WORDS_START_SECONDS + characters * _WORDS_CHARACTER_SECONDS
    return _MODEL_START_SECONDS + characters * _MODEL_CHARACTER_SECONDS


def _characters(column: Column) -> float:
    """In its distinct cells. The summary cuts long ones short, much as a sentence model does."""
    cells = column.sample or [value for value, _ in column.common or ()]
    return (column.distinct or 0) * sum(map(len, cells)) / max(len(cells), 1)
