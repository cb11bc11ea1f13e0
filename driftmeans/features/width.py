"""With `scale=auto`, keep the features of a long table's categories in proportion to the table."""

from driftmeans.features.encoders import Category, Input
from driftmeans.features.request import Request

# What a worker's memory allows the matrix: so many cells, and so many for each cell of the table.
_FREE_CELLS, _CELLS_PER_CELL = 2**25, 3
_FEWEST_VALUES = 2


def within_width(request: Request, inputs: list[Input], inherited: set[str]) -> list[Input]:
    """Take features away from the rarest values of recognised categories, until the rest fit."""
    summary = request.summary
    allowed = _FREE_CELLS // summary.rows + _CELLS_PER_CELL * len(summary.columns)
    excess = sum(len(column.dimensions) for column in inputs) - allowed
    if excess <= 0:
        return inputs
    drafts = {c.name: c for c in inputs if isinstance(c, Category) and c.name not in inherited}
    kept = {name: len(draft.categories) for name, draft in drafts.items()}
    counts = [
        (count, name)
        for name, size in kept.items()
        for _, count in (request.by_name[name].common or [])[_FEWEST_VALUES:size]
    ]
    for _, name in sorted(counts)[:excess]:
        kept[name] -= 1
    return [_narrowed(drafts[c.name], kept[c.name]) if c.name in drafts else c for c in inputs]


def _narrowed(draft: Category, kept: int) -> Category:
    rare = None if draft.rare is None else draft.known[kept:]
    return draft.model_copy(update={"categories": draft.categories[:kept], "rare": rare})
