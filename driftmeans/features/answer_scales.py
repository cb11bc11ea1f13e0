"""Which answers have an order: scales in words, numbered answers, bands and frequencies."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from driftmeans.features.frequencies import times_a_year

# A scale lists its levels from the lowest. A level lists its spellings, parted by `|`. One that
# starts with `?` belongs to longer forms of the scale, and is left out if no answer uses it.
_NEUTRAL = "neutral|undecided|neither"
_OPPOSITES = (
    ("disagree", "agree"),
    ("difficult|hard", "easy"),
    ("negative", "positive"),
    ("oppose", "support|favor|favour"),
    ("bad|poor", "good"),
)
# These make the opposite of any other word, as in `dissatisfied` or `not important`.
_NEGATIONS = ("un{}", "in{}", "im{}", "ir{}", "dis{}", "not {}")
_STRONGLY = (
    *("strongly {}", "very {}", "extremely {}", "completely {}", "totally {}", "highly {}"),
    *("{} strongly", "{} completely", "{} a lot"),
)
_PLAINLY = ("{}", "moderately {}", "mostly {}", "quite {}")
_SOMEWHAT = (
    *("somewhat {}", "slightly {}", "fairly {}", "tend to {}", "rather {}"),
    *("{} somewhat", "{} a little"),
)
_GRADED = re.compile(
    r"(?:strongly|very|extremely|completely|highly|moderately|somewhat|slightly|fairly) ([a-z]+)"
)
_PLAIN_SCALES = (
    "never, ?almost never|very rarely, rarely|seldom, ?occasionally, sometimes|about half the time,"
    " often|frequently, ?very often|very frequently|usually|most of the time, ?almost always,"
    " always",
    "not at all, several days, more than half the days, nearly every day",
    "?very poor|terrible|very bad, poor|bad, ?below average, ?fair, ?average|ok|okay|neutral"
    "|acceptable|satisfactory, ?above average, good, ?very good, ?excellent, ?outstanding",
    "?none, ?very low, low, medium|moderate|med|average|middle|mid, high, ?very high",
    "?none|absent, ?slight|minimal, mild, moderate, severe, ?very severe|extreme|profound",
    "not at all, ?very little, a little|slightly, somewhat|moderately|a moderate amount, ?quite a"
    " bit|quite a lot, very|very much|a lot, ?extremely|a great deal",
    "much worse, worse|somewhat worse, the same|about the same|same|no change, better|somewhat"
    " better, much better",
    "definitely not, probably not, maybe|might or might not|possibly, probably|probably yes,"
    " definitely|definitely yes",
    "?xxs, ?xs|extra small, s|small, m|medium, l|large, ?xl|extra large, ?xxl",
    "beginner|novice, intermediate, advanced, ?expert",
    "stimme überhaupt nicht zu|stimme gar nicht zu|trifft gar nicht zu|trifft überhaupt nicht zu,"
    " ?stimme nicht zu|trifft nicht zu, ?stimme eher nicht zu|trifft eher nicht zu, teils/teils"
    "|teils teils|weder noch|neutral, ?stimme eher zu|trifft eher zu, ?stimme zu|trifft zu, stimme"
    " voll und ganz zu|stimme voll zu|trifft voll zu|trifft voll und ganz zu",
    "pas du tout d'accord, ?pas d'accord, ?plutôt pas d'accord, neutre|ni d'accord ni pas d'accord,"
    " ?plutôt d'accord, ?d'accord, tout à fait d'accord",
    "totalmente en desacuerdo|muy en desacuerdo, en desacuerdo, neutral|ni de acuerdo ni en"
    " desacuerdo, de acuerdo, totalmente de acuerdo|muy de acuerdo",
    "discordo totalmente, discordo|discordo parcialmente, neutro|indiferente|nem concordo nem"
    " discordo, concordo|concordo parcialmente, concordo totalmente",
    "非常不同意|完全不同意, 不同意|比较不同意, 一般|中立, 同意|比较同意, 非常同意|完全同意",
    "非常不满意|很不满意, 不满意, 一般, 满意|比较满意, 非常满意|很满意",
)
_NO_ANSWER = re.compile(
    r"(-?\d+\W+)?((i )?(don't|do not) know|not sure|unsure|no opinion|no answer|not applicable|n/?a"
    r"|unknown|other|refused|prefer not to (say|answer)|can't say|weiß nicht|keine angabe|-+)"
)
_NUMBERED = re.compile(
    r"[(\[]?([-+]?\d{1,2})(?:[)\]]\s*|\s*[-–—:=.]\s*|\s+\(|\s+(?=[A-Z][a-z]{2}))[^\W\d].*"
    r"|[^\W\d]\D*\s[(\[]([-+]?\d{1,2})[)\]]"
    r"|([-+]?\d{1,2})"
)
_AMOUNT = r"[$€£¥]?\s?(\d+(?:,\d{3})*(?:\.\d+)?)\s?([km]\b)?"
_UNIT = r"[$€£%]?(?: ?[^\W\d]+){0,2}"
_BAND = re.compile(rf"{_AMOUNT}[$€£%]?\s?(?:-|–|—|to)\s?{_AMOUNT}{_UNIT}")
_LOWEST_BAND = re.compile(
    rf"(?:<=?|≤|under|below|less than|up to)\s?{_AMOUNT}{_UNIT}"
    rf"|{_AMOUNT}{_UNIT} (?:or|and) (?:less|under|younger|below|fewer)"
)
_HIGHEST_BAND = re.compile(
    rf"(?:>=?|≥|over|above|more than)\s?{_AMOUNT}{_UNIT}"
    rf"|{_AMOUNT}(?:\+{_UNIT}|{_UNIT} (?:or|and) (?:more|over|older|above|up))"
)
_ONE_AMOUNT = re.compile(r"\d+(?: [^\W\d]+)?")
_MOST_LEVELS = 12


def _graded(adjectives: str, forms: Sequence[str]) -> str:
    return "|".join(form.format(word) for word in adjectives.split("|") for form in forms)


def _two_sided(low: str, high: str) -> list[str]:
    middle = [
        f"{neither}{a} {nor} {b}"
        for x in low.split("|")
        for y in high.split("|")
        for a, b in ((x, y), (y, x))
        for neither, nor in (("neither ", "nor"), ("neither ", "or"))
    ]
    lowest = f"{_graded(low, _STRONGLY)}|{_graded(high, ['not at all {}', 'not {} at all'])}"
    return [
        *(lowest, f"?{_graded(low, _PLAINLY)}", f"?{_graded(low, _SOMEWHAT)}"),
        "|".join([_NEUTRAL, *middle]),
        *(f"?{_graded(high, _SOMEWHAT)}", f"?{_graded(high, _PLAINLY)}", _graded(high, _STRONGLY)),
    ]


def _one_sided(quality: str) -> list[str]:
    return [
        _graded(quality, ["not at all {}", "not {} at all", "not {}"]),
        _graded(quality, ["slightly {}", "a little {}", "not very {}", "not so {}", "not too {}"]),
        _graded(quality, ["moderately {}", "somewhat {}", "fairly {}"]),
        "?" + _graded(quality, ["{}", "quite {}", "mostly {}"]),
        _graded(quality, ["very {}", "highly {}"]),
        "?" + _graded(quality, ["extremely {}", "completely {}"]),
    ]


class _Scale:
    def __init__(self, levels: Sequence[str], *, two_sided: bool = False) -> None:
        self.two_sided = two_sided
        self.optional = [level.startswith("?") for level in levels]
        self.spellings = [level.removeprefix("?").split("|") for level in levels]
        self.level_of = {word: n for n, words in enumerate(self.spellings) for word in words}

    def positions(self, levels: dict[str, int]) -> dict[str, float]:
        """Number the levels from 1. One that nobody chose keeps its place, for new data."""
        used = set(levels.values())
        shown = used | {n for n, optional in enumerate(self.optional) if not optional}
        if self.two_sided:
            shown |= {len(self.optional) - 1 - n for n in used}
            shown |= {1, 5} if len(shown) == 3 else set()
        unused = {self.spellings[n][0].capitalize(): n for n in shown - used}
        order = sorted(shown)
        return {answer: order.index(n) + 1 for answer, n in (levels | unused).items()}


_SCALES = [
    *(_Scale(_two_sided(*pair), two_sided=True) for pair in _OPPOSITES),
    *(_Scale(scale.split(", ")) for scale in _PLAIN_SCALES),
]


def is_no_answer(answer: str) -> bool:
    return bool(_NO_ANSWER.fullmatch(_plain(answer)))


def positions_on_scale(answers: Sequence[str]) -> dict[str, float] | None:
    """Where each of a column's distinct answers stands, if all of them are on one scale."""
    if len(answers) < 2:
        return None
    return _in_words(answers) or _numbered(answers) or _in_bands(answers) or _by_rate(answers)


