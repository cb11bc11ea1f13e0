"""The clusters' descriptions as the sheets of a workbook."""

from driftmeans.results.clusters import ClusterProfile, NumberProfile, OrderedProfile
from driftmeans.results.report import Report

Row = list[str | float | int | None]

_CLUSTERS: Row = [
    *("Cluster", "Name", "Rows", "Share", "Stability", "Description"),
    *("Rule", "Rule's precision", "Rule's recall"),
]
_PROFILE: Row = [
    *("Cluster", "Name", "Column"),
    *("Lower quartile", "Median", "Upper quartile"),
    *("All rows: lower quartile", "All rows: median", "All rows: upper quartile"),
    *("Mean", "All rows: mean"),
    *("Over-represented value", "Share in the cluster", "Share of all rows"),
]


def profile_sheets(report: Report) -> dict[str, list[Row]]:
    """By sheet: a header, and then its rows. A report of format 1 has no profile."""
    sheets = {"Clusters": [_CLUSTERS, *map(_cluster_row, report.clusters)]}
    if rows := [row for cluster in report.clusters for row in _profile_rows(cluster)]:
        sheets["Profile"] = [_PROFILE, *rows]
    return sheets


def _cluster_row(cluster: ClusterProfile) -> Row:
    rule = cluster.rule
    return [
        *(cluster.cluster, cluster.name, cluster.size, cluster.share, cluster.stability),
        cluster.description,
        *((rule.text, rule.precision, rule.recall) if rule else (None, None, None)),
    ]


def _profile_rows(cluster: ClusterProfile) -> list[Row]:
    rows: list[Row] = []
    for column, found in cluster.profile.items():
        start: Row = [cluster.cluster, cluster.name, column]
        if isinstance(found, NumberProfile):
            overall = found.overall
            quartiles = (found.q1, found.median, found.q3, overall.q1, overall.median, overall.q3)
            rows.append([*start, *quartiles, found.mean, overall.mean, None, None, None])
            continue
        medians: Row = [None, None]
        if isinstance(found, OrderedProfile):
            medians = [found.median, found.overall_median]
        start += [None, medians[0], None, None, medians[1], None, None, None]
        standing_out: list[Row] = [
            [*start, value.value, value.share, value.overall_share]
            for value in found.over_represented
        ]
        rows += standing_out or [[*start, None, None, None]]
    return rows
