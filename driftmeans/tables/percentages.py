"""Percentages in new data, on the scale that a model was trained on."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from driftmeans.errors import Notice
from driftmeans.tables.schema import Layout
from driftmeans.tables.table import Floats, Table


def match_percentages(table: Table, trained_on: Layout, means: Mapping[str, float]) -> Table:
    """Turn 12% from 12 into 0.12 in the columns where the training data held fractions.

    `table` has the training data's names. `means` holds the training mean of each numeric input.
    """
    names = [name for name in table.layout.percent if name in means]
    names = [name for name in names if name not in trained_on.percent]
    if not names:
        return table
    numbers, notices = table.numbers.astype(np.float64), list(table.notices)
    for name in names:
        values = numbers[:, table.positions[name]]
        if trained_on.version == 1 and bool(trained_on.sheet) == bool(table.layout.sheet):
            # Version 1 took a workbook's cell as it is stored, and text as it is written.
            as_fraction = bool(table.layout.sheet)
        else:
            as_fraction = _nearer_as_fraction(values, means[name])
            notices.append(_guessed(name, as_fraction))
        values /= 100 if as_fraction else 1
    return replace(table, numbers=numbers, notices=notices, known_summary=None)


def _nearer_as_fraction(values: Floats, training_mean: float) -> bool:
    """The two scales are a hundred times apart, so the border lies at ten times the mean."""
    present = values[np.isfinite(values)]
    mean = math.fsum(present / max(1, len(present)))
    return abs(mean) > 10 * abs(training_mean)


def _guessed(name: str, as_fraction: bool) -> Notice:
    return Notice(
        code="percent-scale",
        message=f"Column {name!r} holds percentages, and the model does not record whether its "
        f"training data did. 12% was read as {0.12 if as_fraction else 12}, which is nearer to the "
        "training values. To be certain, send plain numbers on the training data's scale.",
    )
