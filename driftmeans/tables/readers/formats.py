"""Tell a file's format from its first bytes. A format that we do not read is refused by name."""

import io
import re
import zipfile
from functools import cache
from typing import Literal

from driftmeans.errors import InvalidData, UnreadableFile

Format = Literal["npy", "parquet", "arrow", "excel", "json", "text"]

START_BYTES = 2**17  # An ARFF file may open with pages of comments.
_READ: dict[Format, bytes] = {
    "npy": rb"\x93NUMPY",
    "parquet": rb"PAR1\x15",
    "arrow": rb"ARROW1\0|\xff\xff\xff\xff",
    "excel": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
}
_FOREIGN_BINARY = {
    "a pickle": rb"\x80[\x02-\x05]",
    "a PDF": rb"%PDF-",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF.{4}WEBP|\0.{3}ftyp(hei|avif)",
    "compressed with bzip2": rb"BZh\d1AY",
    "compressed with xz": rb"\xfd7zXZ",
    "compressed with Zstandard": rb"\x28\xb5\x2f\xfd",
    "compressed with LZ4": rb"\x04\x22\x4d\x18",
    "compressed with zlib (deflate)": rb"x[\x01\x9c]",
    "compressed with gzip twice": rb"\x1f\x8b",
    "a 7-Zip archive": rb"7z\xbc\xaf",
    "a RAR archive": rb"Rar!\x1a",
    "a tar archive": rb".{257}ustar[\0 ]",
    "an SPSS file": rb"\$FL[23]@|.{0,60}SPSS PORT FILE",
    "a Stata file": rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01\0",
    "a SAS file": rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}",
    "an R data file (RData or RDS)": rb"RD[ABX][23]\n|[XB]\n\0\0\0[\x02\x03]",
    "a MATLAB file": rb"MATLAB \d\.\d MAT-file",
    "an HDF5 file": rb"\x89HDF",
    "a NetCDF file": rb"CDF[\x01\x02\x05]",
    "a SQLite database": rb"SQLite format 3\0",
    "a DuckDB database": rb".{8}DUCK.\0",
    "an Access database": rb"\0\x01\0\0Standard (Jet|ACE)",
    "a dBase (DBF) file": rb"[\x03\x30\x83\x8b].[\x01-\x0c][\x01-\x1f].{8}\0\0",
    "a shapefile": rb"\0\0\x27\x0a",
    "an Avro file": rb"Obj\x01",
    "an ORC file": rb"ORC[\0-\x08\x0a\x11]",
    "a Feather version 1 file": rb"FEA1\0",
    "an encrypted Parquet file": rb"PARE.{0,3}\0",
    "a safetensors file": rb'.{4}\0{4}\{"',
}
_FOREIGN_TEXT = {
    "HTML or XML": rb"(?i)\s*<(!doctype|html|\?xml|table|head|body|meta|div|style|!--)",
    "XML": rb"\s*<[a-zA-Z][\w:.-]*( [^<>]*)?>\s*<[a-zA-Z]",
    "a Jupyter notebook": rb'\s*\{\s*"cells":\s*\[\s*\{[^[]*?"cell_type"',
    "a saved web page (MHTML)": rb"MIME-Version: ",
    "an RTF document": rb"\{\\rtf",
    "in Weka's ARFF format": rb"(?i)(\s*+%[^\n]*+)*+\s*@relation\s",
    "in the LIBSVM format": rb"([-+]?[\d.]++( ++(qid|\d++):[-+\d.eE]++){2,}+ *+\r?\n){2}",
    "in the Matrix Market format": rb"%%MatrixMarket",
    "in the PC-Axis format": rb'(CHARSET|AXIS-VERSION)="',
    "in the SYLK format": rb"ID;P[^\n]*\n[PBFC];",
    "a SQL script": (
        rb"(\s*+(--|/\*|SET |PRAGMA |BEGIN)[^\n]*+)*+\s*((CREATE|DROP) TABLE|INSERT INTO) "
    ),
    "a LaTeX table": rb"\s*\\begin\{tab",
    "YAML": rb"%YAML|(---\r?\n)?- \w+: [^\n]*\n  \w+: ",
    "a Git LFS pointer, not the data itself": rb"version https://git-lfs",
}
# What a zip archive is, by the end of the name of some file in it.
_ARCHIVES = {
    "a Word document": "word/document.xml",
    "a PowerPoint presentation": "ppt/presentation.xml",
    "an Apple Numbers file": ".iwa",
    "a PyTorch file": "/data.pkl",
    "a zip archive of NumPy arrays (.npz)": ".npy",
    "a zip archive, not a workbook": "",
}
_WORKBOOK_PARTS = ("workbook.xml", "workbook.bin", "content.xml")
_OFFICE_STREAMS = {
    "a workbook with a password": "EncryptedPackage",
    "a Word document": "WordDocument",
}
# Delimited text can start with a bracket too: [column],… or {a GUID},…
_JSON = re.compile(rb"\s*(\{(?![-\w]{36}\})|\[(?![^][{}\n,]*\][,;\t| ]))")
_NOT_TEXT = b"\0\xef\xbb\xbf\xff\xfe"  # Byte-order marks and the zeros of UTF-16.


def detect_format(start: bytes) -> Format:
    if not start:
        raise InvalidData("The data is empty.")
    for name, signature in _READ.items():
        if re.match(signature, start):
            return name
    text = start.translate(None, _NOT_TEXT)
    _refuse_matching(_FOREIGN_BINARY, start)
    _refuse_matching(_FOREIGN_TEXT, text)
    return "json" if _JSON.match(text) else "text"


def workbook_size(content: bytes) -> int:
    """The unzipped size. Other files come in the same two containers, and are refused."""
    if not content.startswith(b"PK"):
        for what, stream in _OFFICE_STREAMS.items():
            if f"{stream}\0".encode("utf-16-le") in content:
                raise _not_read(what)
        return len(content)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = archive.infolist()

    def holds(ending: str | tuple[str, ...]) -> bool:
        return any(part.filename.endswith(ending) for part in parts)

    if not holds(_WORKBOOK_PARTS):
        raise _not_read(next(what for what, ending in _ARCHIVES.items() if holds(ending)))
    return sum(part.file_size for part in parts)


def _refuse_matching(signatures: dict[str, bytes], start: bytes) -> None:
    for what, signature in zip(signatures, _compiled(*signatures.values()), strict=True):
        if signature.match(start):
            raise _not_read(what)


@cache
def _compiled(*signatures: bytes) -> list[re.Pattern[bytes]]:
    return [re.compile(signature, re.DOTALL) for signature in signatures]


def _not_read(what: str) -> UnreadableFile:
    return UnreadableFile(
        f"The file is {what}, which we do not read. Send the table as delimited text, Excel, "
        "Parquet, Arrow, JSON, JSON Lines or .npy, gzipped if you like."
    )
