"""Columns from any reader become a Table here, so that all formats agree."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import filterfalse
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftmeans.kernels.threads import run_parallel
from driftmeans.tables.categories import present_text, spellings
from driftmeans.tables.names import free_name, positional_names
from driftmeans.tables.readers import durations
from driftmeans.tables.readers.affixes import CURRENCY
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.readers.numerals import Numerals, read_numerals
from driftmeans.tables.readers.text_columns import day_first, na_is_value
from driftmeans.tables.readers.vectors import Cells, spread_lists
from driftmeans.tables.schema import MISSING_NUMBERS, WITHHELD, Cell, Layout, Mark
from driftmeans.tables.table import EXACT_INTEGERS, MANY_ROWS, Floats, Table

T = TypeVar("T")
Series = dict[str, pl.Series]

_LARGE_CELLS = 2**20


def matrix_table(matrix: Floats, reading: Reading) -> Table:
    names = positional_names(matrix.shape[1])
    layout = Layout(
        version=2, names=list(names), is_matrix=True, header=False, na_values=reading.na_values
    )
    return Table(layout, _without_codes(matrix, reading), names)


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
    sent_names, unnamed = _distinct_names(header, len(columns))
    flat, vectors = spread_lists(dict(zip(sent_names, columns, strict=True)), reading)
    names = list(flat)
    numbers, originals, types = _split_by_type(flat, typed=typed)

    text = _only(originals, lambda name: originals[name].dtype == pl.String and name not in numbers)
    trained_names = _trained_names(names, header is not None, reading) if text else None
    written = _spellings(text, rows)
    parsed, decimal = _parse_text(text, written, trained_names, reading)
    for name, numerals in parsed.items():
        numbers[name] = numerals.values
        cells = written.pop(name)
        if not typed and not _spelling_matters(name, cells, numerals, reading):
            del originals[name]

    layout = Layout(
        version=2,
        names=names,
        vectors=vectors,
        unnamed=unnamed,
        index=reading.index,
        text=list(filterfalse(numbers.__contains__, names)),
        spelled=list(filter(originals.__contains__, parsed)),
        is_matrix=is_matrix,
        header=header is not None,
        delimiter=reading.delimiter,
        decimal=reading.options.decimal or decimal,
        encoding=reading.encoding,
        sheet=reading.sheet,
        na_values=reading.na_values,
        na_is_value=na_is_value(written, reading),
        day_first=day_first(
            written, _as_trained(reading.trained.day_first, trained_names), reading
        ),
        percent=list(_only(parsed, lambda name: parsed[name].percent)),
        units={name: numerals.unit for name, numerals in parsed.items() if numerals.unit},
    )
    numeric = list(filter(numbers.__contains__, names))
    matrix = _without_codes(_stack(list(map(numbers.__getitem__, numeric)), rows), reading)
    strays = _first_strays(parsed, originals, lines)
    return Table(layout, matrix, numeric, originals, types, strays, reading.notices, None, written)


def _only(by_name: dict[str, T], keep: Callable[[str], bool]) -> dict[str, T]:
    return {name: by_name[name] for name in filter(keep, by_name)}


def _distinct_names(header: Sequence[str] | None, width: int) -> tuple[list[str], list[str]]:
    """A distinct name for each column, and which of them the header left blank."""
    if header is None:
        return list(positional_names(width)), []
    given = [name.replace("\0", "").strip() for name in header] + [""] * (width - len(header))
    reserved = set(given)
    if len(reserved - {""}) == width:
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


def _split_by_type(
    columns: dict[str, Cells], *, typed: bool
) -> tuple[dict[str, Floats], Series, dict[str, str]]:
    """The columns that came as numbers, those that floats cannot give back, and their types."""
    numbers: dict[str, Floats] = {}
    originals: Series = {}
    types: dict[str, str] = {}
    for name, cells in columns.items():
        if not isinstance(cells, pl.Series):
            numbers[name] = cells
        elif not (cells.dtype.is_numeric() or cells.dtype == pl.Boolean):
            originals[name] = cells
        else:
            exact = _exact_float_type(cells)
            numbers[name] = cells.cast(exact or pl.Float64).to_numpy()
            if exact:
                types[name] = str(cells.dtype)
            else:
                originals[name] = cells if typed else cells.cast(pl.String)
    return numbers, originals, types if typed else {}


def _exact_float_type(cells: pl.Series) -> pl.DataType | None:
    """The narrowest that surely holds every value, if one does."""
    if cells.dtype.is_float() or cells.dtype.is_decimal():
        return cells.dtype if cells.dtype.is_float() else None
    extremes: list[Any] = [cells.min() or 0, cells.max() or 0]
    size = max(map(abs, extremes))
    return pl.Float32() if size <= 2**24 else pl.Float64() if size < EXACT_INTEGERS else None


def _spellings(text: Series, rows: int) -> Series:
    """Most questions about a column are settled by its distinct spellings."""
    written, names = dict(text), list(text)

    def reduce(place: int) -> None:
        written[names[place]] = spellings(text[names[place]])

    if rows > MANY_ROWS:
        run_parallel(reduce, len(names))
    return written


def _trained_names(names: list[str], has_header: bool, reading: Reading) -> dict[str, str] | None:
    """What each column was called in training, or None if the columns cannot be matched yet."""
    trained = reading.trained.names
    if has_header and trained:
        by_folded = dict(zip(map(str.casefold, trained), trained, strict=True))
        by_folded |= dict(zip(trained, trained, strict=True))
        found = {name: by_folded.get(name) or by_folded.get(name.casefold()) for name in names}
        return {name: known for name, known in found.items() if known}
    return dict(zip(names, trained, strict=True)) if len(names) == len(trained) else None


def _as_trained(facts: dict[str, T], trained_names: dict[str, str] | None) -> dict[str, T]:
    """Facts about the training data's columns, under this table's names for them."""
    return {name: facts[known] for name, known in (trained_names or {}).items() if known in facts}


def _parse_text(
    text: Series, written: Series, trained_names: dict[str, str] | None, reading: Reading
) -> tuple[dict[str, Numerals], Mark | None]:
    """A few new rows say less about a column than the training data did, so that decides."""
    if trained_names is None:
        return read_numerals(text, written, {}, reading)
    trained = reading.trained
    units = {name: trained.units.get(name) for name in set(trained.names) - set(trained.text)}
    units = _as_trained(units, trained_names)
    return read_numerals(_only(text, units.__contains__), written, units, reading)


def _first_strays(
    parsed: dict[str, Numerals], originals: Series, lines: NDArray[np.intp] | None
) -> dict[str, Cell]:
    strays = {}
    for name, numerals in parsed.items():
        if numerals.words is not None:
            row = int(numerals.words.argmax())
            line = None if lines is None else int(lines[row])
            strays[name] = Cell(row=row + 1, line=line, value=originals[name][row].strip()[:100])
    return strays


def _spelling_matters(name: str, cells: pl.Series, numerals: Numerals, reading: Reading) -> bool:
    """Whether a column's text says more than its numbers do, as 007, TRUE or the id 1.10 does."""
    if numerals.words is not None or numerals.unit == durations.UNIT:
        return True
    if name in reading.trained.spelled or (reading.by_version_1 and _was_stray(cells, numerals)):
        return True
    is_name = reading.keeps_spelling(name)
    if (np.floor(numerals.values) < numerals.values).any():
        return is_name
    if is_name:
        return not cells.str.contains(r"^(0|-?[1-9][0-9]{0,14})? *$").all()
    return cells.str.contains(r"^(0[0-9]+|-?[0-9]{16,}|(?i-u:true|false)) *$").any()


