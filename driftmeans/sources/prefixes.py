"""The places that the operator lets `source` read, as DRIFTMEANS_SOURCES lists them."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote

from driftmeans.errors import InvalidOption, SourceNotAllowed

_ENTRY = re.compile(r"(?:(?P<owner>[^=/]+)=)?(?P<url>(?:file://)?/.*|s3://.+)")
_S3_PREFIX = re.compile(r"s3://(?P<key>[^/?]*@)?(?P<path>[^/?@]+[^?]*)(?P<query>\?.*)?")


@dataclass(frozen=True)
class Location:
    """A path as its steps, so that `/data` is no prefix of `/data-private`."""

    in_s3: bool
    steps: tuple[str, ...]  # In S3, the first is the bucket.

    @classmethod
    def parse(cls, url: str) -> Self:
        """Nothing in a caller's URL is a host, a key or an option. A `?` is a wildcard."""
        if url.startswith("s3://"):
            return cls.of(url.removeprefix("s3://"), in_s3=True)
        if url.startswith("file:///"):
            return cls.of(unquote(url.removeprefix("file://")), in_s3=False)
        raise InvalidOption(
            "`source` must be a file:///PATH or s3://BUCKET/PATH URL, or a list of them."
        )

    @classmethod
    def of(cls, path: str, *, in_s3: bool) -> Self:
        return cls(in_s3, tuple(step for step in path.split("/") if step not in ("", ".")))

    @property
    def path(self) -> str:
        return ("" if self.in_s3 else "/") + "/".join(self.steps)

    @property
    def url(self) -> str:
        """For messages."""
        return ("s3://" if self.in_s3 else "file://") + self.path

    def __truediv__(self, name: str) -> "Location":
        return Location(self.in_s3, (*self.steps, name))

    def holds(self, other: "Location") -> bool:
        return self.in_s3 == other.in_s3 and other.steps[: len(self.steps)] == self.steps

    def without_links(self) -> "Location":
        return self if self.in_s3 else Location.of(os.path.realpath(self.path), in_s3=False)


@dataclass(frozen=True)
class Prefix:
    owner: str | None  # None for every owner.
    location: Location
    # The bucket's URL with the operator's key and options, which is never stored or shown.
    connection: str | None = field(repr=False)

    @classmethod
    def parse(cls, entry: str) -> Self:
        found = _ENTRY.fullmatch(entry)
        url, connection = found["url"] if found else "", None
        if s3 := _S3_PREFIX.fullmatch(url):
            location = Location.of(s3["path"], in_s3=True)
            connection = f"s3://{s3['key'] or ''}{location.steps[0]}{s3['query'] or ''}"
        elif url.startswith(("file:///", "/")):
            location = Location.of(url, in_s3=False) if url[0] == "/" else Location.parse(url)
        else:
            raise ValueError(
                "each entry must be PREFIX or OWNER=PREFIX, where PREFIX is file:///PATH or "
                "s3://BUCKET/PATH"
            )
        if ".." in location.steps:
            raise ValueError("a prefix must not hold `..`")
        return cls(found["owner"] if found else None, location, connection)


class Access:
    """What one owner may read."""

    def __init__(self, entries: Iterable[str], owner: str) -> None:
        self._prefixes = [p for p in map(Prefix.parse, entries) if p.owner in (None, owner)]

    def prefix_of(self, location: Location) -> Prefix:
        """Judged from the path's text alone, so that a refusal cannot depend on what exists."""
        if ".." in location.steps or "\0" in location.path:
            raise not_allowed()
        return _longest([p for p in self._prefixes if p.location.holds(location)])

    def prefix_of_target(self, target: Location) -> Prefix:
        """The same for a path without links. A prefix may itself be a link."""
        return _longest([p for p in self._prefixes if p.location.without_links().holds(target)])


def _longest(prefixes: list[Prefix]) -> Prefix:
    if not prefixes:
        raise not_allowed()
    return max(prefixes, key=lambda prefix: len(prefix.location.steps))


def not_allowed() -> SourceNotAllowed:
    return SourceNotAllowed(
        "`source` leads outside the places that you may read. The service's operator lists those "
        "in DRIFTMEANS_SOURCES, and by default there are none."
    )
