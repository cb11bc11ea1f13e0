"""A rule for each cluster: sought on a sample, and then measured on all rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from driftmeans.explain import rule_search
from driftmeans.explain.coverage import precision_and_recall
from driftmeans.explain.profiles import Profiles
from driftmeans.explain.rule_search import ABOVE, AT_MOST, IN, NONE, RARE, Binned, search_rules
from driftmeans.explain.rule_text import rule_text
from driftmeans.explain.thresholds import BINS, BLANK, cut_into_bins
from driftmeans.explain.variables import Variable
from driftmeans.kernels.control import Control
from driftmeans.kernels.threads import run_parallel
from driftmeans.metrics.groups import ClusterGroups, Floats, Indices
from driftmeans.metrics.sampling import Drawn, draw
from driftmeans.results.clusters import Condition, Rule
from driftmeans.tables.categories import MISSING

SAMPLE_ROWS = 4_000
# The columns that all rules may choose from, and those that one rule may.
MOST_COLUMNS, COLUMNS_A_RULE = 200, 12
_CLUSTERS_A_TASK = 16


@dataclass(frozen=True)
class _Candidates:
    """The columns that rules may test. Each choice of a multi-select column is one."""

    variables: list[Variable]
    strengths: Floats  # by cluster and column


def find_rules(
    profiles: Profiles,
    groups: ClusterGroups,
    kept: Indices | None,
    control: Control,
    check: Callable[[], None],
) -> list[Rule | None]:
    """In the partition's order. `check` is called between steps, and may raise to end them."""
    k = len(groups.mass)
    candidates = _candidates(profiles)
    variables = candidates.variables
    if not variables or k == 1:
        return [None] * k
    drawn = profiles.drawn
    if len(drawn.index) > SAMPLE_ROWS:
        drawn = draw(groups, size=SAMPLE_ROWS, at_least=min(max(SAMPLE_ROWS // k, 8), 200))
    binned, cells_of_bins = _bin(variables, drawn, kept)
    columns = np.argsort(-candidates.strengths, kind="stable")[:, :COLUMNS_A_RULE].copy()
    found = np.full((k, rule_search.MOST_CONDITIONS, rule_search.CONDITION_FIELDS), NONE)
    most_rows = SAMPLE_ROWS if k <= 100 else SAMPLE_ROWS // 2

    def search(task: int) -> None:
        check()
        span = slice(task * _CLUSTERS_A_TASK, (task + 1) * _CLUSTERS_A_TASK)
        search_rules(binned, span.start, columns[span], most_rows, found[span])

    run_parallel(search, -(-k // _CLUSTERS_A_TASK), control.threads)
    used = sorted(set(found[:, :, 0].ravel().tolist()) - {NONE})
    if not used:
        return [None] * k
    rules = found.astype(np.float64)
    rules[:, :, 2:] = cells_of_bins[found[:, :, :1], found[:, :, 2:]]
    rules[:, :, 0] = np.searchsorted(used, found[:, :, 0]) - (found[:, :, 0] == NONE)
    tested = [variables[j] for j in used]
    precision, recall = precision_and_recall(rules, tested, groups, kept, control, check)
    return [
        _rule(conditions, tested, *scores)
        for conditions, *scores in zip(
            rules.tolist(), precision.tolist(), recall.tolist(), strict=True
        )
    ]


def _candidates(profiles: Profiles) -> _Candidates:
    strengths, variables = np.abs(profiles.strengths), profiles.variables
    # A cluster in the middle of a column stands out by its narrow spread.
    strengths[:, list(profiles.places)] += np.maximum(1 - profiles.ranks.spread[:-1], 0)
    columns = profiles.telling_columns
    if len(columns) > MOST_COLUMNS:
        best = np.argsort(-strengths[:, columns].max(axis=0), kind="stable")[:MOST_COLUMNS]
        columns = [columns[place] for place in best.tolist()]
    found = [(j, part) for j in columns for part in _parts(variables[j], j, profiles)]
    return _Candidates([part for _, part in found], strengths[:, [j for j, _ in found]])


def _parts(variable: Variable, j: int, profiles: Profiles) -> list[Variable]:
    if variable.kind != "multi_select":
        return [variable]
    standing_out = {v.value for found in profiles.shares[j].over_represented for v in found}
    chosen = [i for i, choice in enumerate(variable.choices) if choice in standing_out]
    return [variable.choice(i) for i in chosen[:COLUMNS_A_RULE]]


def _bin(variables: list[Variable], drawn: Drawn, kept: Indices | None) -> tuple[Binned, Floats]:
    """Also returns what each bin stands for: the threshold above it, or its category's code."""
    rows = drawn.index if kept is None else kept[drawn.index]
    values = np.array([variable.read(rows) for variable in variables])
    orders = np.argsort(np.fmin(values, np.inf))
    bins = np.empty(values.shape, np.uint8)
    # The last bin keeps its NaN, which NONE then indexes.
    cells, digits = np.full((2, len(variables), BINS), np.nan)
    used = np.empty(len(variables), np.intp)
    is_nominal = [variable.kind == "category" for variable in variables]
    for j, variable in enumerate(variables):
        if is_nominal[j]:
            codes = variable.cells[rows].astype(np.intp)
            counts = np.bincount(codes[codes >= 0])
            listed = np.argsort(-counts, kind="stable")[:RARE]
            bin_of_code = np.full(len(counts) + 2, RARE)  # OTHER and MISSING index the last two
            bin_of_code[listed], bin_of_code[MISSING] = np.arange(len(listed)), BLANK
            bins[j], cells[j, : len(listed)] = bin_of_code[codes], listed
            used[j] = RARE + 1 if (bins[j] == RARE).any() else len(listed)
        else:
            used[j] = 1 + cut_into_bins(values[j], orders[j], cells[j], digits[j], bins[j])
            if variable.kind not in ("number", "latitude", "longitude"):
                digits[j] = 0
    return Binned(bins, drawn.copies, drawn.starts, used, np.array(is_nominal), digits), cells


def _rule(
    found: list[list[float]], variables: list[Variable], precision: float, recall: float
) -> Rule | None:
    by_column: dict[int, list[tuple[int, list[float]]]] = {}
    for j, operator, *values in found:
        if j != NONE:
            listed = [value for value in values if value == value]
            by_column.setdefault(int(j), []).append((int(operator), listed))
    if not by_column:
        return None
    parts = [(variables[j], _conditions(variables[j], tests)) for j, tests in by_column.items()]
    return Rule(
        text=rule_text(parts),
        conditions=[condition for _, conditions in parts for condition in conditions],
        precision=precision,
        recall=recall,
    )


def _conditions(variable: Variable, tests: list[tuple[int, list[float]]]) -> list[Condition]:
    """One column's tests in the data's own terms, with none that another makes needless."""
    column = variable.name
    above = max((values[0] for operator, values in tests if operator == ABOVE), default=None)
    at_most = min((values[0] for operator, values in tests if operator == AT_MOST), default=None)
    if variable.kind == "multi_select":
        choice = variable.choices[0]
        if above is None:
            return [Condition(column=column, operator="excludes", value=choice)]
        return [Condition(column=column, operator="includes", value=choice)]
    if variable.kind == "ordered":
        first = 0 if above is None else int(above) + 1
        answers = variable.values[first : None if at_most is None else int(at_most) + 1]
        return [Condition(column=column, operator="in", value=list(answers))]
    if variable.kind == "category":
        taken = [set(codes) for operator, codes in tests if operator == IN]
        left_out = {code for operator, codes in tests if operator != IN for code in codes}
        codes = set.intersection(*taken) - left_out if taken else left_out
        names = [variable.values[int(code)] for code in sorted(codes)]
        return [Condition(column=column, operator="in" if taken else "not in", value=names)]
    written: Callable[[float], float | str] = variable.moment if variable.kind == "date" else float
    bounds = []
    if above is not None:
        bounds.append(Condition(column=column, operator=">", value=written(above)))
    if at_most is not None:
        bounds.append(Condition(column=column, operator="<=", value=written(at_most)))
    return bounds
