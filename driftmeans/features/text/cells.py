"""A table's free text: the cells of one or more columns, joined for each row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftmeans.features.text.markup import plain_text
from driftmeans.features.text.vectors import Vectors
from driftmeans.tables.categories import MISSING


@dataclass
class TextCells:
    """Equal texts are embedded once, and count once in what is learnt from them."""

    texts: pl.Series  # Distinct, and without markup.
    codes: NDArray[np.int64]  # Each row's place in `texts`, or MISSING.
    vectors: Vectors | None = None  # For `texts`, once they are embedded.


def joined_text(columns: Sequence[pl.Series]) -> pl.Series:
    """Each row's cells, one to a line and without markup. Null where all are null."""
    if len(columns) == 1:
        return plain_text(columns[0])
    plain = [pl.lit(plain_text(column)) for column in columns]
    joined = pl.concat_str(plain, separator="\n", ignore_nulls=True)
    present = pl.any_horizontal(column.is_not_null() for column in plain)
    return pl.select(pl.when(present).then(joined)).to_series()


def read_cells(columns: Sequence[pl.Series]) -> TextCells:
    rows = joined_text(columns).to_frame("text")
    distinct = rows.drop_nulls().unique(maintain_order=True)
    codes = rows.join(distinct.with_row_index("code"), on="text", how="left", maintain_order="left")
    return TextCells(distinct["text"], codes["code"].cast(pl.Int64).fill_null(MISSING).to_numpy())
