"""Columns whose cells are equally long lists of numbers, such as embeddings."""

import re

import numpy as np
import polars as pl

from driftmeans.tables.categories import present_text
from driftmeans.tables.names import free_name
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.schema import MISSING_WORDS
from driftmeans.tables.table import Floats

Cells = pl.Series | Floats  # An array of two dimensions is a list column.

# As Python, NumPy, JSON and PostgreSQL write them. (1,234) is an accountant's negative number.
# Without brackets, it takes three fractions to make a list.
_BARE_LIST = r"-?[0-9]\.[0-9][-0-9e]*(?:[,; ] ?-?[0-9]\.[0-9][-0-9e]*){2}[-0-9.e,; ]*"
_LIST = rf"(?s)^(?:(?:array\(|tensor\()?\[.*[\])]|\{{[^:]*\}}|\(.*, .*\)|{_BARE_LIST})$"
_NO_LIST = (*MISSING_WORDS, "None", "[]", "")
_ENTRY = r"[^\s,;\[\](){}]+"
_WRAPPERS = r"np\.(?:float|int)[0-9]+|^array|^tensor|(?:dtype|device)=[^,)]+"


def spread_lists(
    columns: dict[str, Cells], reading: Reading
) -> tuple[dict[str, Cells], dict[str, list[str]]]:
    """The columns with each list column's entries in its place, and the names of those entries."""
    flat: dict[str, Cells] = {}
    vectors: dict[str, list[str]] = {}
    for name, cells in columns.items():
        if isinstance(cells, pl.Series) and cells.dtype == pl.String:
            cells = _parse_lists(name, cells, reading)
        if isinstance(cells, pl.Series) or cells.ndim == 1:
            flat[name] = cells
            continue
        reading.check_size(len(cells), len(flat) + cells.shape[1], cell_bytes=4)
        numbers = range(1, cells.shape[1] + 1)
        vectors[name] = [free_name(f"{name}_{number}", columns) for number in numbers]
        flat.update(zip(vectors[name], cells.T, strict=True))
    return flat, vectors


def with_gaps(present: Floats, is_present: np.typing.NDArray[np.bool_]) -> Floats:
    """The vectors that are present, with a row of NaN for each that is missing."""
    if is_present.all():
        return present
    vectors = np.full((len(is_present), present.shape[1]), np.nan, np.result_type(present, "f"))
    vectors[is_present] = present
    return vectors


def _parse_lists(name: str, cells: pl.Series, reading: Reading) -> Cells:
    """Lists that were saved as text, as vectors. Any other text comes back as it is."""
    if name in reading.named_as_text or not all(map(_may_be_a_list, cells.head(3))):
        return cells
    text = present_text(cells, _NO_LIST)
    if not text.count() or not text.str.contains(_LIST).all():
        return cells
    entries = text.drop_nulls().str.replace_all(_WRAPPERS, "").str.extract_all(_ENTRY)
    numbers = entries.explode().cast(pl.Float64, strict=False)
    if numbers.has_nulls() or entries.list.len().n_unique() > 1:
        _note_unread(name, text, reading, all_numbers=not numbers.has_nulls())
        return cells
    if len(numbers) <= len(entries):  # R names the rows of a matrix [1,], [2,] and so on.
        return cells
    return with_gaps(numbers.to_numpy().reshape(len(entries), -1), text.is_not_null().to_numpy())


def _may_be_a_list(cell: str | None) -> bool:
    text = (cell or "").strip()
    return text in _NO_LIST or text.endswith(("]", ")", "}")) or bool(re.match(_BARE_LIST, text))


def _note_unread(name: str, text: pl.Series, reading: Reading, *, all_numbers: bool) -> None:
    if all_numbers and text.str.contains(".", literal=True).any():
        reading.note(
            "list-lengths-differ",
            f"Column {name!r} holds lists that differ in length, so it was read as text.",
        )
    elif text.str.contains(r"[0-9],?\s+\.\.\.,?\s+-?[0-9]").any():
        reading.note(
            "list-cut-short",
            f"Column {name!r} holds lists whose middle was saved as '...', as NumPy prints long "
            "arrays, so it was read as text. Save them with tolist(), or as Parquet.",
        )
