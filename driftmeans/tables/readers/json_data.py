"""Parsed JSON as a table (a list of objects) or a matrix (a list of lists)."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from typing import Any

import numpy as np

from driftmeans.errors import InvalidData
from driftmeans.options import Arrays, Options
from driftmeans.tables.names import listed
from driftmeans.tables.readers.assembly import assemble, matrix_table
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.readers.dialect import is_sentence
from driftmeans.tables.readers.json_columns import (
    as_column,
    as_matrix,
    as_text,
    is_empty,
    join,
    kinds_of,
)
from driftmeans.tables.readers.json_text import LongList
from driftmeans.tables.readers.vectors import Cells
from driftmeans.tables.table import Table

Batches = Iterator[tuple[int, list[Any]]]  # Rows, and how many came before them.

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
    if _holds_texts(first, reading):
        rows = ([[text] for text in texts] for texts in chain([first], batches))
        return _from_lists(_numbered(rows, list), reading)
    return _from_lists(_numbered(chain([first], batches), list), reading)


def _holds_texts(cells: list[Any], reading: Reading) -> bool:
    """A plain list of texts is one column. New ones for a model may be as short as a word."""
    if not kinds_of(cells) <= {str}:
        return False
    return bool(reading.trained.names) or any(map(is_sentence, filter(None, cells)))


def _numbered(batches: Iterable[list[Any]], kind: type) -> Batches:
    done = 0
    for rows in batches:
        if set(map(type, rows)) != {kind}:
            row = [type(value) is kind for value in rows].index(False)
            raise InvalidData(
                f"Row {done + row + 1} is {as_text(rows[row])!s:.80}, but the rows must all be "
                'lists, as in [[1, 2], [3, 4]], or all be objects, as in [{"a": 1}, {"a": 2}].'
            )
        yield done, rows
        done += len(rows)


def _unwrap(data: dict[str, Any], reading: Reading) -> Any:
    """The rows in an object: its columns, a list of rows under some key, or itself."""
    kinds = set(map(type, data.values()))
    if kinds == {dict}:
        return _from_pandas(data)
    if not kinds <= {list, LongList}:
        if data.keys() & reading.trained.sent_names:
            return [data]
        _check_no_options(data)
    lists = [value for value in data.values() if isinstance(value, list | LongList)]
    if len(lists) == 1 and _holds_rows(lists[0]):
        return lists[0]
    return _from_columns(data) if kinds == {list} else [data]


def _check_no_options(data: dict[str, Any]) -> None:
    if data.keys() & _OPTIONS:
        raise InvalidData(
            f"The JSON object has the keys {listed(map(repr, data))}. Options need `data` or "
            "`dataset_id` beside them, in a request's body and not in an uploaded file."
        )


def _holds_rows(values: list[Any] | LongList) -> bool:
    return isinstance(values, LongList) or bool(kinds_of(values[:1]) & {dict, list})


def _from_columns(data: dict[str, list[Any]]) -> list[dict[str, Any]]:
    if len(set(map(len, data.values()))) > 1:
        raise InvalidData("The JSON object's lists must be of one length to be read as columns.")
    return [dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True)]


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
            row = [len(values) == width for values in rows].index(False)
            raise InvalidData(
                f"Row {done + row + 1} has {len(rows[row])} values, but row 1 has {width}."
            )
        reading.check_shape(done + len(rows), width)
        matrix = as_matrix(rows)
        blocks.append(rows if matrix is None else matrix)
    if list not in map(type, blocks):
        return matrix_table(np.concatenate(blocks), reading)
    parts = (
        b.T if isinstance(b, np.ndarray) else map(as_column, zip(*b, strict=True)) for b in blocks
    )
    columns = list(map(join, zip(*parts, strict=True)))
    return assemble(None, columns, reading, is_matrix=True, typed=True)


def _from_records(batches: Batches, reading: Reading) -> Table:
    parts: dict[str, list[Cells]] = {}
    for done, rows in batches:
        columns = dict(_flat_columns(rows, "", done, reading))
        reading.check_shape(done + len(rows), len(parts | columns))
        for name in parts | columns:
            earlier = parts.setdefault(name, [np.full(done, np.nan)] * bool(done))
            earlier.append(columns[name] if name in columns else np.full(len(rows), np.nan))
    joined = {name: join(batches) for name, batches in parts.items()}
    # An object that is null in one batch has fields in another.
    parents = {name[: dot.start()] for name in joined for dot in re.finditer(r"\.", name)}
    names = [name for name in joined if name not in parents or not is_empty(joined[name])]
    return assemble(names, list(map(joined.__getitem__, names)), reading, typed=True)


def _flat_columns(
    rows: list[dict[str, Any]], prefix: str, done: int, reading: Reading
) -> Iterator[tuple[str, Cells]]:
    """Each field of a nested object is a column of its own, such as `stats.spend`."""
    keys = dict.fromkeys(chain.from_iterable(rows))
    reading.check_size(done + len(rows), len(keys))
    for key in keys:
        name, values = prefix + key, list(map(dict.get, rows, repeat(key)))
        kinds = kinds_of(values)
        if dict not in kinds or name in reading.named_as_text:
            yield name, as_column(values, kinds)
            continue
        yield name, as_column([None if type(value) is dict else value for value in values])
        objects = [value if type(value) is dict else {} for value in values]
        yield from _flat_columns(objects, f"{name}.", done, reading)
