"""Dates and times of day, in the spellings that people use, as days since 1970."""

import re
from datetime import date
from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftmeans.errors import InvalidData
from driftmeans.tables.schema import Cell, Column

# How each month starts in English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTHS = (
    "jan|jän|ene|gen",
    "feb|f[eé]v",
    "mar|mär|mrz|maa|mrt",
    "apr|avr|abr",
    "may|mai|mag|mei",
    "jun|juin|giu",
    "jul|juil|lug",
    "aug|ao[uû]|ago",
    "sep|set",
    "oct|okt|ott|out",
    "nov",
    "dec|dez|déc|dic",
)
_MONTH_NAME = rf"(?P<name>(?:{'|'.join(_MONTHS)})[a-zçéû]{{0,7}})\.?"
_YEAR, _ANY_YEAR = "(?P<year>[12][0-9]{3})", "(?P<year>[12][0-9]{3}|[0-9]{2})"
_MONTH, _DAY = "(?P<month>0?[1-9]|1[0-2])", "(?P<day>[0-3]?[0-9])"
_NTH_DAY, _GAP = rf"{_DAY}(?:st|nd|rd|th|er|\.)?", "(?: de |, |[-/ ])"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_EITHER_ORDER = f"(?P<first>[0-3]?[0-9])[-/.] ?(?P<second>[0-3]?[0-9])[-/.] ?{_ANY_YEAR}"
_SPELLINGS = (
    rf"(?P<year>[0-9]{{4}})[-/.] ?{_MONTH}[-/.] ?{_DAY}\.?",
    _EITHER_ORDER,
    f"{_YEAR}[-/m]{_MONTH}",
    f"{_MONTH}/{_YEAR}",
    f"{_YEAR}[年년] ?{_MONTH}[月월](?: ?{_DAY}[日일])?",
    f"{_YEAR}[- ]?q(?P<quarter>[1-4])",
    f"q(?P<quarter>[1-4])[-/ ]{_YEAR}",
    f"{_WEEKDAY}{_NTH_DAY}{_GAP}?{_MONTH_NAME}{_GAP}?{_ANY_YEAR}",
    f"{_WEEKDAY}{_MONTH_NAME}{_GAP}{_NTH_DAY}{_GAP}{_ANY_YEAR}",
    f"{_MONTH_NAME}{_GAP}{_ANY_YEAR}",
)
_COMPACT = f"{_YEAR}(?P<month>[01][0-9])(?P<day>[0-3][0-9])"  # Read, but no sign of a date.
_TIME = (
    r"(?P<hour>[0-2]?[0-9]):(?P<minute>[0-5][0-9])(?::(?P<second>[0-6][0-9](?:[.,][0-9]+)?))?"
    r"(?:\s?(?P<half>[ap])\.?m\.?)? ?(?:z|utc|gmt)?"
    r"(?:(?P<sign>[-+])(?P<zone_hour>[0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?"
)
_BEFORE_TIME = "(?:t|,? +|:| at )"
_DAY_AND_TIME = f"(?s)^(?P<date>.*?)(?:(?:^|{_BEFORE_TIME}){_TIME})?$"
_DOTTED_TIME = r"^([0-2]?[0-9])\.([0-5][0-9])\.([0-5][0-9])$"
_OVER_TWELVE = "(?:1[3-9]|2[0-9]|3[01])"
_EPOCH = date(1970, 1, 1).toordinal()


def _without_names(pattern: str) -> str:
    return re.sub(r"\?P<\w+>", "?:", pattern)


# Matches a whole cell that is a date, a time of day or both.
DATE_PATTERN = _without_names(
    f"(?i)^(?:(?:{'|'.join(_SPELLINGS)})(?:{_BEFORE_TIME}{_TIME}(?: [a-z]{{3,4}})?)?|{_TIME})$"
)


def holds_dates(text: pl.Series, values: pl.Series) -> bool:
    """Whether most of the stripped cells in `text` are dates or times. `values` has each once."""
    is_date = values.str.contains(DATE_PATTERN)
    if is_date.all() or not is_date.any():
        return is_date.any()
    return 2 * int(text.str.contains(DATE_PATTERN).sum()) > text.count()


def shown_day_first(text: pl.Series) -> bool | None:
    """Whether the day comes before the month, if the cells show it.

    A number over 12 shows it. So do dots, as in 01.02.2024, which nobody writes month first.
    """
    for pattern, day_first in (
        (f"^{_OVER_TWELVE}[-/.] ?[0-9]{{1,2}}[-/.]", True),
        (f"^[0-9]{{1,2}}[-/.] ?{_OVER_TWELVE}[-/.]", False),
        (r"^[0-9]{1,2}\. ?[0-9]{1,2}\.", True),
    ):
        if text.str.contains(pattern).any():
            return day_first
    return None


