"""The cell formats of an xlsx sheet that change what a value means, which calamine does not give.

Excel stores 12% as 0.12 and the code 00042 as 42, but writes them to CSV as it shows them.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

import polars as pl

from driftmeans.errors import TooLarge

_BUILT_IN = {"9": "0%", "10": "0.00%", "18": "h:mm", "20": "h:mm", "45": "mm:ss", "47": "mm:ss.0"}
_LITERAL = re.compile(r'"[^"]*"|\\.|[_*].|\[(?![hms]+\])[^]]*\]|;.*')
_MEANINGFUL = re.compile(r"(?P<percent>.*%.*)|0{2,}|\[?h+\]?:mm|\[?m+\]?:ss(\.0+)?")
_LARGEST_PART = 2**25  # Of those that are parsed whole. The sheet itself is searched in pieces.
_PIECE_BYTES = 2**22
_CELL = r"<(?:\w+:)?c\s[^>]*"


class Formatted(NamedTuple):
    """Some cells of one column that share a format. Rows and columns count from 0."""

    code: str  # "%", zeros such as "00000", "h:mm" or "m:ss".
    column: int
    rows: pl.Series


def formatted_cells(content: bytes, sheet: str) -> Iterator[Formatted]:
    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        codes = _meaningful_styles(archive) if "xl/styles.xml" in archive.namelist() else {}
        for piece in _pieces(archive, _sheet_path(archive, sheet)) if codes else ():
            yield from _find_cells(piece, codes)


def _parse(archive: zipfile.ZipFile, path: str) -> ElementTree.Element:
    if archive.getinfo(path).file_size > _LARGEST_PART:
        raise TooLarge(f"The workbook's {path} is too large to read. Save the sheet as CSV.")
    return ElementTree.fromstring(archive.read(path))


def _meaningful_styles(archive: zipfile.ZipFile) -> dict[str, str]:
    """The format code of each style that matters, by the style's number."""
    styles = _parse(archive, "xl/styles.xml")
    custom = styles.iterfind("{*}numFmts/{*}numFmt")
    formats = _BUILT_IN | {one.get("numFmtId", ""): one.get("formatCode", "") for one in custom}
    codes = {}
    for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
        code = _LITERAL.sub("", formats.get(style.get("numFmtId", ""), "")).lower()
        if match := _MEANINGFUL.fullmatch(code):
            codes[str(number)] = "%" if match["percent"] else code
    return codes


def _sheet_path(archive: zipfile.ZipFile, name: str) -> str:
    sheets = _parse(archive, "xl/workbook.xml").iterfind("{*}sheets/{*}sheet")
    sheet = next(sheet for sheet in sheets if sheet.get("name") == name)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = _parse(archive, "xl/_rels/workbook.xml.rels")
    target = {one.get("Id"): one.get("Target", "") for one in links}[link]
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _pieces(archive: zipfile.ZipFile, path: str) -> Iterator[str]:
    """The sheet's XML, cut between tags."""
    with archive.open(path) as stream:
        rest = b""
        while piece := stream.read(_PIECE_BYTES):
            whole, _, rest = (rest[:_PIECE_BYTES] + piece).rpartition(b">")
            yield whole.decode(errors="replace")


def _find_cells(xml: str, codes: dict[str, str]) -> Iterator[Formatted]:
    styled = rf"""{_CELL}\bs=["'](?:{"|".join(codes)})["'][^>]*"""
    tags = pl.Series("tag", [xml]).str.extract_all(styled).explode().to_frame()
    cells = tags.select(
        code=pl.col("tag").str.extract(r"""\ss=["'](\d+)""").replace(codes),
        letters=pl.col("tag").str.extract(r"""\sr=["']([A-Z]+)"""),
        row=pl.col("tag").str.extract(r"""\sr=["'][A-Z]+(\d{1,9})""").cast(pl.Int64) - 1,
    )
    for (code, letters), group in cells.drop_nulls().group_by("code", "letters"):
        places = enumerate(reversed(str(letters)))
        column = sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in places) - 1
        yield Formatted(str(code), column, group["row"])
