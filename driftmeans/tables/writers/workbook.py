"""A table as .xlsx, with every text cell typed as text so that none runs as a formula.

XlsxWriter gives no byte of a workbook until it has all the rows. So it writes the workbook with
the table's rows left out, and polars spells those as XML while the file is being sent.
"""

import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import NamedTuple

import polars as pl
import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from driftmeans.errors import InvalidOption
from driftmeans.tables.packing import TextSize
from driftmeans.tables.writers.formats import Sink

# The rows of each sheet by its name, with the header first.
Sheets = Mapping[str, Sequence[Sequence[str | float | None]]]

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 1_048_575, 16_384, 32_767
_MOST_DIGITS = 1e15  # A spreadsheet rounds whole numbers from here on.
# Excel counts days from here, but rightly only from March 1900 and up to the year 9999.
_DAY_ZERO, _DAYS = datetime(1899, 12, 30), (61, 2_958_466)
_TABLE_PART = "xl/worksheets/sheet1.xml"
_LATE_PARTS = ("xl/worksheets/", "xl/styles.xml", "xl/sharedStrings.xml")
_AFTER_THE_HEADER = rb"(?<=</row>).*(?=</sheetData>)"
# In the sheets that describe the clusters, these headings stand over fractions.
_SHARE_HEADING = re.compile("^Share|(precision|recall)$")
# The most XML that a cell can take besides its text, and that one byte of text can.
_CELL_BYTES, _ESCAPE_BYTES = 100, 7
_NOT_IN_XML = [*range(9), 11, 12, *range(14, 32), 0xFFFE, 0xFFFF]
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"} | {
    chr(code): f"_x{code:04X}_" for code in _NOT_IN_XML
}


class _Styles(NamedTuple):
    """The workbook's numbers for its formats of dates."""

    day: int
    moment: int


class _Outline(NamedTuple):
    parts: dict[str, bytes]  # The files of its zip archive.
    styles: _Styles


def write_workbook(
    header: list[str],
    frames: Iterable[pl.DataFrame],
    *,
    rows: int,
    text: TextSize,
    more_sheets: Sheets,
) -> Iterator[bytes]:
    longest = max(text.longest, *map(len, header))
    if rows > _MOST_ROWS or len(header) > _MOST_COLUMNS or longest > _MOST_CHARACTERS:
        raise InvalidOption(
            f"A worksheet holds at most {_MOST_ROWS:,} rows, {_MOST_COLUMNS:,} columns and "
            f"{_MOST_CHARACTERS:,} characters in a cell. Ask for format=csv or format=parquet."
        )
    # Older spreadsheets cannot open Zip64, so it is used only where it may be needed.
    most_bytes = rows * len(header) * _CELL_BYTES + text.total * _ESCAPE_BYTES
    outline = partial(_write_outline, header, rows)
    return _write_parts(outline, frames, more_sheets, zip64=most_bytes > zipfile.ZIP64_LIMIT)


def _write_parts(
    outline: Callable[[Sheets], _Outline],
    frames: Iterable[pl.DataFrame],
    more_sheets: Sheets,
    *,
    zip64: bool,
) -> Iterator[bytes]:
    """The other sheets may take a while, so the parts that depend on their rows come last."""
    sink, start = Sink(), outline({name: [] for name in more_sheets})
    before, after = re.split(_AFTER_THE_HEADER, start.parts[_TABLE_PART], maxsplit=1)
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in start.parts.items():
            if not name.startswith(_LATE_PARTS):
                archive.writestr(name, content)
        with archive.open(_TABLE_PART, "w", force_zip64=zip64) as part:
            part.write(before)
            yield sink.take()
            for _ in map(part.write, _write_rows(frames, start.styles)):
                yield sink.take()
            part.write(after)
        for name, content in outline(more_sheets).parts.items():
            if name.startswith(_LATE_PARTS) and name != _TABLE_PART:
                archive.writestr(name, content)
    yield sink.take()


