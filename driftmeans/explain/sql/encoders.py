"""Each kind of encoder as SQL: from a row's cells to its dimensions in the scaled space."""

import math
import re
from functools import singledispatch
from typing import NamedTuple

from sqlglot import exp

from driftmeans.errors import InvalidOption
from driftmeans.explain.sql.cells import Cells
from driftmeans.explain.sql.expressions import Expression, formula, joined, lookup, null_if_among
from driftmeans.features.encoders import Category, Date, MultiSelect, Number, Ordered, Place
from driftmeans.features.encoders.base import ColumnEncoder
from driftmeans.features.encoders.indicators import Indicators
from driftmeans.features.encoders.measure import Measure
from driftmeans.features.encoders.multi_select import AROUND_LISTED
from driftmeans.features.encoders.place import EARTH_RADIUS_KM
from driftmeans.tables.categories import OTHER

_NUMERAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")
# SQLite keeps a truth value as 1 or 0.
_TRUTH_SPELLINGS = {"true": ("True", "TRUE", "1"), "false": ("False", "FALSE", "0")}
# What may stand beside a separator, in the order in which it is removed: up to 15 spaces.
_PADDINGS = (("\r", "\t", "\u00a0", "\u3000"), (" " * 8, " " * 4, " " * 2, " "))


class Encoded(NamedTuple):
    dimensions: list[Expression]
    present: Expression  # NULL where the row has a gap.


@singledispatch
def encode(part: ColumnEncoder, cells: Cells) -> Encoded:
    raise InvalidOption(
        f"SQL cannot express this model, because it uses {part.name!r} as {part.kind}. Label the "
        "rows with predict, or fit a model without that column."
    )


@encode.register
def _number(part: Number, cells: Cells) -> Encoded:
    is_flag = part.seen == (0, 1) and not part.codes
    value = cells.flag(part.name) if is_flag else cells.number(part.name, part.codes)
    return _transformed(part, value)


@encode.register
def _date(part: Date, cells: Cells) -> Encoded:
    return _transformed(part, cells.days(part.name))


@encode.register
def _ordered(part: Ordered, cells: Cells) -> Encoded:
    positions = {
        spelling: position
        for answer, position in zip(part.answers, part.positions, strict=True)
        for spelling in _lower_case_spellings(answer)
    }
    answer = formula("LOWER(t)", t=cells.text(part.name))
    position = formula("CAST(p AS DOUBLE)", p=lookup(answer, positions.items()))
    return _transformed(part, cells.stages.define(position))


def _lower_case_spellings(answer: str) -> list[str]:
    """What LOWER may make of an answer. In SQLite it changes only the letters A to Z."""
    spellings = (answer.lower(), answer, answer.upper(), answer.capitalize(), answer.title())
    return [spelling.encode().lower().decode() for spelling in spellings]


def _transformed(part: Measure, value: Expression) -> Encoded:
    x = formula("COALESCE(x, fill)", x=value, fill=part.fill)
    if part.floor is not None:
        x = exp.Greatest(this=x, expressions=[formula("x", x=part.floor)], ignore_nulls=False)
    if part.ceiling is not None:
        x = exp.Least(this=x, expressions=[formula("x", x=part.ceiling)], ignore_nulls=False)
    if part.curve and part.curve.function == "log":
        x = formula("LN(x)", x=x)
    elif part.curve:
        x = formula("ASINH((x - a) / b)", x=x, a=part.curve.origin, b=part.curve.unit)
    divisor = part.divisor / part.stretch
    if part.offset or divisor != 1:
        x = formula("(x - a) / b", x=x, a=part.offset, b=divisor)
    return Encoded([x], value)


