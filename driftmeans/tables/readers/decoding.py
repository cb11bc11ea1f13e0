"""Bytes as UTF-8 text. chardet names the encoding, unless the sender has."""

import re

import chardet

from driftmeans.errors import InvalidOption
from driftmeans.tables.readers.content import Content
from driftmeans.tables.readers.context import Reading

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# A table holds too little prose for a free choice. With cp1250 or cp1251 in this list, ordinary
# Western files would be misread.
_WESTERN, _EAST_ASIAN = ("cp1252",), ("gb18030", "big5", "cp932", "cp949")
# chardet takes the öl of Köln for one Chinese character, so it is offered those encodings only
# for bytes such as no Western word has: three in a row beyond ASCII, other than €€€.
_NOT_WESTERN = re.compile(rb"([\x80-\xff])(?!\1\1)[\x80-\xff]{2}")
_EVIDENCE_BYTES = 2**18  # As far as chardet looks to tell legacy encodings apart.
_IN_WORD = r'[^\s,;|"]{0,20}'


def decode(content: Content, reading: Reading) -> Content:
    if declared := reading.options.encoding or reading.charset:
        return _transcode(content, declared, reading)
    # New rows are too few to judge by, so they are in Unicode or in the training file's encoding.
    trained = reading.training_layout.encoding if reading.training_layout else None
    may_be_asian = not reading.by_version_1 and _NOT_WESTERN.search(content.data[:_EVIDENCE_BYTES])
    found = chardet.detect(
        bytes(content.data),
        max_bytes=len(content.data) + 1,
        include_encodings=[*_UNICODE, *_WESTERN, *(_EAST_ASIAN if may_be_asian else ())],
        compat_names=False,
    )["encoding"]
    if found in ("ascii", "utf-8"):
        return content
    if found in _UNICODE:
        return _transcode(content, found, reading)
    return _transcode(content, trained or found or "cp1252", reading, is_guess=not trained)


def _transcode(
    content: Content, encoding: str, reading: Reading, *, is_guess: bool = False
) -> Content:
    try:
        text = str(content.data, encoding, "replace").removeprefix("\ufeff")
        decoded = Content(text.encode())
    except (LookupError, ValueError) as error:
        raise InvalidOption(f"The `encoding` or charset cannot be used: {error}.") from error
    reading.encoding = None if encoding in _UNICODE and not reading.options.encoding else encoding
    if is_guess and not text.isascii():
        reading.note(
            "encoding-guessed",
            f"The file is not valid UTF-8, so it was read as {encoding}, which gives "
            f"{_word_with(text, '[^ -~]')}. If that is wrong, send `encoding`, such as cp1251 for "
            "Cyrillic, cp1250 for Central European, or utf-8 if only a stray byte is amiss.",
        )
    elif damaged := text.count("\ufffd"):
        reading.note(
            "undecodable-bytes",
            f"{damaged:,} character(s) are not valid {encoding} and were replaced, as in "
            f"{_word_with(text, chr(0xFFFD))}. If that is wrong, send another `encoding`.",
        )
    return decoded


def _word_with(text: str, character: str) -> str:
    """The word around the first such character that is no control character, and its line."""
    found = re.search(rf"{character}(?<![\0-\x1f])", text)
    place = found.start() if found else 0
    before = re.findall(f"{_IN_WORD}\\Z", text[max(0, place - 20) : place])[0]
    after = re.findall(f"(?s)^.?{_IN_WORD}", text[place : place + 21])[0]
    return f"{before + after!r} in line {text.count(chr(10), 0, place) + 1}"
