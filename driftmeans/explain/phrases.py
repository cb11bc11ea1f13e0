"""What one column says about one cluster, in a few words."""

from typing import NamedTuple

from driftmeans.explain.profiles import Profiles
from driftmeans.explain.shares import typical_values
from driftmeans.explain.variables import Variable
from driftmeans.explain.wording import listed, number, shorten

# In standard deviations from the other rows: worth a "slightly", and worth saying outright.
SLIGHT, CLEAR = 0.25, 0.5
# A cluster is in the middle of a column if its ranks spread less than this share of all rows'.
NARROW = 0.6
_YES, _NO = ("yes", "y", "true", "t", "1"), ("no", "n", "false", "f", "0")
_VALUE_LENGTH = 28
# The words for low, middling and high values.
_LEVELS = {
    "number": ("low", "medium", "high"),
    "date": ("early", "mid-period", "recent"),
    "latitude": ("south", "central", "north"),
    "longitude": ("west", "central", "east"),
}


class Phrase(NamedTuple):
    """Two wordings, in each of which `{}` stands for the column's name."""

    column: int
    strength: float
    short: str  # for a name
    full: str  # for a description


def phrase(profiles: Profiles, cluster: int, j: int, strength: float) -> Phrase | None:
    variable = profiles.variables[j]
    if variable.kind == "ordered":
        return _ordered_phrase(profiles, cluster, j, abs(strength))
    if j in profiles.shares:
        return _category_phrase(profiles, cluster, j, strength)
    ranks, place = profiles.ranks, profiles.places[j]
    low, middling, high = _LEVELS[variable.kind]
    level, strength = (high if strength > 0 else low), abs(strength)
    spread = ranks.spread[cluster, place]
    if spread < NARROW and abs(ranks.contrast[cluster, place]) < CLEAR:
        others_below = ranks.q1[-1, place] < ranks.median[cluster, place]
        if others_below and ranks.median[cluster, place] < ranks.q3[-1, place]:
            level, strength = middling, CLEAR + (NARROW - spread) / 2
    if strength < SLIGHT:
        return None
    degree = "" if strength >= CLEAR else "slightly "
    if variable.kind in ("latitude", "longitude"):
        return Phrase(j, strength, level, degree + level)
    if variable.minimum == 0 and level == low and ranks.q3[cluster, place] == 0:
        mostly = "" if ranks.high[cluster, place] == 0 else "mostly "
        return Phrase(j, strength, "no {}", mostly + "no {}")
    if variable.is_flag:
        share = ranks.mean[cluster, place]
        words = "less often {}" if level == low else "{}" if share > 0.5 else "more often {}"
        return Phrase(j, strength * min(1, 2 * share if level == high else 0.5), words, words)
    if variable.holds_years or variable.holds_times:
        level = {low: "early", high: "late"}.get(level, level)
    return Phrase(j, strength, f"{level} {{}}", f"{degree}{level} {{}}")


def typical_value(profiles: Profiles, cluster: int, j: int, digits: int) -> Phrase | None:
    """The cluster's median or commonest value, to tell it from others that are described alike."""
    variable = profiles.variables[j]
    if j in profiles.shares:
        common = profiles.shares[j].common[cluster]
        words = f"{{}} {_literal(common[0].value)}" if common else None
    elif (median := float(profiles.ranks.median[cluster, profiles.places[j]])) != median:
        words = None
    elif variable.kind == "date":
        steps_a_day = 24 * 60 if variable.holds_times else 1
        words = f"{{}} near {variable.moment(round(median * steps_a_day) / steps_a_day)}"
    else:
        median -= 360 * (variable.kind == "longitude" and median > 180)
        if digits < 4 and abs(median) >= 10**digits and not variable.holds_years:
            median = float(f"{median:.{digits}g}")
        words = f"{{}} near {number(median, digits=digits, year=variable.holds_years)}"
    return None if words is None else Phrase(j, 0, words, words)


def _ordered_phrase(profiles: Profiles, cluster: int, j: int, strength: float) -> Phrase | None:
    """By the answer in the middle, since `high` would not say which end of the scale is meant."""
    median = profiles.median_answer(cluster, j)
    if strength < SLIGHT or median is None:
        return None
    if median == profiles.median_answer(-1, j):
        # The median says nothing here, but the answers that stand out may.
        found = profiles.shares[j].over_represented[cluster]
        return _category_phrase(profiles, cluster, j, strength) if found else None
    return Phrase(j, strength, f"{{}}: {_literal(median)}", f"{{}} typically {_literal(median)}")


def _category_phrase(profiles: Profiles, cluster: int, j: int, strength: float) -> Phrase | None:
    if strength < SLIGHT:
        return None
    variable = profiles.variables[j]
    found = profiles.shares[j].over_represented[cluster]
    values, share, _ = typical_values(found, variable.values_at_once)
    value = listed([_literal(value) for value in sorted(values)], "or")
    often = "" if share > 0.99 else "mostly " if share > 0.5 else "more often "
    hedge = "" if share > 0.5 else "often "
    if _is_yes_or_no(variable):
        words = "{}" if value.lower() in _YES else "not {}"
        return Phrase(j, strength, hedge + words, often + words)
    if variable.kind == "multi_select":
        return Phrase(j, strength, f"{{}}: {hedge}{value}", f"{{}} {often}includes {value}")
    return Phrase(j, strength, f"{{}}: {hedge}{value}", f"{{}} {often}{value}")


def _is_yes_or_no(variable: Variable) -> bool:
    if len(variable.values) != 2:
        return False
    answers = {value.lower() for value in variable.values}
    return any(answers == {yes, no} for yes, no in zip(_YES, _NO, strict=True))


def _literal(value: str) -> str:
    """A user's text, made safe to stand in a format string."""
    return shorten(value, _VALUE_LENGTH).replace("{", "{{").replace("}", "}}")