def _plain(answer: str) -> str:
    return " ".join(answer.lower().replace("’", "'").replace("_", " ").split())


def _in_words(answers: Sequence[str]) -> dict[str, float] | None:
    plain = {answer: _plain(answer) for answer in answers}
    words = set(plain.values())
    for scale in chain(_SCALES, _scales_of_graded_words(words)):
        if words <= scale.level_of.keys():
            levels = {answer: scale.level_of[word] for answer, word in plain.items()}
            # Two answers, such as S and M, are too few to tell a scale from chance.
            is_likert = scale is _SCALES[0] or any(" " in word for word in words)
            if len(set(levels.values())) >= (2 if is_likert else 3):
                return scale.positions(levels)
    return None


def _scales_of_graded_words(answers: set[str]) -> Iterator[_Scale]:
    """Any word that comes with a degree, as in `Very reliable`, may make a scale of its own."""
    if len(answers) > _MOST_LEVELS:
        return
    graded = {match[1] for match in map(_GRADED.fullmatch, answers) if match}
    # If only `Very unreliable` has a degree, the word without its negation is wanted too.
    for word in sorted(graded | {re.sub("^(un|in|im|ir|dis)", "", word) for word in graded}):
        yield _Scale(_one_sided(word))
        yield _Scale(_two_sided(_graded(word, _NEGATIONS), word), two_sided=True)


