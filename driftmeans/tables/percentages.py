"""Percentages in new data, on the scale that a model was trained on."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from driftmeans.errors import Notice
from driftmeans.tables.schema import Layout
from driftmeans.tables.table import Floats, Table


def match_percentages(table: Table, trained_on: Layout, means: Mapping[str, float]) -> Table:
    """Make 12% either 12 or 0.12, whichever the training data held.

    `table` has the training data's names. `means` holds the training mean of each numeric input.
    """
    now, then = set(table.layout.percent), set(trained_on.percent)
    # Only xlsx tells its cells' formats. From another workbook, 12% comes as 0.12.
    names = sorted(means.keys() & (now ^ then if table.layout.sheet else now - then))
    # Version 1 took a workbook's cells as they are stored, and so does its reader still.
    as_trained = trained_on.version == 1 and bool(trained_on.sheet) == bool(table.layout.sheet)
    if as_trained or not names:
        return table
    numbers, notices = table.numbers.astype(np.float64), list(table.notices)
    for name in filter(table.positions.__contains__, names):
        values = numbers[:, table.positions[name]]
        if name in now:
            as_fraction = _size(values) > 10 * abs(means[name])
            values /= 100 if as_fraction else 1
            notices.append(_guessed(name, as_fraction))
        elif 10 * _size(values) < abs(means[name]) and not (np.abs(values) > 1).any():
            values *= 100
            notices.append(_scaled_up(name))
    return replace(table, numbers=numbers, notices=notices, known_summary=None)


def _size(values: Floats) -> float:
    """The mean's magnitude. The scales are a hundred times apart, so a factor of ten parts them."""
    present = values[np.isfinite(values)]
    return abs(math.fsum(present / max(1, len(present))))


def _scaled_up(name: str) -> Notice:
    return Notice(
        code="percent-scale",
        message=f"Column {name!r} held percentages in training and holds fractions now, so 0.12 "
        "was read as 12%. To be certain, format its cells as percentages and save it as xlsx.",
    )


def _guessed(name: str, as_fraction: bool) -> Notice:
    return Notice(
        code="percent-scale",
        message=f"Column {name!r} holds percentages, and the model does not record whether its "
        f"training data did. 12% was read as {0.12 if as_fraction else 12}, which is nearer to the "
        "training values. To be certain, send plain numbers on the training data's scale.",
    )
