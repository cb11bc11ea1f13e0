"""Builds SQL as sqlglot trees. Users' text enters only as a string or as a quoted name."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

import sqlglot
from sqlglot import exp

from driftmeans.errors import InvalidOption

Expression = exp.Expr
Operand = Expression | float | str

# The alias of the table that is scored.
SOURCE = "source"
# SQLite takes 127 arguments to a function, and nests expressions up to 1,000 deep.
_GROUP = 50


def literal(value: Operand) -> Expression:
    if isinstance(value, Expression):
        return value.copy()
    if isinstance(value, str):
        return exp.Literal.string(_checked(value))
    digits = repr(abs(value) if isinstance(value, int) else abs(float(value)))
    # With an exponent, DuckDB reads a number as a float and not as a decimal of fewer digits.
    exponent = "e0" if "." in digits and "e" not in digits else ""
    number = exp.Literal(this=digits + exponent, is_string=False)
    return exp.Neg(this=number) if value < 0 else number


def quoted(name: str, dialect: str) -> exp.Identifier:
    if not name or (dialect == "bigquery" and set(name) & set("`\\\r\n")):
        raise InvalidOption(f"{name[:80]!r} cannot be the name of a table or column in {dialect}.")
    return exp.Identifier(this=_checked(name), quoted=True)


def _checked(text: str) -> str:
    if "\0" in text:
        raise InvalidOption(f"SQL cannot hold the zero byte in {text[:80]!r}.")
    return text


def formula(template: str, dialect: str | None = None, /, **operands: Operand) -> Expression:
    """The expression that `template` spells, with each operand in place of its name."""

    def substitute(node: Expression) -> Expression:
        if not isinstance(node, exp.Column):
            return node
        operand = literal(operands[node.name])
        return exp.Paren(this=operand) if isinstance(operand, exp.Binary) else operand

    return _parsed(template, dialect).transform(substitute)


@cache
def _parsed(template: str, dialect: str | None) -> Expression:
    return sqlglot.parse_one(template, dialect=dialect)


def lookup(
    key: Expression, entries: Iterable[tuple[Operand, Operand]], otherwise: Operand | None = None
) -> Expression:
    """CASE key WHEN … THEN … END, with the first entry that matches."""
    cases = [exp.If(this=literal(when), true=literal(then)) for when, then in entries]
    default = exp.Null() if otherwise is None else literal(otherwise)
    return exp.Case(this=key.copy(), ifs=cases, default=default) if cases else default


def null_if_among(value: Expression, values: Sequence[Operand]) -> Expression:
    if not values:
        return value
    among = exp.In(this=value.copy(), expressions=list(map(literal, values)))
    return formula("CASE WHEN test THEN NULL ELSE x END", test=among, x=value)


def joined(kind: type[exp.Binary], terms: Sequence[Expression]) -> Expression:
    """The terms with an operator such as + or AND between them."""

    def chain(group: Sequence[Expression]) -> Expression:
        result = group[0]
        for term in group[1:]:
            result = kind(this=result, expression=term)
        return exp.Paren(this=result)

    return _in_groups(chain, terms)


def least(terms: Sequence[Expression]) -> Expression:
    def one_call(group: Sequence[Expression]) -> Expression:
        first, *rest = (term.copy() for term in group)
        return exp.Least(this=first, expressions=rest, ignore_nulls=False) if rest else first

    return _in_groups(one_call, terms)


def _in_groups(
    combine: Callable[[Sequence[Expression]], Expression], terms: Sequence[Expression]
) -> Expression:
    groups = [combine(terms[start : start + _GROUP]) for start in range(0, len(terms), _GROUP)]
    return groups[0] if len(groups) == 1 else _in_groups(combine, groups)


class Stages:
    """Values that are worked out once for a row and then used by name.

    Each stage becomes one SELECT, which may use the names of the stages before it.
    """

    def __init__(self, *, taken: Sequence[str]) -> None:
        self.stages: list[list[exp.Alias]] = []
        self._stage_of: dict[str, int] = {}
        self._prefix = "_dm"
        while any(name.lower().startswith(self._prefix) for name in taken):
            self._prefix += "_"

    @property
    def names(self) -> list[str]:
        return list(self._stage_of)

    def define(self, value: Expression) -> exp.Column:
        used = [column.name for column in value.find_all(exp.Column) if not column.table]
        stage = max((self._stage_of[name] + 1 for name in used), default=0)
        name = f"{self._prefix}{len(self._stage_of)}"
        if stage == len(self.stages):
            self.stages.append([])
        self.stages[stage].append(exp.Alias(this=value, alias=exp.to_identifier(name)))
        self._stage_of[name] = stage
        return exp.column(name)
