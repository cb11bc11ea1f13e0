"""What people write around a number: a sign, a currency, a magnitude, a unit or a flag.

A column of a million amounts has only a few affixes, such as `$…` and `($…)`. So each affix is
understood once, in Python, and polars applies the result to every cell.
"""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftmeans.tables.categories import count_values
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.readers.units import MAGNITUDES, conversion, is_known_unit

SPACES = " \u00a0\u202f\u2009'’"  # Between groups of digits.
CURRENCY = (
    r"(?:US|R|A|AU|C|CA|NZ|HK|S|MX|NT)?[$£€¥￥₹₩₽₺₪₫฿₴₦₱¢]|Rs|Rp|RM|kr|zł|Kč|Ft|lei|руб|[元円원]"
    "|USD|EUR|GBP|CHF|JPY|INR|CNY|RMB|KRW|BRL|CAD|AUD|NZD|MXN|RUB|SEK|NOK|DKK|PLN|CZK|HUF|TRY|TL"
    "|ZAR|SGD|HKD|IDR|AED"
)
# Statistical offices mark values as provisional, estimated and so on: 12 p, 12 (e), 12*, 12¹.
FLAG = r" [bcdefnprsuz]{1,3}| ?[(\[][a-zA-Z]{1,3}[)\]]| ?[*†‡+¹²³⁴⁵]{1,3}[⁾)]?| [EPR]"
FLAGGED_GAP = rf"^(?::|\.\.\.?)\s?(?:[a-z]{{1,3}}|@[A-Z]|{FLAG})$"

_DIGITS = rf"(?:[0-9](?:[0-9.,]|[{SPACES}][0-9])*|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?"
_NUMBER = "\1"  # Stands for the digits in an affix.
_AFFIX = re.compile(
    rf"(?P<before>[-−–(]?)\+?\s*(?P<leading>{CURRENCY})?\s*(?P<inner>[-−(]?){_NUMBER}"
    rf"(?P<tail>\s*(?:[^\W\d_]|[°‰×])\S{{0,11}}?)??\s*(?:(?P<trailing>{CURRENCY})\.?|(?P<percent>[%％]))?"
    rf"(?P<after>[-)]?)(?P<flag>{FLAG})?"
)
# The ends of a rating scale often carry words: "5 - Very happy", "Never (1)", "I love it!+5".
_SCALE_POINT = re.compile(
    rf"[-+]?{_NUMBER} ?[-–=:(（] ?[^\W\d_][^\d]+"
    rf"|[^\d]{{3,}}(?:[!=:\n] ?| \()[-+]?{_NUMBER}\)?"
    rf"|(?i:strongly|very|extremely|not at all) [^\d]+ {_NUMBER}"
)
_FLAG_LETTERS = " [ds]|[bep]{0,2}[epr]|E"  # Flags that were taken for units, or lack their space.
_FEET_AND_INCHES = r"""^([0-9])(?:['’′]| ?ft) ?([0-9]{1,2})(?:["”″]|''| ?in)?$"""
# Other ways to write a number, each as a pattern for the whole cell and its plainer spelling.
_RESPELLINGS = {
    rf"^({CURRENCY}) *-$|^- *({CURRENCY})$": "${1}0${2}",  # How accounting formats show 0.
    r"^[▲△] ?([0-9][0-9.,]*%?)$": "-${1}",  # The Japanese minus.
    r"^(-?)% ?([0-9][0-9.,]*)$": "${1}${2}%",  # As in Turkish.
    r"^(-?[0-9]*\.[0-9]+)[dD]([-+][0-9]+)$": "${1}e${2}",  # As Fortran writes it.
    r"^([-−]?[0-9][0-9.,]*%?)(?:(?: ?\[(?:note )?[0-9]{1,3}\])+| [0-9]\))$": "${1}*",  # A footnote.
    r"^([0-9]+)\+( [a-z]+)$": "${1}${2}+",
    r"^([0-9]+) (?:or more|or older|and over)$": "${1}+",
    r"^([0-9][0-9.,]*) ?(?i:sq\.? ?(ft|m))\.?$": "${1} sq${2}",
}
RESPELLED = "|".join(_RESPELLINGS)
_DEBIT, _CREDIT = r"^(.*[0-9]) ?(?:DR|Dr)$", r" ?(?:CR|Cr)$"
_PER = r" ?(?:/ ?| per )[a-zA-Z]+$"
_MOST_AFFIXES = 200
_UNIT_OR_MAGNITUDE = ("m", " m", " mm", " K", " M", " B", " T")


