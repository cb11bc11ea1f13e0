"""Parsed JSON as a table (a list of objects) or a matrix (a list of lists)."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from typing import Any

import numpy as np

from driftmeans.errors import InvalidData
from driftmeans.tables.names import free_name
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
from driftmeans.tables.readers.json_objects import rows_in
from driftmeans.tables.readers.json_text import LongList
from driftmeans.tables.readers.numerals import looks_numeric
from driftmeans.tables.readers.vectors import Cells
from driftmeans.tables.schema import MISSING_WORDS
from driftmeans.tables.table import Table

Batches = Iterator[tuple[int, list[Any]]]  # Rows, and how many came before them.


def table_from_json(data: Any, reading: Reading) -> Table:
    if isinstance(data, dict):
        data = rows_in(data, reading)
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
    if _starts_with_names(first):
        return _from_lists(_numbered(chain([first[1:]], batches), list), reading, header=first[0])
    return _from_lists(_numbered(chain([first], batches), list), reading)


def _starts_with_names(rows: list[Any]) -> bool:
    """Whether the first list is a header, as from Google Sheets: words alone, above some number."""
    if list(map(type, rows[:2])) != [list, list] or len(rows[0]) != len(rows[1]):
        return False
    all_words = all(isinstance(name, str) and name[:1].isalpha() for name in rows[0])
    numbers = [name for name, cell in zip(*rows[:2], strict=True) if looks_numeric(str(cell))]
    return all_words and any(name not in MISSING_WORDS for name in numbers)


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


def _from_lists(batches: Batches, reading: Reading, header: list[str] | None = None) -> Table:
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
    if header is None and list not in map(type, blocks):
        return matrix_table(np.concatenate(blocks), reading)
    parts = (
        b.T if isinstance(b, np.ndarray) else map(as_column, zip(*b, strict=True)) for b in blocks
    )
    columns = list(map(join, zip(*parts, strict=True)))
    return assemble(header, columns, reading, is_matrix=header is None, typed=True)


def _from_records(batches: Batches, reading: Reading) -> Table:
    parts: dict[str, list[Cells]] = {}
    for done, rows in batches:
        columns: dict[str, Cells] = {}
        for name, cells in _flat_columns(rows, "", done, reading):
            # A key may be `a.b`, beside b within a.
            columns[free_name(name, columns) if name in columns else name] = cells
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
