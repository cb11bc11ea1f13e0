"""A rule's conditions as one sentence, which selects exactly the same rows."""

from driftmeans.explain.variables import Variable
from driftmeans.explain.wording import exact_number, listed
from driftmeans.results.clusters import Condition


def rule_text(parts: list[tuple[Variable, list[Condition]]]) -> str:
    """`parts` has the conditions on each column: one, or a lower and an upper bound."""
    return " and ".join(_phrase(variable, conditions) for variable, conditions in parts)


def _phrase(variable: Variable, conditions: list[Condition]) -> str:
    first, column = conditions[0], variable.name
    if isinstance(first.value, list):
        if variable.kind == "ordered" and len(first.value) > 2:
            return f"{column} from {first.value[0]} to {first.value[-1]}"
        verb = "is" if first.operator == "in" else "is not"
        return f"{column} {verb} {listed(first.value, 'or')}"
    if variable.kind == "multi_select":
        verb = "includes" if first.operator == "includes" else "does not include"
        return f"{column} {verb} {first.value}"
    if variable.kind == "date":
        words = {">": "after", "<=": "no later than"}
        bounds = (f"{words[c.operator]} {str(c.value).replace('T', ' ')}" for c in conditions)
        return f"{column} {' but '.join(bounds)}"
    return _number_phrase(variable, {c.operator: float(str(c.value)) for c in conditions})


def _number_phrase(variable: Variable, bounds: dict[str, float]) -> str:
    column, low, high = variable.name, variable.minimum, variable.maximum
    above, at_most = bounds.get(">"), bounds.get("<=")

    def written(value: float) -> str:
        return exact_number(value, year=variable.holds_years)

    if at_most == low == 0:
        return f"no {column}"
    if variable.whole:
        first = low if above is None else above // 1 + 1
        if first == (high if at_most is None else at_most // 1):
            return f"{column} is {written(first)}"
        if above is not None and at_most is not None and at_most - above <= 10:
            return f"{column} from {written(first)} to {written(at_most // 1)}"
    phrases = [] if above is None else [f"over {written(above)}"]
    phrases += [] if at_most is None else [f"at most {written(at_most)}"]
    return f"{column} {' but '.join(phrases)}"
