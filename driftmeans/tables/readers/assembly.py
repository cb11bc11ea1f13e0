"""Columns from any reader become a Table here, so that all formats agree."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftmeans.kernels.threads import spread
from driftmeans.tables import dates
from driftmeans.tables.names import free_name, may_name_an_id, positional_names
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.readers.numerals import Numerals, read_numerals
from driftmeans.tables.schema import Cell, Layout, Mark
from driftmeans.tables.table import EXACT_INTEGERS, Floats, Table

Cells = pl.Series | Floats

_LARGE_CELLS = 2**20


def matrix_table(matrix: Floats, reading: Reading) -> Table:
    names = positional_names(matrix.shape[1])
    layout = Layout(
        version=2, names=list(names), is_matrix=True, header=False, na_values=reading.na_values
    )
    return Table(layout, _without_codes(matrix, reading), names)


def assemble_typed(header: Sequence[str], columns: Sequence[Cells], reading: Reading) -> Table:
    """Like `assemble`, but a column may be an array of vectors: one column for each entry."""
    names: list[str] = []
    flat: list[Cells] = []
    spans: dict[str, slice] = {}
    for name, cells in zip(header, columns, strict=True):
        if isinstance(cells, np.ndarray) and cells.ndim == 2:
            reading.check_size(len(cells), len(names) + cells.shape[1])
            spans[name] = slice(len(names), len(names) + cells.shape[1])
            names += [f"{name}_{entry + 1}" for entry in range(cells.shape[1])]
            flat += list(cells.T)
        else:
            names.append(name)
            flat.append(cells)
    table = assemble(names, flat, reading, typed=True)
    for name, span in spans.items():
        table.layout.vectors[free_name(name, table.names)] = table.names[span]
    return table


def assemble(
    header: Sequence[str] | None,
    columns: Sequence[Cells],
    reading: Reading,
    *,
    typed: bool = False,
    is_matrix: bool = False,
    lines: NDArray[np.intp] | None = None,
) -> Table:
    """`typed` says that the format tells text from numbers, so "12" must come back as text."""
    rows = len(columns[0]) if columns else 0
    reading.check_shape(rows, len(columns))
    names, unnamed = _name(header, len(columns))
    given: dict[str, Floats] = {}
    originals: dict[str, pl.Series] = {}
    types: dict[str, str] = {}
    for name, cells in zip(names, columns, strict=True):
        if not isinstance(cells, pl.Series):
            given[name] = cells
            continue
        dtype = cells.dtype
        if dtype.is_numeric() or dtype == pl.Boolean:
            given[name] = (cells if dtype.is_float() else cells.cast(pl.Float64)).to_numpy()
        if name not in given or not _survives_as_float(cells, given[name]):
            originals[name] = cells
        elif typed:
            types[name] = str(dtype)

    parsed, decimal = _parse_text(originals, header is not None, names, reading)
    strays = {
        name: _first_stray(originals[name], numerals.words, lines)
        for name, numerals in parsed.items()
        if numerals.words is not None
    }
    if not typed:
        for name, numerals in parsed.items():
            if not _spelling_matters(name, originals[name], numerals, reading):
                del originals[name]
    given |= {name: numerals.values for name, numerals in parsed.items()}
    numeric = [name for name in names if name in given]
    layout = Layout(
        version=2,
        names=names,
        day_first=_day_first({n: c for n, c in originals.items() if n not in given}, reading),
        unnamed=unnamed,
        index=reading.index,
        text=[name for name in names if name not in given],
        is_matrix=is_matrix,
        header=header is not None,
        delimiter=reading.delimiter,
        decimal=reading.options.decimal or reading.decimal or decimal,
        encoding=reading.options.encoding,
        sheet=reading.sheet,
        na_values=reading.na_values,
    )
    numbers = _without_codes(_stack([given[name] for name in numeric], rows), reading)
    return Table(layout, numbers, numeric, originals, types, strays, reading.notices)


def _day_first(columns: dict[str, pl.Series], reading: Reading) -> dict[str, bool]:
    text = {n: c.str.strip_chars() for n, c in columns.items() if c.dtype == pl.String}
    if reading.options.day_first is not None:
        return dict.fromkeys(text, reading.options.day_first)
    shown = {name: dates.shown_day_first(cells) for name, cells in text.items()}
    found = {name: order for name, order in shown.items() if order is not None}
    trained = reading.training_layout.day_first if reading.training_layout else {}
    return found | {name: order for name, order in trained.items() if name in text}


def _name(header: Sequence[str] | None, width: int) -> tuple[list[str], list[str]]:
    """A distinct name for each column, and which of them the header left blank."""
    if header is None:
        return list(positional_names(width)), []
    given = [name.replace("\0", "").strip() for name in header] + [""] * (width - len(header))
    reserved = set(given)
    if len(reserved) == width and "" not in reserved:
        return given, []
    names: list[str] = []
    repeats = Counter[str]()
    for name, position in zip(given, positional_names(width), strict=True):
        repeats[name] += 1
        if not name or repeats[name] > 1:
            name = free_name(f"{name}_{repeats[name]}" if name else position, reserved)
            reserved.add(name)
        names.append(name)
    return names, [name for name, was in zip(names, given, strict=True) if not was]


def _survives_as_float(cells: pl.Series, values: Floats) -> bool:
    if cells.dtype.is_integer():
        return not (np.abs(values) >= EXACT_INTEGERS).any()
    return not cells.dtype.is_decimal()


def _parse_text(
    originals: dict[str, pl.Series],
    has_header: bool,
    names: list[str],
    reading: Reading,
) -> tuple[dict[str, Numerals], Mark | None]:
    text = {name: cells for name, cells in originals.items() if cells.dtype == pl.String}
    forced: set[str] = set()
    training_layout = reading.training_layout
    if text and training_layout and (has_header or len(names) == len(training_layout.names)):
        # A few new rows say less about a column than the training data did.
        numeric = {
            name.casefold() for name in set(training_layout.names).difference(training_layout.text)
        }
        known = dict(zip(names, names if has_header else training_layout.names, strict=True))
        text = {name: cells for name, cells in text.items() if known[name].casefold() in numeric}
        forced = set(text)
    return read_numerals(text, reading, forced=forced)


def _first_stray(
    cells: pl.Series, words: NDArray[np.bool_], lines: NDArray[np.intp] | None
) -> Cell:
    row = int(words.argmax())
    line = None if lines is None else int(lines[row])
    return Cell(row=row + 1, line=line, value=cells[row].strip()[:100])


def _spelling_matters(name: str, cells: pl.Series, numerals: Numerals, reading: Reading) -> bool:
    """Whether a column's text says more than its numbers do, as 007, TRUE or the id 1.10 does."""
    if numerals.words is not None:
        return True
    is_id = name == reading.id_column or may_name_an_id(name)
    if (np.floor(numerals.values) < numerals.values).any():
        return is_id
    integers = cells.cast(pl.Int64, strict=False)
    if integers.cast(pl.String).equals(cells):
        return not _survives_as_float(integers, numerals.values)
    if is_id:
        return not cells.str.contains(r"^ *(0|-?[1-9][0-9]{0,14})? *$").all()
    return cells.str.contains(r"^ *(0[0-9]+|[0-9]{16,}|(?i-u:true|false)) *$").any()


