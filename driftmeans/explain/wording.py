"""Numbers, dates and names as people write them."""

import math
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from decimal import Decimal

_EPOCH = datetime(1970, 1, 1)
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_MOST_DIGITS = 17  # enough to tell any two float64 numbers apart


def number(value: float, *, digits: int = 3, year: bool = False) -> str:
    """At least `digits` significant digits, and every digit before the point."""
    if value and not 1e-6 <= abs(value) < 1e16:
        mantissa, _, exponent = f"{value:.{digits - 1}e}".partition("e")
        power = str(int(exponent)).translate(_SUPERSCRIPTS)
        return f"{number(float(mantissa), digits=digits)} × 10{power}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0
    text = f"{value + 0.0:{'' if year else ','}.{decimals}f}"
    return (text.rstrip("0").removesuffix(".") if decimals else text).replace("-", "−")


def exact_number(value: float, *, year: bool = False) -> str:
    return number(value, digits=len(Decimal(repr(value)).normalize().as_tuple().digits), year=year)


def digits_to_tell_apart(values: Iterable[float]) -> int:
    """The significant digits that show a fiftieth of the values' range, and at least three."""
    known = list(values)
    if not known or (span := max(known) - min(known)) == 0:
        return 3
    size = max(map(abs, known))
    needed = math.floor(math.log10(size)) - math.floor(math.log10(span) - math.log10(50)) + 1
    return min(max(3, needed), _MOST_DIGITS - 2)


def holds_years(column: str, low: float, high: float) -> bool:
    """Years are written without a thousands separator."""
    return low >= 1000 and high < 2200 and ("year" in column.lower() or low >= 1880)


def iso_date(days: float) -> str:
    """Days since 1970 as a date, with the time of day unless that is midnight."""
    return _moment(days).isoformat().removesuffix("T00:00:00")


def iso_time(days: float) -> str:
    return _moment(days).time().isoformat()


def _moment(days: float) -> datetime:
    """To the millisecond, and within the years 1 to 9999."""
    return _EPOCH + timedelta(milliseconds=round(min(max(days, -719_162), 2_932_896) * 86_400_000))


def listed(words: Sequence[str], conjunction: str = "and") -> str:
    """Such as `a, b and c`."""
    return (
        f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else "".join(words)
    )


def shorten(text: str, length: int) -> str:
    """One line. The cut is made in the middle, since long names often differ only at the end."""
    text = " ".join(text.split())
    if len(text) <= length:
        return text
    tail = (length - 1) // 2
    return f"{text[: length - 1 - tail].rstrip()}…{text[-tail:].lstrip()}"


def shorten_all(texts: Iterable[str], length: int) -> dict[str, str]:
    """Short forms, by text. Those that would come out alike are numbered."""
    alike: dict[str, list[str]] = {}
    for text in dict.fromkeys(texts):
        alike.setdefault(shorten(text, length), []).append(text)
    return {
        text: short if len(group) == 1 else f"{short} ({place})"
        for short, group in alike.items()
        for place, text in enumerate(group, 1)
    }