@encode.register
def _category(part: Category, cells: Cells) -> Encoded:
    text = cells.text(part.name)
    indices = dict.fromkeys(filter(_NUMERAL.fullmatch, part.rare or ()), OTHER)
    indices |= {name: index for index, name in enumerate(part.categories)}
    indices |= {name: at for name, at in part.respelled.items() if at < len(part.categories)}
    # A number may come with more zeros, such as 2.0 for 2, where no value is spelled just so.
    plain = formula("CASE WHEN t LIKE '%.%' THEN RTRIM(RTRIM(t, '0'), '.') ELSE t END", t=text)
    numerals = [(name, index) for name, index in indices.items() if _NUMERAL.fullmatch(name)]
    exact = list(indices.items())
    exact += [(other, index) for name, index in exact for other in _TRUTH_SPELLINGS.get(name, ())]
    index = lookup(text, exact, lookup(plain, numerals, OTHER))
    present = null_if_among(plain if part.codes else text, [f"{code:.15g}" for code in part.codes])
    template = "CASE WHEN p IS NULL THEN NULL ELSE i END"
    code = cells.stages.define(formula(template, p=present, i=index))
    hits = [formula("c = i", c=code, i=index) for index in range(len(part.categories))]
    return _indicators(part, hits, code)


@encode.register
def _multi_select(part: MultiSelect, cells: Cells) -> Encoded:
    text, mark = cells.text(part.name), part.separator
    marked = formula("mark || t || mark", mark=mark, t=text)
    # A list such as ["a", "b"] loses its brackets and quotes, and so do the choices.
    dropped = AROUND_LISTED.strip() if part.bracketed else ""
    for character in dropped:
        marked = formula("REPLACE(t, c, '')", t=marked, c=character)
    marked = cells.stages.define(marked)
    for paddings in _PADDINGS:
        for padded in (way for pad in paddings for way in (mark + pad, pad + mark)):
            marked = formula("REPLACE(t, padded, mark)", t=marked, padded=padded, mark=mark)
        marked = cells.stages.define(marked)

    def is_ticked(choice: str) -> Expression:
        choice = choice.translate(dict.fromkeys(map(ord, dropped)))
        spellings = (choice, *_TRUTH_SPELLINGS.get(choice, ())[:2])
        tests = [formula("STR_POSITION(t, s) > 0", t=marked, s=mark + s + mark) for s in spellings]
        return joined(exp.Or, tests)

    return _indicators(part, list(map(is_ticked, part.categories)), text)


def _indicators(part: Indicators, hits: list[Expression], present: Expression) -> Encoded:
    template = "CASE WHEN p IS NULL THEN gap WHEN hit THEN one ELSE 0 END"
    dimensions = [
        formula(template, p=present, gap=share * part.stretch, hit=hit, one=part.stretch)
        for hit, share in zip(hits, part.shares, strict=True)
    ]
    return Encoded(dimensions, present)


@encode.register
def _place(part: Place, cells: Cells) -> Encoded:
    latitude, longitude = map(cells.number, part.columns, part.codes)
    present = cells.stages.define(formula("a + b", a=latitude, b=longitude))
    operands: dict[str, Expression | float] = {
        "p": present,
        "lat": latitude,
        "lon": longitude,
        "meridian": part.centre[1],
        "radian": math.pi / 180,
        "sine": math.sin(math.radians(part.centre[0])),
        "cosine": math.cos(math.radians(part.centre[0])),
        "radius": EARTH_RADIUS_KM,
        "unit": part.divisor / part.stretch,
    }
    height, turn = "SIN(lat * radian)", "(lon - meridian) * radian"
    outward = f"(COS(lat * radian) * COS({turn}))"
    north, east = f"cosine * {height} - sine * {outward}", f"COS(lat * radian) * SIN({turn})"
    up = f"sine * {height} + cosine * {outward} - 1"
    # A gap is filled with the centre, which is 0 in all three.
    dimensions = [
        formula(f"CASE WHEN p IS NULL THEN 0 ELSE ({offset}) * radius / unit END", **operands)
        for offset in (north, east, up)
    ]
    return Encoded(dimensions, present)
