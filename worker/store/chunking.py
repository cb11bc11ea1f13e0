"""Streams of bytes that come in pieces of any size."""

from collections.abc import Iterable, Iterator
from itertools import chain

Pieces = Iterable[bytes | memoryview]


def cut(pieces: Pieces, size: int) -> Iterator[bytes]:
    """The same bytes as chunks of `size`, and a last one that is shorter or empty."""
    pending = bytearray()
    for piece in pieces:
        rest = memoryview(piece).cast("B")
        while len(pending) + len(rest) >= size:
            head, rest = rest[: size - len(pending)], rest[size - len(pending) :]
            yield b"".join((pending, head))
            pending.clear()
        pending += rest
    yield bytes(pending)


def is_longer(pieces: Pieces, limit: float) -> tuple[bool, Pieces]:
    """Whether there are more than `limit` bytes, and the pieces again from their start."""
    rest, head, size = iter(pieces), [], 0
    for piece in rest:
        head.append(piece)
        size += memoryview(piece).nbytes
        if size > limit:
            break
    return size > limit, chain(head, rest)