def _was_stray(cells: pl.Series, numerals: Numerals) -> bool:
    """Whether format 1 found a word in a column, as in 3+ or 5K, and so kept its spelling."""
    text = present_text(cells, list(set(MISSING_NUMBERS) - set(WITHHELD)))
    text = text.str.replace_all(f"{CURRENCY}|[0-9][eE][-+]?[0-9]", "")
    return not numerals.unit and text.str.contains(r"[\p{L}:/*０-９]|.\+").any()


def _stack(columns: list[Floats], rows: int) -> Floats:
    """Rows by columns, column-major. A large table is kept in float32 if that loses nothing."""
    if rows * len(columns) <= _LARGE_CELLS:
        return np.array(columns, np.float64).reshape(len(columns), rows).T
    single = all(map(_fits_float32, columns))
    numbers = np.empty((len(columns), rows), np.float32 if single else np.float64)
    run_parallel(lambda place: np.copyto(numbers[place], columns[place]), len(columns))
    return numbers.T


def _fits_float32(values: Floats) -> bool:
    with np.errstate(over="ignore"):
        rounded = values.astype(np.float32, copy=False)
    return rounded is values or not ((rounded != values) & ~np.isnan(rounded)).any()


def _without_codes(numbers: Floats, reading: Reading) -> Floats:
    """Blank the numbers in `na_values`. They are compared as numbers, so -999 catches -999.0."""
    if not (words := reading.na_values):
        return numbers
    codes = pl.Series(words).str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls()
    with np.errstate(over="ignore"):
        is_code = np.isin(numbers, codes.to_numpy().astype(numbers.dtype))
    if is_code.any():
        numbers = numbers.copy(order="K")
        numbers[is_code] = np.nan
    return numbers
