"""JSON and JSON Lines, parsed within bounds on size, nesting and memory."""

import re
import secrets
from itertools import pairwise
from typing import Any

import numpy as np
from pydantic_core import from_json

from service.formats.context import check_expanded
from worker.limits import Limits
from worker.problems import TooLarge, UnreadableFile

_PIECE_BYTES = 2**19
_CONTAINER_BYTES, _VALUE_BYTES = 80, 32  # About what Python spends on each.
_QUOTE, _COMMA = b'",'
_SECOND_LINE = re.compile(rb"\s*[\[{][^\r\n]*[\]}][ \t]*[\r\n]\s*[\[{]")
_IS_MARK = np.isin(np.arange(256), list(b'[]{}",'))
_DEPTH_CHANGE = np.isin(np.arange(256), list(b"[{")).astype(np.int8)
_DEPTH_CHANGE[list(b"]}")] = -1


def check_json_size(size: int, limits: Limits) -> None:
    if size > limits.max_json_bytes:
        raise TooLarge(
            f"The JSON is larger than {limits.max_json_bytes.human_readable()} "
            "(DRIFTMEANS_MAX_JSON_BYTES). Send large data as CSV, Parquet or .npy."
        )


def parse_json(body: bytes, limits: Limits) -> Any:
    """NaN and Infinity are let through, so that an error can name their row and column."""
    return _parse(body, _survey(body, limits))


def parse_json_lines(body: bytes, limits: Limits) -> Any:
    """One JSON value, or the list of them if there is one to a line."""
    cuts = _survey(body, limits)
    if not _SECOND_LINE.match(body):
        return _parse(body, cuts)
    values = []
    for number, line in enumerate(body.splitlines(), 1):
        try:
            if line.strip():
                values.append(from_json(line))
        except ValueError as error:
            cause = str(error).replace(" line 1", "")
            raise UnreadableFile(f"Line {number} is not valid JSON: {cause}.") from error
    return values


def _parse(body: bytes, cuts: list[int]) -> Any:
    if len(cuts) > 1 and (document := _parse_in_pieces(body, cuts)) is not None:
        return document
    try:
        return from_json(body)
    except ValueError as error:
        raise UnreadableFile(f"The JSON is not valid: {error}.") from error


def _parse_in_pieces(body: bytes, cuts: list[int]) -> Any:
    """Parse a long list of rows a piece at a time, since the parser stops all other threads.

    The cuts are commas between rows. Returns None unless they all lie in one list, which is the
    document or a field of it.
    """
    placeholder = secrets.token_hex()
    try:
        rows = []
        for start, end in pairwise(cuts):
            rows += from_json(b"[%b]" % body[start + 1 : end])
        document = from_json(
            b'%b,"%b"%b' % (body[: cuts[0]], placeholder.encode(), body[cuts[-1] :])
        )
    except ValueError:
        return None
    for outer in document.values() if isinstance(document, dict) else [document]:
        if isinstance(outer, list) and placeholder in outer:
            place = outer.index(placeholder)
            outer[place : place + 1] = rows
            return document
    return None


def _survey(body: bytes, limits: Limits) -> list[int]:
    """Check the limits before anything is built, and find a comma between rows in each piece."""
    check_json_size(len(body), limits)
    if len(body) < _PIECE_BYTES and body.count(b"[") + body.count(b"{") <= limits.max_json_depth:
        return []
    if b"\\" in body:
        body = body.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    row_depth = 1 if re.match(rb"\s*\[", body) else 2
    cuts: list[int] = []
    depth = quotes = memory = 0
    for start in range(0, len(body), _PIECE_BYTES):
        piece = np.frombuffer(body, np.uint8)[start : start + _PIECE_BYTES]
        places = np.flatnonzero(_IS_MARK.take(piece))
        is_quote = piece[places] == _QUOTE
        places = places[(np.cumsum(is_quote) + quotes) % 2 == 0]
        changes, commas = _DEPTH_CHANGE.take(piece[places]), piece[places] == _COMMA
        depths = depth + np.cumsum(changes)
        if depths.max(initial=0) > limits.max_json_depth:
            raise TooLarge(
                f"The JSON is nested more than {limits.max_json_depth} levels deep "
                "(DRIFTMEANS_MAX_JSON_DEPTH). Send a list of rows."
            )
        memory += int(_CONTAINER_BYTES * (changes > 0).sum() + _VALUE_BYTES * commas.sum())
        check_expanded(memory, limits)
        cuts += (start + places[commas & (depths == row_depth)][-1:]).tolist()
        depth, quotes = depth + int(changes.sum()), quotes + int(is_quote.sum())
    return cuts[:-1]