def first_ambiguous(text: pl.Series) -> Cell | None:
    """The first cell that is another date with the day first than with the month first."""
    same = "|".join(f"0?{number}[-/.] ?0?{number}" for number in range(1, 13))
    either = text.str.contains(_without_names(f"^{_EITHER_ORDER}"))
    if not either.any():
        return None
    rows = (either & ~text.str.contains(f"^(?:{same})[-/.]")).arg_true()
    return Cell(row=rows[0] + 1, value=text[rows[0]][:100]) if len(rows) else None


def check_dates(column: Column) -> None:
    """Refuse to cluster on a column of dates whose order of day and month is unknown."""
    if column.ambiguous:
        raise _ambiguous(column.name, column.ambiguous)


def days_since_1970(name: str, cells: pl.Series, day_first: bool | None) -> NDArray[np.float64]:
    """NaN for a null cell. A time with no date is a fraction of one day.

    Any other cell that is no date is an error, and so is a date that `day_first` leaves open.
    """
    if cells.dtype in (pl.Date, pl.Datetime):
        return np.asarray(cells.dt.epoch("us").cast(pl.Float64).to_numpy() / 1e6 / 86_400)
    text = cells.cast(pl.String)
    if _holds_dotted_times(text):
        text = text.str.replace_all(".", ":", literal=True)
    day_first = shown_day_first(text) if day_first is None else day_first
    if day_first is None and (cell := first_ambiguous(text)):
        raise _ambiguous(name, cell)
    parts = text.str.to_lowercase().str.extract_groups(_DAY_AND_TIME).struct.unnest()
    # However many rows there are, they fall on few days. Each is parsed once.
    spellings = parts["date"].drop_nulls().unique(maintain_order=True)
    numbers = []
    for spelling in spellings:
        if (number := _day_number(spelling, bool(day_first))) is None:
            row = (parts["date"] == spelling).arg_true()[0]
            raise _not_a_date(name, Cell(row=row + 1, value=text[row]), spelling, day_first)
        numbers.append(number)
    days = parts["date"].replace_strict(spellings, numbers, default=None, return_dtype=pl.Float64)
    return np.asarray((days.to_numpy() * 86_400 + _seconds(parts)) / 86_400)


def _holds_dotted_times(text: pl.Series) -> bool:
    """Whether cells such as 18.00.00 are times. No month has the number 00 or 30."""
    return text.str.contains(_DOTTED_TIME).all() and text.str.contains(r"\.(00|[3-5].)\.").any()


@lru_cache(maxsize=4096)
def _day_number(spelling: str, day_first: bool) -> int | None:
    matches = (re.fullmatch(pattern, spelling) for pattern in (*_SPELLINGS, _COMPACT))
    if not (match := next(filter(None, matches), None)):
        return None if spelling else 0
    parts = match.groupdict()
    if "first" in parts:
        pair = parts["first"], parts["second"]
        parts["day"], parts["month"] = pair if day_first else pair[::-1]
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900  # As POSIX reads two digits.
    try:
        return date(year, _month(parts), int(parts.get("day") or 1)).toordinal() - _EPOCH
    except ValueError:
        return None


def _month(parts: dict[str, str]) -> int:
    if "name" in parts:
        return next(n for n, start in enumerate(_MONTHS, 1) if re.match(start, parts["name"]))
    return 3 * int(parts["quarter"]) - 2 if "quarter" in parts else int(parts["month"])


def _seconds(parts: pl.DataFrame) -> NDArray[np.float64]:
    """The time of day in UTC. A time with no zone counts as UTC."""

    def number(name: str) -> NDArray[np.float64]:
        return parts[name].str.replace(",", ".").cast(pl.Float64).fill_null(0).to_numpy()

    if not parts["hour"].count():
        return np.zeros(len(parts))
    half, hour = parts["half"].fill_null(""), number("hour")
    hour = np.where((half == "").to_numpy(), hour, hour % 12 + 12 * (half == "p").to_numpy())
    sign = np.where(parts["sign"].eq_missing("-").to_numpy(), -1, 1)
    zone = sign * (60 * number("zone_hour") + number("zone_minute"))
    return np.asarray(60 * (60 * hour + number("minute") - zone) + number("second"))


def _ambiguous(name: str, cell: Cell) -> InvalidData:
    return InvalidData(
        f"{cell.quote(name)}, which is ambiguous: no date in the file shows whether the day or the "
        "month comes first. Upload it with day_first=true or day_first=false."
    )


def _not_a_date(name: str, cell: Cell, spelling: str, day_first: bool | None) -> InvalidData:
    if _day_number(spelling, not day_first) is not None:
        first, other = ("day", "false") if day_first else ("month", "true")
        return InvalidData(
            f"{cell.quote(name)}, which is no date with the {first} first, as this column is read. "
            f"Correct it, or send day_first={other}."
        )
    return InvalidData(
        f"{cell.quote(name)}, which is not a date. Write it like 2024-12-31, or add it to "
        "`na_values` if it stands for a missing value."
    )
