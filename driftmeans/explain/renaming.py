"""The names that a user gave, laid over a stored report."""

from collections.abc import Mapping

from driftmeans.results.report import Report


def renamed(report: Report, names: Mapping[int, str]) -> Report:
    """`names` is by cluster number."""
    clusters = [
        cluster.model_copy(update={"name": names.get(cluster.cluster, cluster.name)})
        for cluster in report.clusters
    ]
    return report.model_copy(update={"clusters": clusters})
