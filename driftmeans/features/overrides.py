"""Apply `column_weights`, and check that `log` names columns that can take it."""

from driftmeans.errors import InvalidOption
from driftmeans.features.encoders import (
    Input,
    Number,
)
from driftmeans.features.request import Request
from driftmeans.features.roles import columns_named
from driftmeans.tables import names


def with_weights(inputs: list[Input], request: Request) -> list[Input]:
    weights: dict[str, float] = {}
    for name, weight in (request.options.column_weights or {}).items():
        for column in _named_inputs("column_weights", name, inputs, request):
            if weights.setdefault(column.name, weight) != weight:
                raise InvalidOption(
                    f"`column_weights` gives {names.listed(map(repr, column.columns))} different "
                    "weights, but they count as one column. Give one weight."
                )
    return [
        c.model_copy(update={"weight": weights[c.name]}) if c.name in weights else c for c in inputs
    ]


def check_log(inputs: list[Input], request: Request) -> None:
    for name in request.options.log or ():
        for column in _named_inputs("log", name, inputs, request):
            if not isinstance(column, Number):
                raise InvalidOption(
                    f"`log` names {name!r}, which is of the kind `{column.kind}`. Only a column "
                    "of plain numbers has a logarithm."
                )


def _named_inputs(option: str, name: str, inputs: list[Input], request: Request) -> list[Input]:
    named = set(columns_named(option, name, request.summary.layout))
    found = [column for column in inputs if not named.isdisjoint(column.columns)]
    if not found:
        raise InvalidOption(
            f"`{option}` names {name!r}, which does not steer the clustering. Name it in "
            f"`features` too, or take it out of `{option}`."
        )
    return found
