"""Fills the report's template. Long lists are cut short, so that the page can always be mailed."""

from collections.abc import Mapping

from driftmeans.errors import Notice
from driftmeans.explain.stability import UNRELIABLE
from driftmeans.explain.wording import shorten_all
from driftmeans.options import Options
from driftmeans.results.picture import COMPONENT_AXIS, Picture
from driftmeans.results.report import Report
from driftmeans.results.summary import Result
from driftmeans.service.report import plots
from driftmeans.service.report.columns import column_lines
from driftmeans.service.report.comparison import compare
from driftmeans.service.report.findings import find
from driftmeans.service.report.maps import draw_map
from driftmeans.service.report.templating import templates

MOST_CLUSTERS, MOST_CLASS_COUNTS = 120, 1_500
# So many clusters stand side by side on paper.
CLUSTERS_A_BLOCK = 6
CURVES = {
    "silhouette": "Silhouette: higher is better",
    "inertia": "Inertia: look for the elbow",
    "calinski_harabasz": "Calinski-Harabasz: higher is better",
    "davies_bouldin": "Davies-Bouldin: lower is better",
    "xie_beni": "Xie-Beni: lower is better",
}


def render_page(
    *,
    job_id: str,
    options: Options,
    warnings: list[Notice],
    result: Result,
    report: Report,
    picture: Picture,
    links: Mapping[str, str],
    job_name: str | None = None,
) -> str:
    """`links` gives the caption and the address of each link to the service. A page that is
    meant to be saved has none."""
    largest = sorted(report.clusters, key=lambda cluster: -cluster.size)[:MOST_CLUSTERS]
    shown = sorted(largest, key=lambda cluster: cluster.cluster)
    numbered = {cluster.cluster for cluster in shown}
    blocks = -(-len(shown) // CLUSTERS_A_BLOCK)
    return templates.get_template("page.html").render(
        job_id=job_id,
        job_name=job_name,
        options=options,
        result=result,
        report=report,
        links=links,
        shown=shown,
        numbered=numbered,
        names={c.cluster: c.name or f"Cluster {c.cluster}" for c in report.clusters},
        findings=find(report, warnings),
        unstable_below=UNRELIABLE,
        map=picture.places and draw_map(picture.places, result.clusters, numbered),
        scatter=plots.scatter(picture, result.clusters, numbered),
        is_projected=picture.axes is not None and picture.axes[0].startswith(COMPONENT_AXIS),
        comparison=compare(report, picture, shown),
        block_size=-(-len(shown) // blocks),
        classes=_class_counts(report, numbered),
        most_classes=MOST_CLASS_COUNTS // len(shown),
        columns=column_lines(report.columns),
        curves=_curves(report, options, result.k),
    )


def _class_counts(report: Report, numbers: set[int]) -> dict[int, list[tuple[str, int]]]:
    """By cluster: the true classes among its rows, the commonest first."""
    if report.confusion is None or not report.confusion.classes:
        return {}
    table = report.confusion
    short = shorten_all(table.classes, 30)
    return {
        number: sorted(
            (
                (short[c], row[j])
                for c, row in zip(table.classes, table.counts, strict=True)
                if row[j]
            ),
            key=lambda entry: -entry[1],
        )
        for j, number in enumerate(table.clusters)
        if number in numbers
    }


def _curves(report: Report, options: Options, k: int) -> dict[str, plots.Plot]:
    sweep = report.k_curve or []
    curves = {
        caption: plots.curve(
            [point.k for point in sweep],
            [getattr(point, name) for point in sweep],
            title="number of clusters",
            mark=k,
        )
        for name, caption in CURVES.items()
    }
    objective = "Xie-Beni index" if options.objective == "xie_beni" else "inertia"
    curves[f"The search's progress: best {objective}"] = plots.curve(
        range(len(report.history)), report.history, title="generation"
    )
    return {caption: plot for caption, plot in curves.items() if plot}
