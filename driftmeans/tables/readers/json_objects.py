"""Find the rows in a JSON object, as data frames and web APIs wrap them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from driftmeans.errors import InvalidData
from driftmeans.options import Arrays, Options
from driftmeans.tables.names import free_name, listed
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.readers.json_columns import kinds_of
from driftmeans.tables.readers.json_text import LongList

Object = dict[str, Any]

# Some options have names that a web API's reply may have too.
_OPTIONS = {*Options.model_fields, *Arrays.model_fields, "job_id"}
_OPTIONS -= {"name", "tags", "source", "model", "text", "features"}


def rows_in(data: Object, reading: Reading) -> Any:
    """An object holds a list of rows under some key, or it holds columns, or it is one row."""
    kinds, known = set(map(type, data.values())), set(reading.trained.sent_names)
    if is_split(data):
        return _from_split(data["columns"], data["data"])
    if not kinds <= {list, LongList} and kinds != {dict}:
        if 2 * len(known & data.keys()) > min(len(known), len(data)):
            return [data]
        _check_no_options(data)
    if kinds == {list} and len(data) > 1 and len(set(map(len, data.values()))) == 1:
        return _from_columns(data)
    if (rows := _only_list_of_rows(data, reading)) is not None:
        return rows
    if kinds == {dict}:
        return _from_keyed(data, reading)
    return _from_columns(data) if kinds == {list} else [data]


def is_split(data: Object) -> bool:
    """Whether pandas wrote it with orient="split": the names once, and each row as a list."""
    return data.keys() - {"index"} == {"columns", "data"} and _holds_rows(data["data"])


def _holds_rows(values: Any) -> bool:
    is_list = isinstance(values, list) and bool(kinds_of(values[:1]) & {dict, list})
    return is_list or isinstance(values, LongList)


def _check_no_options(data: Object) -> None:
    if data.keys() & _OPTIONS:
        raise InvalidData(
            f"The JSON object has the keys {listed(map(repr, data))}. Options need `data` or "
            "`dataset_id` beside them, in a request's body and not in an uploaded file."
        )


def _lists_of_rows(data: Object, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in data.items():
        if _holds_rows(value):
            yield prefix + key, value
        elif isinstance(value, dict) and not prefix:  # As in Elasticsearch's hits.hits.
            yield from _lists_of_rows(value, f"{key}.")


def _only_list_of_rows(data: Object, reading: Reading) -> Any:
    found = dict(_lists_of_rows(data))
    if len(found) > 1 and "data" not in found and not reading.by_version_1:
        raise InvalidData(
            f"The JSON object holds several lists of rows: {listed(map(repr, found))}. Send one."
        )
    return found.get("data", next(iter(found.values()), None))


def _from_split(names: Any, rows: list[Any] | LongList) -> LongList:
    def named(row: Any) -> Object:
        if not (type(names) is type(row) is list and len(names) == len(row)):
            raise InvalidData("Each row of `data` must be a list as long as `columns`.")
        return dict(zip(map(str, names), row, strict=True))

    batches = rows.batches if isinstance(rows, LongList) else lambda: iter([rows])
    return LongList(lambda: (list(map(named, batch)) for batch in batches()))


def _from_columns(data: dict[str, list[Any]]) -> list[Object]:
    if len(set(map(len, data.values()))) > 1:
        raise InvalidData("The JSON object's lists must be of one length to be read as columns.")
    return [dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True)]


def _from_keyed(data: dict[str, Object], reading: Reading) -> list[Object]:
    """Cells by column and then by row, as pandas writes them, or rows by their keys."""
    first = next(iter(data.values()))
    if not _has_rows_outside(data, first, reading):
        rows: dict[str, Object] = defaultdict(dict)
        for name, cells in data.items():
            for index, value in cells.items():
                rows[index][name] = value
        return list(rows.values())
    if all(map(str.isdecimal, data)):
        return list(data.values())
    return [{free_name("id", first): key} | row for key, row in data.items()]


def _has_rows_outside(data: dict[str, Object], first: Object, reading: Reading) -> bool:
    """Rows are numbered, or mix text with numbers, or else are more than the columns."""
    known = set(reading.trained.sent_names)
    if known & data.keys() or known & first.keys():
        return not known & data.keys()
    if all(map(str.isdecimal, first)) or all(map(str.isdecimal, data)):
        return not all(map(str.isdecimal, first))
    are_text = [{isinstance(cell, str) for cell in cells.values()} for cells in data.values()]
    if len(set().union(*are_text)) > 1:
        return len(are_text[0]) > 1
    outside = len(data) > len(first)
    reading.note(
        "json-orientation",
        f"Keys such as {next(iter(data))[:80]!r} were read as {'rows' if outside else 'columns'}. "
        "If that is wrong, send a list with one object for each row.",
    )
    return outside
