"""Rough seconds on one core for turning a table's text into vectors."""

from collections.abc import Sequence

from driftmeans.features.encoders.base import ColumnEncoder
from driftmeans.features.encoders.text import Text
from driftmeans.features.text.offered import WORDS
from driftmeans.tables.schema import TableSummary

# Fitted to timings of `words` and of all-MiniLM-L6-v2.
_WORDS_START_SECONDS, _WORDS_CHARACTER_SECONDS = 0.05, 1e-7
_MODEL_START_SECONDS, _MODEL_CHARACTER_SECONDS = 1.0, 1.2e-5


def text_seconds(inputs: Sequence[ColumnEncoder], summary: TableSummary) -> float:
    text = next((column for column in inputs if isinstance(column, Text)), None)
    if text is None:
        return 0
    characters = sum(
        (column.distinct or 0) * sum(len(value) for value, _ in column.common) / len(column.common)
        for column in summary.columns
        if column.name in text.sources and column.common
    )
    if text.text_model == WORDS:
        return _WORDS_START_SECONDS + characters * _WORDS_CHARACTER_SECONDS
    return _MODEL_START_SECONDS + characters * _MODEL_CHARACTER_SECONDS
