"""What a column of text needs besides its cells: the order of its dates, the meaning of NA."""

import re

import polars as pl

from driftmeans.tables import dates
from driftmeans.tables.names import words
from driftmeans.tables.readers.context import Reading

_DAY_AND_MONTH = r"^\s*[0-9]{1,2}[-/.] ?[0-9]{1,2}[-/.] ?[0-9]{2}"
# Python goes through so many cells in less time than polars needs to start a query.
_FEW_CELLS = 100
_REGIONS = ("EU", "EUR", "EUW", "EMEA", "APAC", "APJ", "LATAM", "LAC", "MEA", "MENA", "ANZ", "OC")
_PLACE_NAME = re.compile(r"region|countr|continent|market|territor|geo|\biso|\bland\b|pais|pays")


def day_first(
    columns: dict[str, pl.Series], trained: dict[str, bool], reading: Reading
) -> dict[str, bool]:
    """For each column of dates such as 01/02/2024 whose order is known, whether it is day first.

    The option comes first, then the training data, the column's own dates, and the other columns.
    """
    dated = [name for name, cells in columns.items() if _has_day_and_month(cells)]
    if reading.options.day_first is not None:
        return dict.fromkeys(dated, reading.options.day_first)
    shown = {name: dates.shown_day_first(columns[name].str.strip_chars()) for name in dated}
    known = {name: order for name, order in (shown | trained).items() if order is not None}
    orders = set(known.values())
    return (dict.fromkeys(dated, orders.pop()) if len(orders) == 1 else {}) | known


def _has_day_and_month(cells: pl.Series) -> bool:
    if len(cells) <= _FEW_CELLS:
        return any(re.match(_DAY_AND_MONTH, cell or "") for cell in cells.to_list())
    return cells.str.contains(_DAY_AND_MONTH).any()


def na_is_value(columns: dict[str, pl.Series], reading: Reading) -> list[str]:
    if reading.training_layout:
        return reading.training_layout.na_is_value
    return [name for name, cells in columns.items() if _na_is_a_place(name, cells)]


def _na_is_a_place(name: str, cells: pl.Series) -> bool:
    """Whether NA is North America or Namibia: it stands among other codes of places."""
    is_na = cells == "NA"
    if not is_na.any() or is_na.all():
        return False
    if cells.is_in(("Europe", "Asia")).any():
        return not cells.str.contains(r"(?i)^(n(orth|\.)? ?)?americas?$").any()
    of_places = bool(_PLACE_NAME.search(words(name))) or cells.is_in(_REGIONS).any()
    return of_places and cells.str.contains(r"^[A-Z]{2,6}\s*$").all()
