"""Which columns identify rows or things, and so measure nothing."""

from driftmeans.tables import names
from driftmeans.tables.schema import Column, TableSummary

_ENOUGH_TO_COUNT = 20  # Fewer rows may count up by chance, or be a small experiment's steps.


def why_identifier(column: Column, summary: TableSummary) -> str | None:
    """The reason to take a column for an identifier, or None.

    Values alone are never enough: a measurement can be unique and sorted too.
    """
    if _is_saved_index(column, summary):
        return "it is a saved row index"
    if _has_fractions(column):
        return None
    if names.names_an_id(column.name):
        return "its name marks it as an identifier"
    unique = _is_unique(column, summary)
    like_keys = column is summary.columns[0] or column.counter or column.kind == "text"
    if unique and like_keys and names.may_name_an_id(column.name):
        return "its name and its values mark it as an identifier"
    if column.padded and (unique or column.maximum >= 1000):
        return "its leading zeros mark it as a code"
    return "it only numbers the rows" if _numbers_the_rows(column, summary) else None


def counts_rows(column: Column) -> bool:
    return column.counter and column.minimum in (0, 1)


def _has_fractions(column: Column) -> bool:
    return column.kind == "number" and not column.whole


def _is_unique(column: Column, summary: TableSummary) -> bool:
    return column.distinct == summary.rows - column.missing


def _is_saved_index(column: Column, summary: TableSummary) -> bool:
    if column.name in summary.layout.index:
        return True
    leads = column is summary.columns[0] and (column.whole or _is_unique(column, summary))
    unnamed = (column.counter or leads) and column.name in summary.layout.unnamed
    return not _has_fractions(column) and (unnamed or names.names_a_saved_index(column.name))


def _numbers_the_rows(column: Column, summary: TableSummary) -> bool:
    """Whether a column counts 1, 2, 3, … under a name that says no more than that.

    In a longer table it may start anywhere, and the rows may have been sorted since.
    """
    is_long = summary.rows >= _ENOUGH_TO_COUNT
    if names.names_a_counter(column.name):
        each_once = column.distinct == summary.rows == column.maximum - column.minimum + 1
        return each_once if is_long else counts_rows(column) and summary.rows >= 4
    # R calls a saved index X when it reads the file again.
    is_unnamed = column is summary.columns[0] and column.name in ("x1", "X", "V1")
    return is_long and is_unnamed and counts_rows(column) and "Y" not in summary.layout.names
