"""Parsed JSON as a table (a list of objects) or a matrix (a list of lists)."""

import json
import re
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from service.formats.assembly import Cells, assemble, assemble_typed, matrix_table
from service.formats.context import Reading
from service.formats.numerals import LIKE_THOUSANDS
from worker.features.names import listed
from worker.features.table import EXACT_INTEGERS, Table
from worker.options import Arrays, Options
from worker.problems import InvalidData

_NUMBERS = {int, float, type(None)}
_STEP_CELLS = 2**16  # Other threads get a turn between steps.
_OPTIONS = {*Options.model_fields, *Arrays.model_fields, "job_id"}


def table_from_json(data: Any, reading: Reading) -> Table:
    if isinstance(data, dict):
        data = _unwrap(data, reading)
    if not isinstance(data, list):
        raise InvalidData("`data` must be a list of rows, each a list or an object.")
    reading.check_shape(len(data), 1)
    kinds = set(map(type, data))
    if kinds == {list}:
        return _from_lists(data, reading)
    if kinds == {dict}:
        return _from_records(data, reading)
    first = type(data[0]) if type(data[0]) in (list, dict) else None
    row = next(row for row, value in enumerate(data, 1) if type(value) is not first)
    raise InvalidData(
        f"Row {row} is {_as_text(data[row - 1])!s:.80}, but the rows must all be lists, as in "
        '[[1, 2], [3, 4]], or all be objects, as in [{"a": 1}, {"a": 2}].'
    )


def _unwrap(data: dict[str, Any], reading: Reading) -> list[Any]:
    """The rows in an object: a list of records under some key, its columns, or itself."""
    columns = set(reading.like.names) if reading.like else set()
    options = [key for key in data if key in _OPTIONS and key not in columns]
    values = list(data.values())
    lists = [value for value in values if isinstance(value, list)]
    if options and len(lists) < len(values):
        raise InvalidData(
            f"The JSON object has options ({listed(options)}) but neither `data` nor `dataset_id`. "
            f"Its keys are {listed(map(repr, data))}."
        )
    if len(lists) == 1 and lists[0] and isinstance(lists[0][0], dict | list):
        return lists[0]
    if values and all(
        isinstance(value, dict) and value.keys() == values[0].keys() for value in values
    ):
        lists = [[value[key] for key in values[0]] for value in values]  # pandas' to_json()
    if not values or len(lists) < len(values):
        return [data]
    if len(set(map(len, lists))) > 1:
        raise InvalidData("The JSON object's lists must be of one length to be read as columns.")
    return [dict(zip(data, row, strict=True)) for row in zip(*lists, strict=True)]


def _from_lists(rows: list[list[Any]], reading: Reading) -> Table:
    width = len(rows[0])
    if len(set(map(len, rows))) > 1:
        row = next(row for row, values in enumerate(rows) if len(values) != width)
        raise InvalidData(f"Row {row + 1} has {len(rows[row])} values, but row 1 has {width}.")
    reading.check_shape(len(rows), width)
    matrix = np.empty((len(rows), width))
    step = _STEP_CELLS // width + 1
    for start in range(0, len(rows), step):
        block = rows[start : start + step]
        if not _are_plain_numbers(list(chain.from_iterable(block))):
            columns = [_column([row[place] for row in rows]) for place in range(width)]
            return assemble(None, columns, reading, is_matrix=True, typed=True)
        matrix[start : start + step] = block
    return matrix_table(matrix, reading)


def _from_records(rows: list[dict[str, Any]], reading: Reading) -> Table:
    keys: dict[str, Any] = {}
    for row in rows:
        keys |= row
    reading.check_shape(len(rows), len(keys))
    columns = [_column_or_vectors([row.get(key) for row in rows]) for key in keys]
    return assemble_typed(list(keys), columns, reading)


def _are_plain_numbers(values: list[Any]) -> bool:
    """Whether float64 holds every value exactly."""
    kinds = set(map(type, values))
    if int not in kinds or not kinds <= _NUMBERS:
        return kinds <= _NUMBERS
    integers = values if len(kinds) == 1 else [value for value in values if type(value) is int]
    return bool(min(integers) > -EXACT_INTEGERS and max(integers) < EXACT_INTEGERS)


def _column_or_vectors(values: list[Any]) -> Cells:
    size = len(values[0]) if type(values[0]) is list else 0
    if size and all(type(v) is list and len(v) == size and _are_plain_numbers(v) for v in values):
        return np.array(values, np.float64)
    return _column(values)


def _column(values: list[Any]) -> Cells:
    if _are_plain_numbers(values):
        return values
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {bool}:
        return pl.Series(values, dtype=pl.Boolean)
    if kinds == {int} and all(-(2**63) <= (value or 0) < 2**63 for value in values):
        return pl.Series(values, dtype=pl.Int64)
    return pl.Series(values if kinds == {str} else list(map(_as_text, values)), dtype=pl.String)


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return re.sub(LIKE_THOUSANDS, r"\g<0>0", json.dumps(value, ensure_ascii=False))
