"""Lengths of time as numbers: 2:10:00 and 1h 30m in seconds, and 36:00 in its last field's unit."""

import re
from collections.abc import Collection
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftmeans.tables.names import names_a_time, words

Setting = Literal["dates", "race"] | None  # What a table's other columns are about.

UNIT = "duration"
DID_NOT_FINISH = ("DNF", "DNS", "DSQ", "DQ")

_AMOUNT = r"[0-9]+(?:[.,][0-9]+)?"
_CLOCK = (
    r"^\+?(?P<minus>-)?(?:(?P<d>[0-9]+)(?: days?,? |[-.]))??(?:(?P<h>[0-9]+):)?(?P<m>[0-9]+):"
    r"(?P<s>[0-5][0-9](?:[.,][0-9]+)?)$"
)
_PARTS = (
    rf"(?i)^(?P<minus>-)?P?(?:(?P<d>{_AMOUNT}) ?d(?:ays?)?,? ?)?T?"
    rf"(?:(?P<h>{_AMOUNT}) ?(?:h|hrs?|hours?|std),? ?)?"
    rf"(?:(?P<m>{_AMOUNT}) ?(?:m|mins?|minutes?),? ?)?"
    rf"(?:(?P<s>{_AMOUNT}) ?(?:s|secs?|seconds?))?$"
)
# What tells parts from a number with a unit: two of them, or the start of ISO 8601's spelling.
_SEVERAL_PARTS = r"(?i)^-?PT[0-9]|[0-9] ?[dhm][a-z]*,? ?T?[0-9]+ ?[hms]"
_TIME_OF_DAY = r"^(?:[01]?[0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:\.[0-9]+)?)?$"
_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_DURATION_NAME = re.compile(
    r"(?:^| )(dur\w*|\w*dauer|elapsed|length|lap|pace|split|finish|chip|net|total|spent|runtime|avg"
    r"|average|wait\w*|handle|talk|worked|hours|delay|длительность)( |$)|时长|用时|所要|タイム|成绩"
)
_CLOCK_NAME = re.compile(
    r"(?:^| )(start\w*|begin\w*|ende?|arriv\w*|depart\w*|open\w*|clos\w*|clock|at|in|out|of day"
    r"|hour|uhrzeit|heure|hora|ora|sunrise|sunset|wake\w*|bedtime|timestamp)( |$)|時刻|时刻"
)
_RACE_NAME = re.compile(
    r"\b(runner|athlete|swimmer|rider|racer|finisher|competitor|bib|race|marathon|laufer|coureur)"
)


def setting_of(names: Collection[str]) -> Setting:
    if _RACE_NAME.search(" ".join(map(words, names))):
        return "race"
    return "dates" if any(map(names_a_time, names)) else None


def _respelled(text: pl.Series) -> pl.Series:
    """2h30 and 2:30 h as 2h30m, and 2h10'30" as 2h10m30s."""
    text = text.str.replace(
        r"""^([0-9]+h)([0-5][0-9])['’]([0-5][0-9])(?:"|'')?$""", "${1}${2}m${3}s"
    )
    return text.str.replace(r"^([0-9]+)(?:h([0-5][0-9])|:([0-5][0-9]) ?h)$", "${1}h${2}${3}m")


def holds_durations(name: str, text: pl.Series, setting: Setting) -> bool:
    """Whether most cells are lengths of time. Like 2:10:00, they may look like times of day."""
    text, most = _respelled(text), text.count() / 2
    if text.str.contains(_CLOCK).sum() <= most:
        in_parts = text.str.contains(_PARTS)
        return in_parts.sum() > most and text.filter(in_parts).str.contains(_SEVERAL_PARTS).any()
    clocks = text.filter(text.str.contains(_CLOCK))
    if _DURATION_NAME.search(words(name)) or not clocks.str.contains(_TIME_OF_DAY).all():
        return True
    # Times of day spread over the day, and usually stand beside a date.
    all_short = clocks.str.contains("^0?[0-6]:").all()
    is_likely = setting == "race" or (all_short and setting != "dates")
    return is_likely and not _CLOCK_NAME.search(words(name))


def parse_durations(text: pl.Series) -> NDArray[np.float64]:
    """NaN where a cell is no duration. 4:30 is 270, be that minutes or seconds."""
    values = _parse(text, _CLOCK)
    return np.fmax(values, _parse(_respelled(text), _PARTS)) if np.isnan(values).any() else values


def _parse(text: pl.Series, pattern: str) -> NDArray[np.float64]:
    amounts = [
        pl.col(field).str.replace(",", ".").cast(pl.Float64) * seconds
        for field, seconds in _SECONDS.items()
    ]
    sign = pl.when(pl.col("minus").is_null()).then(1).otherwise(-1)
    found = pl.any_horizontal(pl.col(*_SECONDS).is_not_null())
    fields = text.str.extract_groups(pattern).struct.unnest()
    return (
        fields.select(pl.when(found).then(sign * pl.sum_horizontal(amounts))).to_series().to_numpy()
    )
