"""What a job takes from the model that it matches, so that its space stays the same."""

from driftmeans.features.encoders import (
    Input,
    Number,
    Text,
    Vector,
)
from driftmeans.features.encoders.indicators import Indicators
from driftmeans.features.request import Request
from driftmeans.tables.schema import Layout


def inherited_input(request: Request, name: str, draft: Input) -> Input | None:
    """The earlier model's fitted encoder for a column, unless the request asks for another."""
    if isinstance(draft, Text):  # No scale gives it another vectoriser.
        return draft if draft.vectoriser else None
    options, earlier = request.options, request.matched.get(name)
    if earlier is None or isinstance(earlier, Text) or options.scale != "auto":
        return None
    if earlier.columns != draft.columns and not _was_in_parts(request, draft):
        return None
    if name in (options.categorical or ()) and not isinstance(earlier, Indicators):
        return None
    is_logged = isinstance(earlier, Number) and earlier.curve is not None
    return None if name in (options.log or ()) and not is_logged else earlier


def _was_in_parts(request: Request, draft: Input) -> bool:
    """A model of format 1 has each entry of a list column as a number of its own."""
    earlier = map(request.matched.get, draft.columns)
    return isinstance(draft, Vector) and all(isinstance(entry, Number) for entry in earlier)


def layout_for_model(request: Request, inherited: set[str]) -> Layout:
    """An inherited encoder expects dates and percentages as its own training data had them."""
    layout = request.summary.layout
    if request.earlier is None:
        return layout
    before = request.earlier.layout
    orders = {name: first for name, first in before.day_first.items() if name in request.matched}
    percent = [name for name in layout.percent if name not in inherited or name in before.percent]
    return layout.model_copy(update={"day_first": orders | layout.day_first, "percent": percent})
