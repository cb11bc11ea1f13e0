"""Parsed JSON as a table (a list of objects) or a matrix (a list of lists)."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from driftmeans.errors import InvalidData
from driftmeans.options import Arrays, Options
from driftmeans.tables.names import listed
from driftmeans.tables.readers.assembly import Cells, assemble, assemble_typed, matrix_table
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.readers.json_text import LongList
from driftmeans.tables.readers.numerals import LIKE_THOUSANDS
from driftmeans.tables.table import EXACT_INTEGERS, Table

Batches = Iterator[tuple[int, list[Any]]]  # Rows, and how many came before them.

_NUMBERS = {int, float, type(None)}
_OPTIONS = {*Options.model_fields, *Arrays.model_fields, "job_id"}


def table_from_json(data: Any, reading: Reading) -> Table:
    if isinstance(data, dict):
        data = _unwrap(data, reading)
    if not isinstance(data, list | LongList):
        raise InvalidData("`data` must be a list of rows, each a list or an object.")
    batches = filter(None, data.batches() if isinstance(data, LongList) else [data])
    first = next(batches, [])
    reading.check_shape(len(first), 1)
    if isinstance(first[0], dict):
        return _from_records(_numbered(chain([first], batches), dict), reading)
    return _from_lists(_numbered(chain([first], batches), list), reading)


def _numbered(batches: Iterable[list[Any]], kind: type) -> Batches:
    done = 0
    for rows in batches:
        if set(map(type, rows)) != {kind}:
            row = next(row for row, value in enumerate(rows) if type(value) is not kind)
            raise InvalidData(
                f"Row {done + row + 1} is {_as_text(rows[row])!s:.80}, but the rows must all be "
                'lists, as in [[1, 2], [3, 4]], or all be objects, as in [{"a": 1}, {"a": 2}].'
            )
        yield done, rows
        done += len(rows)


def _unwrap(data: dict[str, Any], reading: Reading) -> Any:
    """The rows in an object: its columns, a list of rows under some key, or itself."""
    values = list(data.values())
    if values and all(isinstance(value, dict) for value in values):
        return _from_pandas(data)
    lists = [value for value in values if isinstance(value, list | LongList)]
    if (
        reading.training_layout
        and len(lists) < len(values)
        and data.keys() & reading.training_layout.names
    ):
        return [data]
    if len(lists) < len(values) and data.keys() & _OPTIONS:
        raise InvalidData(
            f"The JSON object has the keys {listed(map(repr, data))}. Options need `data` or "
            "`dataset_id` beside them, in a request's body and not in an uploaded file."
        )
    if len(lists) == 1 and (isinstance(lists[0], LongList) or _holds_rows(lists[0])):
        return lists[0]
    columns = [value for value in values if isinstance(value, list)]
    if not values or len(columns) < len(values):
        return [data]
    if len(set(map(len, columns))) > 1:
        raise InvalidData("The JSON object's lists must be of one length to be read as columns.")
    return [dict(zip(data, row, strict=True)) for row in zip(*columns, strict=True)]


def _holds_rows(values: list[Any]) -> bool:
    return bool(values) and isinstance(values[0], dict | list)


def _from_pandas(data: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    """What DataFrame.to_json writes: cells by column and index, or by index and column."""
    inner = next(iter(data.values()))
    if all(map(str.isdecimal, data)) and not all(map(str.isdecimal, inner)):
        return list(data.values())
    rows: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, cells in data.items():
        for index, value in cells.items():
            rows[index][name] = value
    return list(rows.values())


def _from_lists(batches: Batches, reading: Reading) -> Table:
    blocks: list[Any] = []
    for done, rows in batches:
        width = len(blocks[0][0] if blocks else rows[0])
        if set(map(len, rows)) != {width}:
            row = next(row for row, values in enumerate(rows) if len(values) != width)
            raise InvalidData(
                f"Row {done + row + 1} has {len(rows[row])} values, but row 1 has {width}."
            )
        reading.check_shape(done + len(rows), width)
        cells = list(chain.from_iterable(rows))
        plain = _are_plain_numbers(cells)
        blocks.append(np.array(cells, np.float64).reshape(-1, width) if plain else rows)
    if all(isinstance(block, np.ndarray) for block in blocks):
        return matrix_table(np.concatenate(blocks), reading)
    parts = (
        b.T if isinstance(b, np.ndarray) else map(_column, zip(*b, strict=True)) for b in blocks
    )
    columns = list(map(_join, zip(*parts, strict=True)))
    return assemble(None, columns, reading, is_matrix=True, typed=True)


def _from_records(batches: Batches, reading: Reading) -> Table:
    parts: dict[str, list[Cells]] = {}
    for done, rows in batches:
        keys = dict.fromkeys(parts)
        for row in rows:
            if row.keys() != keys.keys():
                keys |= row
        reading.check_shape(done + len(rows), len(keys))
        for key in keys:
            if key not in parts:
                parts[key] = [np.full(done, np.nan)] if done else []
            parts[key].append(_column_or_vectors([row.get(key) for row in rows]))
    return assemble_typed(list(parts), list(map(_join, parts.values())), reading)


def _join(parts: Sequence[Cells]) -> Cells:
    """One column from its batches. If they differ in kind, it is judged again as a whole."""
    if len(parts) == 1:
        return parts[0]
    arrays = [part for part in parts if isinstance(part, np.ndarray)]
    if len(arrays) == len(parts) and len({part.shape[1:] for part in arrays}) == 1:
        return np.concatenate(arrays)
    kinds = {part.dtype for part in parts if isinstance(part, pl.Series)}
    if len(kinds) == 1 and all(part.ndim == 1 and np.isnan(part).all() for part in arrays):
        nothing = pl.Series(dtype=kinds.pop())
        return pl.concat(p if isinstance(p, pl.Series) else nothing.clear(len(p)) for p in parts)
    return _column([value for part in parts for value in _values(part)])


def _values(part: Cells) -> list[Any]:
    if isinstance(part, pl.Series):
        return part.to_list()
    if part.ndim > 1:
        return list(part.tolist())
    return [None if v != v else int(v) if v.is_integer() else v for v in part.tolist()]


def _are_plain_numbers(values: Sequence[Any]) -> bool:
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


def _column(values: Sequence[Any]) -> Cells:
    if _are_plain_numbers(values):
        return np.array(values, np.float64)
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