def _write_outline(header: list[str], rows: int, more_sheets: Sheets) -> _Outline:
    """The workbook with only the header of its table."""
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True, "nan_inf_to_errors": True}) as workbook:
        table = _add_sheet(workbook, "clusters", [header])
        formats = [
            workbook.add_format({"num_format": pattern})
            for pattern in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss")
        ]
        # These cells give the sheet its size and its formats. The real rows replace them.
        for column, cell_format in enumerate(formats, len(header) - len(formats)):
            table.write_blank(rows, column, None, cell_format)
        for name, content in more_sheets.items():
            _add_sheet(workbook, name, content).autofit(400)
    with zipfile.ZipFile(buffer) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    return _Outline(parts, _Styles(*(cell_format.xf_index for cell_format in formats)))


def _add_sheet(
    workbook: xlsxwriter.Workbook, name: str, rows: Sequence[Sequence[str | float | None]]
) -> xlsxwriter.worksheet.Worksheet:
    sheet, bold = workbook.add_worksheet(name), workbook.add_format({"bold": True})
    sheet.freeze_panes(1, 0)
    percent = workbook.add_format({"num_format": "0.0%"})
    headings = rows[0] if rows else ()
    formats = [percent if _SHARE_HEADING.search(str(heading)) else None for heading in headings]
    for row, values in enumerate(rows):
        for column, value in enumerate(values):
            if isinstance(value, str) and value.startswith("<r>") and value.endswith("</r>"):
                # write_string takes such text for its own markup, and would not escape it.
                sheet.write_rich_string(row, column, "<", "r", value[2:])
            elif value is not None and value != "":
                write = sheet.write_string if isinstance(value, str) else sheet.write_number
                write(row, column, value, formats[column] if row else bold)
    return sheet


def _write_rows(frames: Iterable[pl.DataFrame], styles: _Styles) -> Iterator[bytes]:
    first = 2
    for frame in frames:
        row = pl.col("row")
        cells = [
            pl.concat_str(
                pl.lit(f'<c r="{xl_col_to_name(place)}'), row, _cell(cells, place, styles)
            )
            for place, cells in enumerate(frame)
        ]
        xml = pl.concat_str(pl.lit('<row r="'), row, pl.lit('">'), *cells, ignore_nulls=True)
        numbered = frame.rename({name: str(place) for place, name in enumerate(frame.columns)})
        numbered = numbered.with_columns(
            row=pl.int_range(first, first + frame.height).cast(pl.String)
        )
        first += frame.height
        yield _lines(numbered.select(xml))


def _lines(rows: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    rows.write_csv(buffer, include_header=False, quote_style="never", line_terminator="</row>")
    return buffer.getvalue()


def _cell(cells: pl.Series, place: int, styles: _Styles) -> pl.Expr:
    """A cell's XML from the end of its address on, or null for an empty cell."""
    value, dtype = pl.col(str(place)), cells.dtype
    if dtype == pl.Boolean:
        return _value_cell(value.cast(pl.Int8), ' t="b"')
    if dtype.is_float():
        fits, as_number = value.is_finite(), _value_cell(value)
    elif dtype.is_integer():
        fits, as_number = value.cast(pl.Float64).abs() < _MOST_DIGITS, _value_cell(value)
    elif dtype == pl.Date or (isinstance(dtype, pl.Datetime) and dtype.time_zone is None):
        days = (value.cast(pl.Datetime("us")) - _DAY_ZERO).dt.total_days(fractional=True)
        style = styles.day if dtype == pl.Date else styles.moment
        fits, as_number = days.is_between(*_DAYS), _value_cell(days, f' s="{style}"')
    else:
        return _text_cell(value)
    if cells.alias(str(place)).to_frame().select(fits.all()).item():
        return as_number
    return pl.when(fits).then(as_number).otherwise(_text_cell(value))


def _value_cell(value: pl.Expr, attributes: str = "") -> pl.Expr:
    return pl.concat_str(pl.lit(f'"{attributes}><v>'), value.cast(pl.String), pl.lit("</v></c>"))


def _text_cell(value: pl.Expr) -> pl.Expr:
    text = value.cast(pl.String)
    # A spreadsheet reads _x0041_ as A, unless its first underscore is written in that way too.
    escaped = text.str.replace_all("_(x[0-9A-Fa-f]{4})", "_x005F_$1").str.replace_many(_ESCAPES)
    opening, closing = '" t="inlineStr"><is><t xml:space="preserve">', "</t></is></c>"
    return pl.when(text != "").then(pl.concat_str(pl.lit(opening), escaped, pl.lit(closing)))
