"""Fills the page's template. Long lists are cut short, so that the page can always be mailed."""

from collections import Counter
from collections.abc import Mapping

from jinja2 import Environment, PackageLoader, StrictUndefined

from driftmeans.errors import Notice
from driftmeans.options import Options
from driftmeans.results.picture import Picture
from driftmeans.results.report import Report
from driftmeans.results.summary import Result
from driftmeans.service.report.colours import cluster_colour, heat_colour
from driftmeans.service.report.wording import figure, percent

MAX_CLUSTERS, MAX_TEXTS = 120, 3
CURVES = {
    "inertia": "Inertia: look for the elbow",
    "silhouette": "Silhouette: higher is better",
    "calinski_harabasz": "Calinski-Harabasz: higher is better",
    "davies_bouldin": "Davies-Bouldin: lower is better",
    "xie_beni": "Xie-Beni: lower is better",
}

_templates = Environment(
    loader=PackageLoader("driftmeans.service.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(figure=figure, percent=percent, colour=cluster_colour, heat=heat_colour)


def render_page(
    *,
    job_id: str,
    options: Options,
    warnings: list[Notice],
    result: Result,
    report: Report,
    picture: Picture,
    links: Mapping[str, str],
) -> str:
    """`links` gives the caption and the absolute address of each download."""
    # matplotlib is slow to load, and most API processes never draw a page.
    from driftmeans.service.report import plots

    largest = sorted(range(result.k), key=lambda i: -result.sizes[i])[:MAX_CLUSTERS]
    sweep = report.k_curve or []
    return _templates.get_template("page.html").render(
        job_id=job_id,
        options=options,
        warnings=warnings,
        result=result,
        report=report,
        picture=picture,
        links=links,
        shown=sorted(largest),
        texts=_telling_texts(report),
        scatter=plots.scatter(picture, result.clusters),
        sizes=plots.sizes(result.clusters, result.sizes),
        progress=plots.curve(
            list(range(len(report.history))), list(report.history), label="generation"
        ),
        curves={
            caption: plots.curve(
                [point.k for point in sweep],
                [getattr(point, name) for point in sweep],
                label="k",
                mark=result.k,
            )
            for name, caption in CURVES.items()
            if sweep
        },
    )


def _telling_texts(report: Report) -> list[str]:
    """The few text columns whose commonest values cover most rows. Names and addresses do not."""
    covered: Counter[str] = Counter()
    for cluster in report.clusters:
        for name, values in cluster.common_values.items():
            if values and values[0].count > 1:
                covered[name] += values[0].count
    return [name for name, _ in covered.most_common(MAX_TEXTS)]