def _stack(columns: list[Floats], rows: int) -> Floats:
    """Rows by columns, column-major. A large table is kept in float32 if that loses nothing."""
    if rows * len(columns) <= _LARGE_CELLS:
        return np.array(columns, np.float64).reshape(len(columns), rows).T
    single = all(map(_fits_float32, columns))
    numbers = np.empty((len(columns), rows), np.float32 if single else np.float64)
    spread(lambda place: np.copyto(numbers[place], columns[place]), len(columns))
    return numbers.T


def _fits_float32(values: Floats) -> bool:
    with np.errstate(over="ignore"):
        rounded = values.astype(np.float32, copy=False)
    return rounded is values or not ((rounded != values) & ~np.isnan(rounded)).any()


def _without_codes(numbers: Floats, reading: Reading) -> Floats:
    """Apply the numbers among `na_values` by value, so that -999 also catches -999.0."""
    if not (words := reading.na_values):
        return numbers
    codes = pl.Series([word.replace(",", ".") for word in words]).cast(pl.Float64, strict=False)
    with np.errstate(over="ignore"):
        is_code = np.isin(numbers, codes.to_numpy().astype(numbers.dtype))
    if is_code.any():
        numbers = numbers.copy(order="K")
        numbers[is_code] = np.nan
    return numbers
