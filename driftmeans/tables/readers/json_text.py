"""JSON and JSON Lines, parsed within bounds on size, nesting and memory."""

import re
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from pydantic_core import from_json

from driftmeans.errors import TooLarge, UnreadableFile
from driftmeans.limits import Limits
from driftmeans.tables.readers.context import check_expanded

_PIECE_BYTES = 2**17
_CONTAINER_BYTES, _VALUE_BYTES = 80, 32  # About what Python spends on each.
_QUOTE, _COMMA = b'",'
_LINE_BYTES = 2**21
_MARKS = bytes(byte in b'[]{}",' for byte in range(256))
_DEPTH_CHANGE = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)


@dataclass(frozen=True)
class LongList:
    """Rows that are parsed a batch at a time.

    Parsed at once, a million rows would stop every other thread for a second, and take ten times
    the memory of their table.
    """

    batches: Callable[[], Iterator[list[Any]]]


def check_json_size(size: int, limits: Limits) -> None:
    if size > limits.max_json_bytes:
        raise TooLarge(
            f"The JSON is larger than {limits.max_json_bytes.human_readable()} "
            "(DRIFTMEANS_MAX_JSON_BYTES). Send large data as CSV, Parquet or .npy."
        )


def parse_json(body: bytes, limits: Limits) -> Any:
    _survey(body, limits)
    return _parse(body)


def parse_rows(body: bytes, limits: Limits) -> Any:
    """Like `parse_json`, but JSON Lines, a long list and a long `data` field become a LongList."""
    cuts = _survey(body, limits)
    if _has_a_value_a_line(body):
        return LongList(lambda: _batches_of_lines(body))
    if len(cuts) < 2:
        return _parse(body)
    # Parse all but the middle of the list, to learn where the list stands.
    middle = secrets.token_hex()
    with suppress(ValueError):
        document = from_json(b'%b,"%b"%b' % (body[: cuts[0]], middle.encode(), body[cuts[-1] :]))
        outer = document.get("data") if isinstance(document, dict) else document
        if isinstance(outer, list) and (place := outer.index(middle)):
            rows = LongList(lambda: _batches(outer[:place], body, cuts, outer[place + 1 :]))
            return rows if outer is document else document | {"data": rows}
    return _parse(body)


def _has_a_value_a_line(body: bytes) -> bool:
    """Within one JSON value, a bracket that closes is never followed by one that opens."""
    lines = filter(None, map(bytes.strip, body[:_LINE_BYTES].splitlines()))
    return next(lines, b"").endswith((b"]", b"}")) and next(lines, b"").startswith((b"[", b"{"))


def _parse(body: bytes) -> Any:
    """NaN and Infinity are let through, so that an error can name their row and column."""
    try:
        return from_json(body)
    except ValueError as error:
        raise UnreadableFile(f"The JSON is not valid: {error}.") from error


def _batches(
    first: list[Any], body: bytes, cuts: list[int], last: list[Any]
) -> Iterator[list[Any]]:
    yield first
    for start, end in pairwise(cuts):
        try:
            yield from_json(b"[%b]" % body[start + 1 : end])
        except ValueError as error:
            raise UnreadableFile(f"The JSON is not valid after byte {start:,}: {error}.") from error
    yield last


def _batches_of_lines(body: bytes) -> Iterator[list[Any]]:
    start = number = 0
    while start < len(body):
        end = body.find(b"\n", start + _PIECE_BYTES) + 1 or len(body)
        rows = []
        for line in body[start:end].splitlines():
            number += 1
            try:
                if line.strip():
                    rows.append(from_json(line))
            except ValueError as error:
                cause = str(error).replace(" line 1", "")
                raise UnreadableFile(f"Line {number} is not valid JSON: {cause}.") from error
        yield rows
        start = end


def _survey(body: bytes, limits: Limits) -> list[int]:
    """Check the limits before anything is built. Returns commas between the longest list's rows."""
    check_json_size(len(body), limits)
    if len(body) < _PIECE_BYTES and body.count(b"[") + body.count(b"{") <= limits.max_json_depth:
        return []
    if b"\\" in body:
        body = body.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    row_depth = 1 if re.match(rb"\s*\[", body) else 2
    cuts: dict[int, list[int]] = defaultdict(list)
    depth = quotes = memory = lists = 0
    for start in range(0, len(body), _PIECE_BYTES):
        piece = body[start : start + _PIECE_BYTES]
        places = np.flatnonzero(np.frombuffer(piece.translate(_MARKS), np.bool_))
        marks = np.frombuffer(piece, np.uint8).take(places)
        is_quote = marks == _QUOTE
        outside = np.bitwise_xor.accumulate(is_quote) == quotes % 2
        changes, commas = _DEPTH_CHANGE.take(marks) * outside, (marks == _COMMA) & outside
        depths = depth + np.cumsum(changes, dtype=np.int32)
        if depths.max(initial=0) > limits.max_json_depth:
            raise TooLarge(
                f"The JSON is nested more than {limits.max_json_depth} levels deep "
                "(DRIFTMEANS_MAX_JSON_DEPTH). Send a list of rows."
            )
        memory += _CONTAINER_BYTES * int(np.count_nonzero(changes > 0))
        memory += _VALUE_BYTES * int(np.count_nonzero(commas))
        check_expanded(memory, limits)
        if (depths < row_depth).any():
            lists += 1
        else:
            cuts[lists] += (start + places[commas & (depths == row_depth)][-1:]).tolist()
        depth, quotes = depth + int(changes.sum()), quotes + int(np.count_nonzero(is_quote))
    return max(cuts.values(), key=len, default=[])