def _numbered(answers: Sequence[str]) -> dict[str, float] | None:
    """Answers such as `4 - Agree` or `Agree (4)`. Often only the two ends have words."""
    numbers = {}
    for answer in answers:
        if not (match := _NUMBERED.fullmatch(answer)):
            return None
        numbers[answer] = float(match[match.lastindex or 1])
    distinct = set(numbers.values())
    is_short = max(distinct) - min(distinct) <= 10 and min(distinct) <= 5
    return numbers if is_short and len(distinct) == len(answers) else None


def _in_bands(answers: Sequence[str]) -> dict[str, float] | None:
    """Ranges that do not overlap, such as `Under 18`, `18-24` and `65+`, count by their rank."""
    bands = {answer: band for answer in answers if (band := _band(_plain(answer)))}
    if len(answers) < 3 or len(bands) < len(answers):
        return None
    order = sorted(bands, key=bands.__getitem__)
    edges = [edge for answer in order for edge in bands[answer]]
    if edges != sorted(edges) or all(low == high for low, high in bands.values()):
        return None
    return {answer: rank for rank, answer in enumerate(order, 1)}


def _band(answer: str) -> tuple[float, float] | None:
    amounts = [
        float(digits.replace(",", "")) * {"": 1, "k": 1e3, "m": 1e6}[suffix]
        for digits, suffix in re.findall(_AMOUNT, answer)
    ]
    if _BAND.fullmatch(answer):
        # In `25-50k` the suffix holds for both ends.
        thousands = amounts[1] >= 1000 > amounts[0] and answer.count("k") == 1
        return amounts[0] * (1000 if thousands else 1), amounts[1]
    if _LOWEST_BAND.fullmatch(answer):
        return float("-inf"), amounts[0]
    if _HIGHEST_BAND.fullmatch(answer):
        return amounts[0], float("inf")
    return (amounts[0], amounts[0]) if _ONE_AMOUNT.fullmatch(answer) else None


def _by_rate(answers: Sequence[str]) -> dict[str, float] | None:
    """Answers such as `Once a month` and `2-3 times a week` count by their rank."""
    rates = {a: rate for a in answers if (rate := times_a_year(_plain(a))) is not None}
    order = sorted(set(rates.values()))
    if len(order) < 3 or len(rates) < len(answers):
        return None
    return {answer: order.index(rate) + 1 for answer, rate in rates.items()}