class Affix(NamedTuple):
    sign: int
    tail: str = ""  # A magnitude or a unit, with the space before it.
    currency: str | None = None
    percent: bool = False
    flag: str | None = None


class Bare(NamedTuple):
    """A column without its affixes."""

    digits: pl.Series  # A cell that is no number stays as it was.
    factors: NDArray[np.float64] | None = None
    has_tail: NDArray[np.bool_] | bool = False  # Such a cell could be a name too, as 4K is.
    unit: str | None = None
    percent: bool = False
    remarks: tuple[tuple[str, str], ...] = ()  # Warnings to give if the column is numeric.


def strip_affixes(name: str, text: pl.Series, trained_unit: str | None, reading: Reading) -> Bare:
    """`text` is stripped, and null where a value is missing."""
    if not text.str.contains("[^-0-9.,]|.-").any():
        return Bare(text)
    text = _respelled(text, reading)
    spellings = text.str.replace(_DIGITS, _NUMBER)
    counts = _commonest(spellings)
    affixes = _understand(counts)
    is_money = any(affix.currency for affix in affixes.values())
    unit = trained_unit or _choose_unit(affixes, counts, is_money, reading)
    factors = {spelling: _factor(affix, unit, is_money) for spelling, affix in affixes.items()}
    factors = {spelling: factor for spelling, factor in factors.items() if factor}
    known = list(factors)
    tails = [spelling for spelling in known if affixes[spelling].tail]
    cell_factors = spellings.replace_strict(factors, default=None, return_dtype=pl.Float64)
    used = [affixes[spelling] for spelling in known]
    return Bare(
        digits=text.str.extract(_DIGITS, 0).zip_with(cell_factors.is_not_null(), text),
        factors=cell_factors.fill_null(1).to_numpy(),
        has_tail=spellings.is_in(tails).fill_null(False).to_numpy(),
        unit=unit,
        percent=any(affix.percent for affix in used),
        remarks=_remarks(name, used, unit),
    )


def _respelled(text: pl.Series, reading: Reading) -> pl.Series:
    """Spellings that are more than one number and its affixes, as ones that are not."""
    text = text.str.replace(r"^(Rs|kr)\.", "${1}")
    if reading.by_version_1:
        return text.str.replace(r"\s*°[CF]?$", "")  # It did not tell the two scales apart.
    text = text.str.replace(r"([0-9])[.,][-–]", "${1}")  # A price of 5,- has no cents.
    for pattern, plainer in _RESPELLINGS.items() if text.str.contains(RESPELLED).any() else ():
        text = text.str.replace(pattern, plainer)
    if text.str.contains(_DEBIT).any():  # Without debits, Cr is a crore.
        text = text.str.replace(_DEBIT, "-${1}").str.replace(_CREDIT, "")
    if text.str.contains(f"(?:{CURRENCY}).*{_PER}").any() and _has_one_period(text):
        text = text.str.replace(_PER, "")
    return _in_inches(text)


def _has_one_period(text: pl.Series) -> bool:
    """Prices by the month and by the year are no one measure."""
    return text.str.extract(_PER, 0).drop_nulls().n_unique() == 1


