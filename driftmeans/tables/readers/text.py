"""Bytes as UTF-8 text. Plain ASCII, as most large files are, is used where it lies."""

import io
import mmap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import charset_normalizer
import numpy as np
from numpy.typing import NDArray

from driftmeans.errors import InvalidOption, TooLarge, UnreadableFile

Content = bytes | mmap.mmap

LONGEST_LINE = 2**22
_STEP_BYTES = 2**20


@dataclass(frozen=True)
class Text:
    content: Content
    source: bytes | IO[bytes]  # The same, for readers that take no memory map.

    @classmethod
    def of(cls, content: bytes) -> "Text":
        return cls(content, content)

    def __contains__(self, part: str) -> bool:
        return self.content.find(part.encode(), 0) >= 0

    def lines(self) -> Iterator[str]:
        file = io.BytesIO(self.content)
        with io.TextIOWrapper(file, encoding="utf-8", newline="") as stream:
            while line := stream.readline(LONGEST_LINE):
                if len(line) == LONGEST_LINE:
                    raise TooLarge(f"A line is longer than {LONGEST_LINE:,} characters.")
                yield line

    def count_lines(self) -> int | None:
        """How many lines there are, or None if any ends in a bare carriage return."""
        has_returns = "\r" in self
        count = int(self.content[-1:] != b"\n")
        for piece, following in zip(_pieces(self.content), _pieces(self.content, 1), strict=False):
            count += int(np.count_nonzero(piece == ord("\n")))
            if (
                has_returns
                and ((piece[: len(following)] == ord("\r")) & (following != ord("\n"))).any()
            ):
                return None
        return count


def _pieces(content: Content, start: int = 0) -> Iterator[NDArray[np.uint8]]:
    data = np.frombuffer(content, np.uint8)[start:]
    return (data[at : at + _STEP_BYTES] for at in range(0, len(content), _STEP_BYTES))


def decode(
    content: Content, path: IO[bytes] | None, *, encoding: str | None, usual: str | None = None
) -> Text:
    """`usual` is the encoding to expect, if the text is not UTF-8."""
    if encoding is not None:
        try:
            return Text.of(str(content, encoding).removeprefix("\ufeff").encode())
        except (LookupError, ValueError) as error:
            raise InvalidOption(
                f"The file cannot be read with this `encoding`: {error}."
            ) from error
    wide = 0 in content[:2]  # UTF-16 with no byte-order mark.
    if not wide and all(piece.max() < 128 for piece in _pieces(content)):
        return Text(content, path) if path else Text.of(bytes(content))
    encodings = ["utf_16_le", "utf_16_be"] if wide else ["utf_8", "utf_16", usual or "cp1252"]
    # Tables are not prose: no "mess" rules an encoding out, and valid UTF-8 is never chance.
    matches = charset_normalizer.from_bytes(bytes(content), cp_isolation=encodings, threshold=1e3)
    best = min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset, default=None)
    if best is None:
        raise UnreadableFile(
            "The file is in no format that we read, nor is it text in UTF-8, UTF-16 or "
            "Windows-1252. If it is text, name its `encoding`."
        )
    if best.encoding == "utf_8" and not best.bom:
        return Text(content, path or bytes(best.raw))
    return Text.of(str(best).removeprefix("\ufeff").encode())
