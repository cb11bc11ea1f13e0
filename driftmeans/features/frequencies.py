"""How often an answer such as `2-3 times a week` says that something happens."""

import re

_PERIODS = {"day": 365, "week": 52, "fortnight": 26, "month": 12, "quarter": 4, "year": 1}
_COUNTS = {"once": 1, "twice": 2, "two": 2, "other": 2, "three": 3, "six": 6}
_COUNTS |= {"few": 3, "a few": 3, "several": 4}
_WORDS = {
    "never": 0,
    **dict.fromkeys(("rarely", "less often"), 0.1),
    **dict.fromkeys(("yearly", "annually"), 1),
    **{"quarterly": 4, "monthly": 12, "fortnightly": 26, "weekly": 52, "daily": 365},
}
# These move a rate just enough to rank it beside the plain one.
_NEAR = {"less than": 0.99, "almost": 0.99, "nearly": 0.99, "more than": 1.01, "about": 1}
_COUNT, _PERIOD = rf"\d{{1,3}}|{'|'.join(_COUNTS)}", "|".join(_PERIODS)
_RATE = re.compile(
    rf"(?:(?P<near>{'|'.join(_NEAR)}) )?(?:(?P<word>{'|'.join(_WORDS)})"
    rf"|(?P<times>{_COUNT})(?: ?(?:-|–|to|or) ?(?P<to>{_COUNT}|more)|\+)?(?: times?| days?)?"
    rf" (?:a|per) (?P<period>{_PERIOD})"
    rf"|(?:once )?every (?:(?P<gap>{_COUNT}) )?(?P<unit>{_PERIOD})s?)"
)


def times_a_year(answer: str) -> float | None:
    """`answer` is in lower case. A range counts as its middle."""
    if not (match := _RATE.fullmatch(answer)):
        return None
    if match["word"]:
        rate = _WORDS[match["word"]]
    elif match["unit"]:
        rate = _PERIODS[match["unit"]] / max(1, _count(match["gap"] or "1"))
    else:
        most = match["times"] if match["to"] in (None, "more") else match["to"]
        rate = _PERIODS[match["period"]] * (_count(match["times"]) + _count(most)) / 2
    return rate * _NEAR.get(match["near"], 1)


def _count(written: str) -> int:
    return int(written) if written.isdecimal() else _COUNTS[written]
