"""Columns that belong together, told from the summary: places, and columns on one scale."""

import re
from collections import defaultdict
from collections.abc import Sequence

from driftmeans.features.encoders.place import LATITUDES, LONGITUDES
from driftmeans.tables.names import words
from driftmeans.tables.schema import Column

_LATITUDE = re.compile(r"latitud(?:e|ine)?\b|\blat\b|breitengrad|纬度|緯度|위도|широта")
_LONGITUDE = re.compile(
    r"longitud(?:e|ine)?\b|\b(?:lon|lng|long)\b|langengrad|经度|経度|경도|долгота"
)
_EMBEDDING = re.compile(r"(.* )?(emb|embed|embeddings?|vec|vector|dim|latent)")
_NUMBERED = re.compile(r"(.*?)\d+")
# Numbered columns under any other name must be this many to count as an embedding.
_EMBEDDING_WIDTH = 32


def find_places(columns: Sequence[Column]) -> list[tuple[str, str]]:
    """Latitudes with their longitudes: in range, and named alike, as `home_lat` and `home_lng`."""
    latitudes = _by_rest_of_name(columns, _LATITUDE, LATITUDES)
    longitudes = _by_rest_of_name(columns, _LONGITUDE, LONGITUDES) if latitudes else {}
    pairs = [(name, longitudes[rest]) for rest, name in latitudes.items() if rest in longitudes]
    return [(latitude, longitude) for latitude, longitude in pairs if latitude != longitude]


def _by_rest_of_name(
    columns: Sequence[Column], pattern: re.Pattern[str], degrees: tuple[int, int]
) -> dict[str, str]:
    found: dict[str, str] = {}
    for column in columns:
        if degrees[0] <= column.minimum and column.maximum <= degrees[1]:
            rest, count = pattern.subn("", words(column.name))
            if count and column.kind == "number":
                found.setdefault(" ".join(rest.split()), column.name)
    return found


def find_shared_scales(columns: Sequence[Column]) -> list[list[str]]:
    """Groups of columns in one unit, among which a column that varies little should count little.

    These are the parts of an embedding, and ratings or pixels with the same ends."""
    by_stem: dict[str, list[Column]] = defaultdict(list)
    for column in columns:
        if numbered := _NUMBERED.fullmatch(column.name):
            by_stem[numbered[1]].append(column)
    groups = [group for stem, group in by_stem.items() if _is_embedding(stem, group)]
    taken = {column.name for group in groups for column in group}
    by_ends: dict[tuple[float, float], list[Column]] = defaultdict(list)
    for column in columns:
        if column.whole and (column.distinct or 0) > 2 and column.name not in taken:
            by_ends[column.minimum, column.maximum].append(column)
    for (low, high), group in sorted(by_ends.items(), key=lambda item: -len(item[1])):
        group = [column for column in group if column.name not in taken]
        if len(group) < 3:
            continue
        # In a numbered series that is mostly on the scale, the others just never reach its ends.
        members = {column.name for column in group}
        for series in by_stem.values():
            if 2 * sum(column.name in members for column in series) > len(series):
                rest = [c for c in series if c.name not in members and c.name not in taken]
                group += [c for c in rest if c.whole and low <= c.minimum and c.maximum <= high]
        taken.update(column.name for column in group)
        groups.append(group)
    return [[column.name for column in group] for group in groups]


def _is_embedding(stem: str, series: list[Column]) -> bool:
    if _EMBEDDING.fullmatch(words(stem)):
        return len(series) > 1
    spreads = [column.maximum - column.minimum for column in series]
    around_zero = sum(c.minimum < 0 < c.maximum and not c.whole for c in series)
    alike = max(spreads) <= 20 * min(spreads) and around_zero >= 0.8 * len(series)
    return len(series) >= _EMBEDDING_WIDTH and alike
