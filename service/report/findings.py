"""What was found, in the few sentences that open the page."""

from dataclasses import dataclass

from driftmeans.errors import Notice
from driftmeans.explain.stability import UNRELIABLE
from driftmeans.results.clusters import ClusterProfile
from driftmeans.results.report import Report

# Hennig's limits for the mean Jaccard overlap over refits.
STABLE, VERY_STABLE = 0.75, 0.85
# Kaufman and Rousseeuw's limits for the silhouette.
WEAK, CLEAR = 0.25, 0.5
# These warnings are about the reading and the columns. They are told beside the columns, and any
# other warning is told at the top.
_ABOUT_COLUMNS = (
    *("columns-set-aside", "standardised", "rescaled", "missing-filled"),
    *("categories-inferred", "text-inferred", "rows-unlabelled"),
    *("missing-code", "possible-missing-code", "possible-identifier", "percent-scale"),
)
# The findings say these in their own words.
_RESTATED = ("unstable-clusters", "weak-structure")


@dataclass(frozen=True)
class Findings:
    separation: str | None
    is_weak: bool
    unstable: list[ClusterProfile]
    all_stable: bool
    cautions: list[str]
    column_notes: list[str]


def find(report: Report, warnings: list[Notice]) -> Findings:
    is_weak = any(warning.code == "weak-structure" for warning in warnings)
    told = [(w.code, w.message.replace("`", "")) for w in warnings if w.code not in _RESTATED]
    return Findings(
        separation=_separation(report, is_weak),
        is_weak=is_weak,
        unstable=[
            c for c in report.clusters if c.stability is not None and c.stability < UNRELIABLE
        ],
        all_stable=all((cluster.stability or 0) >= STABLE for cluster in report.clusters),
        cautions=[message for code, message in told if code not in _ABOUT_COLUMNS],
        column_notes=[message for code, message in told if code in _ABOUT_COLUMNS],
    )


def stability_in_words(stability: float) -> str:
    if stability < UNRELIABLE:
        return "Do not rely on it"
    if stability < STABLE:
        return "Only fairly stable"
    return "Stable" if stability < VERY_STABLE else "Very stable"


def _separation(report: Report, is_weak: bool) -> str | None:
    silhouette = report.metrics.silhouette
    if len(report.clusters) == 1:
        return "The rows form one group." if report.k_curve else "One cluster was asked for."
    if is_weak:
        return (
            "The rows form no clearly separate groups. These clusters are one way to slice them, "
            "and other ways would do about as well."
        )
    if silhouette is None:
        return None
    if silhouette >= CLEAR:
        return "The clusters lie clearly apart."
    if silhouette >= WEAK:
        return "The clusters differ, and blend into each other at their edges."
    return "The clusters overlap widely, so many rows could as well belong to a neighbour."