def _in_inches(text: pl.Series) -> pl.Series:
    if not text.str.contains(_FEET_AND_INCHES).any():
        return text
    feet, inches = text.str.extract_groups(_FEET_AND_INCHES).struct.unnest().cast(pl.Int32)
    total = (12 * feet + inches).cast(pl.String) + " in"
    return total.zip_with(total.is_not_null(), text)


def _commonest(spellings: pl.Series) -> dict[str, int]:
    short = spellings.filter(spellings.str.len_bytes() <= 60)
    counts, _ = count_values(short.filter(short.str.contains(_NUMBER, literal=True)), _MOST_AFFIXES)
    return counts


def _understand(counts: dict[str, int]) -> dict[str, Affix]:
    found = {spelling: _parse(spelling) for spelling in counts}
    labelled = [spelling for spelling in counts if _SCALE_POINT.fullmatch(spelling)]
    has_bare = not counts.keys().isdisjoint(sign + _NUMBER for sign in ("", "-", "+"))
    if has_bare and len(labelled) <= 5:
        found |= {spelling: Affix(-1 if f"-{_NUMBER}" in spelling else 1) for spelling in labelled}
    return {spelling: affix for spelling, affix in found.items() if affix}


def _parse(spelling: str) -> Affix | None:
    if not (match := _AFFIX.fullmatch(spelling)):
        return None
    signs = match["before"] + match["inner"] + match["after"]
    if signs not in ("", "-", "−", "–", "()"):
        return None
    tail, flag = re.sub(r"\s+", " ", match["tail"] or ""), match["flag"]
    currency = match["leading"] or match["trailing"]
    if flag and is_known_unit(f"{tail}{flag}".strip()):  # Such as 5 s, or 5 m².
        tail, flag = tail + flag, None
    return Affix(-1 if signs else 1, tail, currency, bool(match["percent"]), flag)


def _choose_unit(
    affixes: dict[str, Affix], counts: dict[str, int], is_money: bool, reading: Reading
) -> str | None:
    """The commonest tail, if most cells have one and each converts to it."""
    tails = Counter[str]()
    for spelling, affix in affixes.items():
        tails[affix.tail] += counts[spelling]
    if tails.pop("", 0) >= tails.total():
        return None
    [(tail, _)] = tails.most_common(1)
    unit = tail.strip()
    if unit in MAGNITUDES and (is_money or _means_a_magnitude(tail, reading)):
        return None
    all_convert = all(conversion(other.strip(), unit) for other in tails)
    return unit if all_convert and (tail != unit or is_known_unit(unit)) else None


def _means_a_magnitude(tail: str, reading: Reading) -> bool:
    """5M is five million, but 5 m is a length and 300 K a temperature."""
    if reading.by_version_1:
        return not tail.startswith(" ")
    return tail not in _UNIT_OR_MAGNITUDE or reading.training_layout is not None


def _factor(affix: Affix, unit: str | None, is_money: bool) -> float | None:
    """What to multiply the digits by, or None if such a cell is no number."""
    tail = affix.tail.strip()
    if not tail:
        return float(affix.sign)
    factor = conversion(tail, unit) if unit else MAGNITUDES.get(tail)
    if not factor and not is_money and re.fullmatch(_FLAG_LETTERS, affix.tail):
        factor = 1
    return factor and float(affix.sign * factor)


def _remarks(name: str, affixes: list[Affix], unit: str | None) -> tuple[tuple[str, str], ...]:
    currencies = sorted({affix.currency for affix in affixes if affix.currency})
    flags = sorted({affix.flag.strip() for affix in affixes if affix.flag})
    tails = sorted({affix.tail.strip() for affix in affixes} - {""})
    remarks = {
        ("mixed-currencies", f"{name!r} has {', '.join(currencies)}"): len(currencies) > 1,
        ("flags-dropped", f"{name!r} has {', '.join(flags)}"): bool(flags),
        ("units-converted", f"{name!r} to {unit}"): bool(unit) and tails != [unit],
    }
    return tuple(filter(remarks.__getitem__, remarks))
