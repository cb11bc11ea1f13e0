"""The table that sets the clusters side by side, with a line for each column of the data."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from driftmeans.explain.shares import typical_values
from driftmeans.explain.wording import (
    digits_to_tell_apart,
    holds_years,
    number,
    shorten,
    shorten_all,
)
from driftmeans.results.clusters import (
    CategoryProfile,
    ClusterProfile,
    ColumnProfile,
    NumberProfile,
    OrderedProfile,
    Quartiles,
)
from driftmeans.results.picture import Picture
from driftmeans.results.report import Report
from driftmeans.service.report.formats import percent

MOST_CELLS, MOST_LINES, VALUES_A_CELL = 2_000, 100, 2
_NAME_LENGTH, _VALUE_LENGTH = 70, 24


@dataclass(frozen=True)
class Cell:
    # Each value has a detail in small print: its quartiles, or its share.
    values: list[tuple[str, str]] = field(default_factory=list)
    contrast: float = 0  # standard deviations from all rows


@dataclass(frozen=True)
class Line:
    column: str
    steered: bool
    overall: Cell
    cells: dict[int, Cell]  # by cluster number


@dataclass(frozen=True)
class Comparison:
    lines: list[Line]  # those that tell the clusters apart best come first
    columns: int  # how many there are to compare
    has_profiles: bool = True


def compare(report: Report, picture: Picture, shown: list[ClusterProfile]) -> Comparison:
    if picture.heat:
        return _compare_centroids(report, picture)
    telling: dict[str, float] = {}
    for cluster in shown:
        for name, found in cluster.profile.items():
            telling[name] = telling.get(name, 0) + cluster.share * _contrast(found) ** 2
    steering = {c.name for c in report.columns if c.role in ("feature", "categorical")}
    for column in report.columns:
        if column.role == "constant":
            telling.pop(column.name, None)
    ranked = sorted(telling, key=lambda name: -telling[name])
    ranked = ranked[: min(MOST_CELLS // len(shown), MOST_LINES)]
    short = shorten_all(ranked, _NAME_LENGTH)
    lines = [Line(short[name], name in steering, *_cells(name, shown)) for name in ranked]
    return Comparison(sorted(lines, key=lambda line: not line.steered), len(telling))


def _contrast(found: ColumnProfile) -> float:
    if isinstance(found, CategoryProfile):
        return typical_values(found.over_represented).excess
    return found.contrast


def _cells(column: str, clusters: list[ClusterProfile]) -> tuple[Cell, dict[int, Cell]]:
    found = {c.cluster: c.profile[column] for c in clusters if column in c.profile}
    numeric = {n: entry for n, entry in found.items() if isinstance(entry, NumberProfile)}
    ordered = {n: entry for n, entry in found.items() if isinstance(entry, OrderedProfile)}
    if ordered:
        cells = {n: _answer(entry.median, entry.contrast) for n, entry in ordered.items()}
        return _answer(next(iter(ordered.values())).overall_median, 0), cells
    if not numeric:
        return _category_cells({n: e for n, e in found.items() if isinstance(e, CategoryProfile)})
    write = _writer(column, list(numeric.values()))
    cells = {n: Cell([write(entry)], entry.contrast) for n, entry in numeric.items()}
    return Cell([write(next(iter(numeric.values())).overall)]), cells


def _answer(median: str | None, contrast: float) -> Cell:
    return Cell([(shorten(median or "blank", _VALUE_LENGTH), "")], contrast)


def _category_cells(found: dict[int, CategoryProfile]) -> tuple[Cell, dict[int, Cell]]:
    listed = {n: entry.over_represented[:VALUES_A_CELL] for n, entry in found.items()}
    overall = Counter({v.value: v.overall_share for values in listed.values() for v in values})
    short = shorten_all(overall, _VALUE_LENGTH)
    cells = {
        n: Cell(
            [
                (short[v.value], f"{percent(v.share)} (all: {percent(v.overall_share)})")
                for v in values
            ],
            _contrast(found[n]),
        )
        for n, values in listed.items()
    }
    return Cell(), cells


def _writer(column: str, entries: list[NumberProfile]) -> Callable[[Quartiles], tuple[str, str]]:
    """Writes one column's medians with the digits that it takes to see their differences."""
    kind = entries[0].kind
    quartiles = [q for e in entries for q in (e.q1, e.median, e.q3) if isinstance(q, float)]
    digits = digits_to_tell_apart(quartiles)
    years = bool(quartiles) and holds_years(column, min(quartiles), max(quartiles))
    days = {str(entry.median)[:10] for entry in entries}

    def value(cell: float | str | None) -> str:
        if isinstance(cell, float):
            return number(cell, digits=digits, year=years)
        day, _, time = str(cell).rpartition("T") if ":" in str(cell) else (str(cell), "", "")
        return day if day and len(days) > 1 else f"{day} {time[:5]}".strip()

    def write(found: Quartiles) -> tuple[str, str]:
        if found.median is None:
            return "blank", ""
        if kind == "flag":
            return percent(float(found.mean or 0)), ""
        details = [] if found.q1 == found.q3 else [f"{value(found.q1)} to {value(found.q3)}"]
        details += [f"{percent(found.missing)} blank"] if found.missing >= 0.1 else []
        return value(found.median), ", ".join(details)

    return write


def _compare_centroids(report: Report, picture: Picture) -> Comparison:
    """Format 1 kept no profiles, so its clusters are compared by their centroids."""
    short, lines = shorten_all(picture.heat_features, _NAME_LENGTH), []
    for j, name in enumerate(picture.heat_features):
        means = [cluster.centroid[name] for cluster in report.clusters]
        digits, noise = digits_to_tell_apart(means), 1e-12 * max(map(abs, means))
        cells = {
            cluster.cluster: Cell(
                [(number(mean * (abs(mean) > noise), digits=digits), "")], heat[j]
            )
            for cluster, mean, heat in zip(report.clusters, means, picture.heat, strict=True)
        }
        lines.append(Line(short[name], True, Cell(), cells))
    return Comparison(lines, len(report.clusters[0].centroid), has_profiles=False)
