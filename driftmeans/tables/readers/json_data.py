"""Parsed JSON as a table (a list of objects) or a matrix (a list of lists)."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from types import NoneType
from typing import Any

import numpy as np
import polars as pl

from driftmeans.errors import InvalidData
from driftmeans.options import Arrays, Options
from driftmeans.tables.names import listed
from driftmeans.tables.readers.assembly import assemble, matrix_table
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.readers.dialect import is_sentence
from driftmeans.tables.readers.json_text import LongList
from driftmeans.tables.readers.numerals import LIKE_THOUSANDS
from driftmeans.tables.readers.vectors import Cells, with_gaps
from driftmeans.tables.table import EXACT_INTEGERS, Floats, Table

Batches = Iterator[tuple[int, list[Any]]]  # Rows, and how many came before them.

_NUMBERS = {int, float, NoneType}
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
    if not set(map(type, cells)) <= {str, NoneType}:
        return False
    return bool(reading.trained.names) or any(map(is_sentence, filter(None, cells)))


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
    if len(lists) < len(values) and data.keys() & reading.trained.sent_names:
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
        matrix = _as_matrix(rows)
        blocks.append(rows if matrix is None else matrix)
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
        columns = dict(_flat_columns(rows, "", done, reading))
        reading.check_shape(done + len(rows), len(parts | columns))
        for name in parts | columns:
            earlier = parts.setdefault(name, [np.full(done, np.nan)] * bool(done))
            earlier.append(columns[name] if name in columns else np.full(len(rows), np.nan))
    joined = {name: _join(batches) for name, batches in parts.items()}
    # An object that is null in one batch has fields in another.
    parents = {name[: dot.start()] for name in joined for dot in re.finditer(r"\.", name)}
    names = [name for name in joined if name not in parents or not _is_empty(joined[name])]
    return assemble(names, list(map(joined.__getitem__, names)), reading, typed=True)


def _flat_columns(
    rows: list[dict[str, Any]], prefix: str, done: int, reading: Reading
) -> Iterator[tuple[str, Cells]]:
    """Each field of a nested object is a column of its own, such as `stats.spend`."""
    keys = dict.fromkeys(chain.from_iterable(rows))
    reading.check_size(done + len(rows), len(keys))
    for key in keys:
        name, values = prefix + key, list(map(dict.get, rows, repeat(key)))
        kinds = set(map(type, values)) - {NoneType}
        if dict not in kinds or name in reading.named_as_text:
            yield name, _column(values, kinds)
            continue
        yield name, _column([None if type(value) is dict else value for value in values])
        objects = [value if type(value) is dict else {} for value in values]
        yield from _flat_columns(objects, f"{name}.", done, reading)


def _is_empty(cells: Cells) -> bool:
    return isinstance(cells, np.ndarray) and bool(np.isnan(cells).all())


def _join(parts: Sequence[Cells]) -> Cells:
    """One column from its batches. If they differ in kind, it is judged again as a whole."""
    if len(parts) == 1:
        return parts[0]
    arrays = [part for part in parts if isinstance(part, np.ndarray)]
    if len(arrays) == len(parts) and len({part.shape[1:] for part in arrays}) == 1:
        return np.concatenate(arrays)
    kinds = {part.dtype for part in parts if isinstance(part, pl.Series)}
    if len(kinds) == 1 and all(map(_is_empty, arrays)):
        nothing = pl.Series(dtype=kinds.pop())
        return pl.concat(p if isinstance(p, pl.Series) else nothing.clear(len(p)) for p in parts)
    return _column(list(chain.from_iterable(map(_values, parts))))


def _values(part: Cells) -> list[Any]:
    if isinstance(part, pl.Series):
        return part.to_list()
    if part.ndim > 1:
        return [None if _is_empty(row) else _values(row) for row in part]
    return [None if v != v else int(v) if v.is_integer() else v for v in part.tolist()]


def _as_floats(values: Sequence[Any], kinds: set[type]) -> Floats | None:
    """None unless every value is null or a number that float64 holds exactly."""
    if not kinds <= _NUMBERS:
        return None
    try:
        floats = np.array(values, np.float64)
    except OverflowError:
        return None
    large = np.flatnonzero(np.abs(floats) >= EXACT_INTEGERS).tolist() if int in kinds else ()
    return None if any(type(values[place]) is int for place in large) else floats


def _as_matrix(rows: Sequence[list[Any]]) -> Floats | None:
    """None unless the lists are equally long and hold only such numbers."""
    if len(set(map(len, rows))) > 1 or not rows[0]:
        return None
    cells = list(chain.from_iterable(rows))
    floats = _as_floats(cells, set(map(type, cells)))
    return None if floats is None else floats.reshape(len(rows), -1)


def _column(values: Sequence[Any], kinds: set[type] | None = None) -> Cells:
    """`kinds` holds the types of the values that are not null, if they are known."""
    kinds = kinds or set(map(type, values)) - {NoneType}
    if (floats := _as_floats(values, kinds)) is not None:
        return floats
    if kinds == {list}:
        vectors = _as_matrix([value for value in values if value is not None])
        if vectors is not None:
            return with_gaps(vectors, np.array([value is not None for value in values]))
    if kinds == {bool}:
        return pl.Series(values, dtype=pl.Boolean)
    if kinds == {int} and max(map(abs, filter(None, values))) < 2**63:
        return pl.Series(values, dtype=pl.Int64)
    return pl.Series(values if kinds == {str} else list(map(_as_text, values)), dtype=pl.String)


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return re.sub(LIKE_THOUSANDS, r"\g<0>0", json.dumps(value, ensure_ascii=False))
