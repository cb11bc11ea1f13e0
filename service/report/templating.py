"""The templates of every page, with the filters that they share."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from driftmeans.service.report.colours import cluster_colour, heat_colour
from driftmeans.service.report.findings import stability_in_words
from driftmeans.service.report.formats import count, figure, narrow_text, percent, text

templates = Environment(
    loader=PackageLoader("driftmeans.service.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters.update(
    figure=figure,
    percent=percent,
    amount=count,
    text=text,
    narrow_text=narrow_text,
    colour=cluster_colour,
    heat=heat_colour,
    stability=stability_in_words,
)
