"""From the URLs in `source` to their files, in a fixed order and within the owner's prefixes."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any, NamedTuple

from driftmeans.errors import InvalidOption, TooLarge
from driftmeans.sources.files import ListedFile, bucket, cannot_read
from driftmeans.sources.prefixes import Access, Location

MOST_FILES = 200_000
_WILDCARD = re.compile(r"[*?\[]")
# Such as _SUCCESS, _temporary/ and .part-0.crc. Spark reads `_day=1/` as a partition all the same.
_MARKER = re.compile(r"\..*|_[^=]*|.*\$folder\$", re.DOTALL)
_NEVER_EMPTY = (".parquet", ".pq", ".npy")


class _Entry(NamedTuple):
    named: Location  # By way of any links.
    target: Location
    is_folder: bool
    size: int = 0
    modified: int = 0


def list_files(urls: Sequence[str], access: Access) -> list[ListedFile]:
    """The URLs keep their order, and the files of each go by name."""
    locations = list(map(Location.parse, urls))
    prefixes = list(map(access.prefix_of, locations))
    files: list[ListedFile] = []
    for location, prefix in zip(locations, prefixes, strict=True):
        tree = _Bucket(prefix.connection) if prefix.connection else _Disk(access)
        try:
            root = tree.find(prefix.location, prefix.location)
            pattern = location.steps[len(prefix.location.steps) :]
            found = list(islice(_matches(tree, root, pattern), MOST_FILES + 1 - len(files)))
        except OSError as error:
            raise cannot_read(location.url, error) from None
        if not found:
            raise InvalidOption(f"`source`: there is no file with data at {location.url}.")
        files += (
            ListedFile(url=e.named.url, path=e.target.path, size=e.size, modified=e.modified)
            for e in sorted(set(found), key=lambda entry: entry.named.steps)
        )
        if len(files) > MOST_FILES:
            raise TooLarge(f"`source` has more than {MOST_FILES:,} files. Merge them.")
    return files


def _matches(
    tree: "_Disk | _Bucket",
    entry: _Entry | None,
    pattern: Sequence[str],
    above: frozenset[Location] = frozenset(),
) -> Iterator[_Entry]:
    """The files at or below `entry` that the pattern's steps lead to. A folder gives all of its."""
    if entry is None:
        return
    if not entry.is_folder:
        # An empty file holds no rows, unless its name promises a format that is never empty.
        has_data = entry.size or entry.named.path.lower().endswith(_NEVER_EMPTY)
        if has_data and set(pattern) <= {"**"}:
            yield entry
        return
    step, *rest = pattern or ["**"]
    if not _WILDCARD.search(step):
        yield from _matches(tree, tree.find(entry.named / step, entry.target / step), rest, above)
        return
    if entry.target in above:  # A link has led back to a folder that is being listed.
        return
    if step == "**" and rest:
        yield from _matches(tree, entry, rest, above)
    for name in tree.names(entry.target):
        if _is_wanted(name, step):
            below = tree.find(entry.named / name, entry.target / name)
            remaining = [step, *rest] if step == "**" else rest
            yield from _matches(tree, below, remaining, above | {entry.target})


def _is_wanted(name: str, step: str) -> bool:
    is_hidden = _MARKER.fullmatch(name) and not step.startswith(("_", "."))
    return not is_hidden and (name == step or fnmatchcase(name, step))


class _Disk:
    def __init__(self, access: Access) -> None:
        self._access = access

    def find(self, named: Location, at: Location) -> _Entry | None:
        """A link that leads outside is refused before anything is known about its target."""
        target = at.without_links()
        self._access.prefix_of_target(target)
        with suppress(FileNotFoundError, NotADirectoryError):
            status = os.lstat(target.path)
            if stat.S_ISDIR(status.st_mode):
                return _Entry(named, target, True)
            if stat.S_ISREG(status.st_mode):
                return _Entry(named, target, False, status.st_size, status.st_mtime_ns)
        return None

    def names(self, folder: Location) -> list[str]:
        return os.listdir(folder.path)  # noqa: PTH208


class _Bucket:
    def __init__(self, connection: str) -> None:
        self._connection = connection
        self._listed: dict[str, Any] = {}  # A listing saves a request for each of its files.

    def find(self, named: Location, at: Location) -> _Entry | None:
        info = self._listed.get(at.path) or bucket(self._connection).get_file_info(at.path)
        if info.is_file:
            return _Entry(named, at, False, info.size, info.mtime_ns // 10**9)
        return _Entry(named, at, True) if info.type.name == "Directory" else None

    def names(self, folder: Location) -> list[str]:
        from pyarrow import fs

        found = bucket(self._connection).get_file_info(fs.FileSelector(folder.path))
        # Some tools write an empty object with the name of a folder, beside the folder.
        self._listed |= {info.path: info for info in sorted(found, key=lambda i: not i.is_file)}
        return [info.base_name for info in found if info.base_name not in ("", ".", "..")]
