"""How the pages write shares, counts and users' text."""

import re

from markupsafe import Markup

from driftmeans.explain.wording import number, shorten

_JOINED_WORDS = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])|(?<=_)")


def figure(value: float | None, *, digits: int = 3) -> str:
    return "–" if value is None else number(value, digits=digits)


def percent(share: float) -> str:
    """Whole percents, but never 0% for some or 100% for nearly all."""
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.995 <= share < 1 - 1e-9:
        return ">99%"
    return f"{share:.1%}" if 0 < share < 0.0095 else f"{share:,.0%}"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'s' * (amount != 1)}"


def text(value: object, length: int = 60) -> Markup:
    """A user's text, escaped, and isolated so that its direction cannot reorder ours."""
    return Markup("<bdi>{}</bdi>").format(shorten(str(value), length))


def narrow_text(value: str, length: int) -> Markup:
    """The same for a narrow column, where a line may break between the words of `NetRevenue`."""
    words = _JOINED_WORDS.split(shorten(value, length))
    return Markup("<bdi>{}</bdi>").format(Markup("<wbr>").join(words))
