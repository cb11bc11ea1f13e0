"""Reads a table's cells as numbers, text or dates, with NULL for a gap. Here the dialects differ.

A cell that is none of what it should be stops the query, as it makes predict refuse the data.
"""

import math
from contextlib import suppress

from sqlglot import exp

from driftmeans.explain.sql.expressions import (
    SOURCE,
    Expression,
    Stages,
    formula,
    lookup,
    null_if_among,
    quoted,
)
from driftmeans.tables.schema import MISSING_NUMBERS, Layout

WHITESPACE = " \t\r\n\v\f\u00a0\u2009\u202f\u3000"

# Seconds since 1970 of ISO text `t`: with no time zone, which stands for UTC, and with one.
_SECONDS = {
    "duckdb": ("EPOCH(CAST(t AS TIMESTAMP))", "EPOCH(CAST(t AS TIMESTAMPTZ))"),
    "postgres": (
        "EXTRACT(EPOCH FROM CAST(t AS TIMESTAMP))",
        "EXTRACT(EPOCH FROM CAST(t AS TIMESTAMPTZ))",
    ),
    "sqlite": ("ROUND((JULIANDAY(t) - 2440587.5) * 86400, 3)",) * 2,
    "bigquery": ("UNIX_MICROS(CAST(t AS TIMESTAMP)) / 1e6",) * 2,
    "snowflake": (
        "DATE_PART(EPOCH_MICROSECOND, CAST(t AS TIMESTAMP_NTZ)) / 1e6",
        "DATE_PART(EPOCH_MICROSECOND, CAST(t AS TIMESTAMP_TZ)) / 1e6",
    ),
}


class Cells:
    def __init__(self, layout: Layout, dialect: str) -> None:
        self._layout, self._dialect = layout, dialect
        self.stages = Stages(taken=layout.names)
        self._entries = {
            entry: (name, index)
            for name, entries in layout.vectors.items()
            for index, entry in enumerate(entries)
        }

    def number(self, name: str, codes: list[float]) -> Expression:
        """`codes` are numbers that stand for a missing value."""
        codes = list(codes)
        for word in self._layout.na_values or ():
            with suppress(ValueError):
                codes += [float(word)] if math.isfinite(float(word)) else []
        return self.stages.define(null_if_among(self._as_number(name), codes))

    def flag(self, name: str) -> Expression:
        """A column of 0 and 1, which may be kept as truth values. Few databases can cast those."""
        text = self.text(name)
        number = lookup(formula("LOWER(t)", t=text), [("true", 1), ("false", 0)], _double(text))
        return self.stages.define(_without_nan(_double(number), self._dialect))

    def text(self, name: str) -> Expression:
        text = self.stages.define(self._as_text(self._cell(name)))
        return self.stages.define(null_if_among(text, ["", *self._layout.missing_words(name)]))

    def days(self, name: str) -> Expression:
        """Days since 1970. A time of day with no date is a fraction of the first."""
        dated = "CASE WHEN t LIKE '__:__%' THEN '1970-01-01 ' || t ELSE t END"
        text = self.stages.define(formula(dated, t=self.text(name)))
        plain, zoned = (formula(way, self._dialect, t=text) for way in _SECONDS[self._dialect])
        seconds = formula(
            "CASE WHEN NOT t LIKE '____-__-__%' THEN stop "
            "WHEN t LIKE '%:%+%' OR t LIKE '%:%-%' OR t LIKE '%Z' THEN zoned ELSE plain END",
            t=text,
            stop=self._stop(f"{name} must hold dates written like 2024-12-31, not ", text),
            zoned=zoned,
            plain=plain,
        )
        return self.stages.define(formula("CAST(s AS DOUBLE) / 86400", s=seconds))

    def _cell(self, name: str) -> Expression:
        """A column of the table, or one entry of a column of arrays."""
        column, index = self._entries.get(name, (name, None))
        cell = exp.Column(this=quoted(column, self._dialect), table=exp.to_identifier(SOURCE))
        if index is None:
            return cell
        if self._dialect == "sqlite":
            return formula(f"JSON_EXTRACT(c, '$[{index}]')", "sqlite", c=cell)
        first = 1 if self._dialect in ("duckdb", "postgres") else 0
        return formula(f"c[{first + index}]", self._dialect, c=cell)

    def _as_number(self, name: str) -> Expression:
        cell = self._cell(name)
        if self._dialect != "sqlite":
            return _without_nan(_double(cell), self._dialect)
        # Any column of SQLite may hold text, which a cast would turn into 0.
        given = self._layout.na_values
        word = null_if_among(
            self._as_text(cell), ["", *(MISSING_NUMBERS if given is None else given)]
        )
        word = self.stages.define(word)
        number = exp.Cast(
            this=cell.copy(), to=exp.DataType(this=exp.DataType.Type.USERDEFINED, kind="NUMERIC")
        )
        parsed = self.stages.define(
            formula("CASE WHEN n = c THEN x END", n=number, c=cell, x=_double(cell))
        )
        return self.stages.define(
            formula(
                "CASE WHEN x IS NULL AND NOT t IS NULL THEN stop ELSE x END",
                x=parsed,
                t=word,
                stop=self._stop(f"{name} must hold numbers, not ", word),
            )
        )

    def _as_text(self, cell: Expression) -> Expression:
        return formula("TRIM(CAST(c AS TEXT), spaces)", c=cell, spaces=WHITESPACE)

    def _stop(self, message: str, text: Expression) -> Expression:
        """An error that quotes the message. Plain SQL has no way to raise one but a bad operand."""
        said = formula("message || t", message=f"driftmeans: {message}", t=text)
        if self._dialect == "sqlite":
            return exp.Anonymous(this="JSON_EXTRACT", expressions=[exp.Literal.string("{}"), said])
        return _double(said)


def _without_nan(number: Expression, dialect: str) -> Expression:
    if dialect == "sqlite":  # It has no NaN.
        return number
    if dialect == "bigquery":  # The only one in which NaN is not equal to itself.
        return formula("IF(IS_NAN(x), NULL, x)", dialect, x=number)
    return formula("NULLIF(x, CAST('NaN' AS DOUBLE))", x=number)


def _double(value: Expression) -> Expression:
    return formula("CAST(x AS DOUBLE)", x=value)
