"""The precision and recall of every cluster's rule, counted on all rows.

Rows are taken in blocks of one cluster each. A rule that the block's extremes already rule out
skips it, so with many clusters each rule looks at little more than its neighbours' rows.

Invariant: no row of a block that a rule skips could have met it.

`cells` is (columns, rows) and `copies` is (rows,). `blocks` is (blocks, 2): a cluster and a number
of rows. `rules` is (k, MOST_CONDITIONS, 5).
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from driftmeans.explain.rule_search import (
    ABOVE,
    AT_MOST,
    COLUMN,
    FIRST_VALUE,
    NONE,
    OPERATOR,
    meets,
)
from driftmeans.explain.variables import Variable
from driftmeans.kernels.compiler import kernel
from driftmeans.kernels.control import Control
from driftmeans.kernels.threads import run_parallel
from driftmeans.metrics.groups import ClusterGroups, Floats, Indices

_BLOCK_ROWS = 1024
# A chunk of blocks has about this many cells, and at most this many pairs of a row and a rule.
_CHUNK_CELLS, _CHUNK_PAIRS = 2**18, 2**26

_Block = tuple[int, Indices]  # a cluster, and some of its rows


def precision_and_recall(
    rules: Floats,
    variables: Sequence[Variable],
    groups: ClusterGroups,
    kept: Indices | None,
    control: Control,
    check: Callable[[], None],
) -> tuple[Floats, Floats]:
    """`rules` are laid out as in the search, but with cells' values in place of bins, and with
    columns that index `variables`."""
    k = len(rules)
    chunks = list(_chunks(groups.members, min(_CHUNK_CELLS // len(variables), _CHUNK_PAIRS // k)))
    counted: list[Floats] = [np.empty(0)] * len(chunks)

    def count(i: int) -> None:
        check()
        rows = np.concatenate([members for _, members in chunks[i]])
        blocks = np.array([(cluster, len(members)) for cluster, members in chunks[i]])
        copies = np.ones(len(rows)) if groups.copies is None else groups.copies[rows]
        rows = rows if kept is None else kept[rows]
        cells = np.array([variable.read(rows) for variable in variables])
        counted[i] = _count(cells, copies, blocks, rules)

    run_parallel(count, len(chunks), control.threads)
    hits, covered = sum(counted[1:], counted[0])
    # Fractional weights, added up in two orders, may differ by rounding.
    recall = np.minimum(hits / np.where(groups.mass > 0, groups.mass, 1), 1)
    return hits / np.where(covered > 0, covered, 1), recall


def _chunks(members: list[Indices], size: int) -> Iterator[list[_Block]]:
    chunk: list[_Block] = []
    rows = 0
    for cluster, own in enumerate(members):
        for start in range(0, len(own), _BLOCK_ROWS):
            chunk.append((cluster, own[start : start + _BLOCK_ROWS]))
            rows += len(chunk[-1][1])
            if rows >= size:
                yield chunk
                chunk, rows = [], 0
    if chunk:
        yield chunk


@kernel
def _count(cells: Floats, copies: Floats, blocks: Indices, rules: Floats) -> Floats:
    """By rule: the copies that meet it in its own cluster, and those that meet it in any."""
    totals = np.zeros((2, len(rules)))
    low, high = np.empty(len(cells)), np.empty(len(cells))
    passing = np.empty(_BLOCK_ROWS, np.intp)
    start = 0
    for block in range(len(blocks)):
        cluster, stop = blocks[block, 0], start + blocks[block, 1]
        for j in range(len(cells)):
            low[j], high[j] = np.inf, -np.inf
            for cell in cells[j, start:stop]:
                low[j] = cell if cell < low[j] else low[j]
                high[j] = cell if cell > high[j] else high[j]
        for r in range(len(rules)):
            if _may_hold(rules, r, low, high):
                met = _copies_meeting(cells, copies, start, stop, rules[r], passing)
                totals[0, r] += met if r == cluster else 0.0
                totals[1, r] += met
        start = stop
    return totals


@kernel
def _may_hold(rules: Floats, r: int, low: Floats, high: Floats) -> bool:
    for slot in range(rules.shape[1]):
        j, operator = int(rules[r, slot, COLUMN]), rules[r, slot, OPERATOR]
        threshold = rules[r, slot, FIRST_VALUE]
        if operator == ABOVE and high[j] <= threshold:
            return False
        if operator == AT_MOST and low[j] > threshold:
            return False
    return True


@kernel
def _copies_meeting(
    cells: Floats, copies: Floats, start: int, stop: int, rule: Floats, passing: Indices
) -> float:
    count = stop - start
    for i in range(count):
        passing[i] = start + i
    for slot in range(len(rule)):
        j, operator = int(rule[slot, COLUMN]), int(rule[slot, OPERATOR])
        if j == NONE:
            continue
        a, b, c = rule[slot, FIRST_VALUE], rule[slot, FIRST_VALUE + 1], rule[slot, FIRST_VALUE + 2]
        tested, count = count, 0
        for place in range(tested):
            i = passing[count] = passing[place]
            count += meets(cells[j, i], operator, a, b, c)
    met = 0.0
    for place in range(count):
        met += copies[passing[place]]
    return met
