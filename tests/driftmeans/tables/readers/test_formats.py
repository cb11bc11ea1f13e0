import bz2
import gzip
import io
import lzma
import sqlite3
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.io
from sklearn.datasets import dump_svmlight_file

from driftmeans.errors import UnreadableFile
from tests.uploads import read, written

CSV = b"a,b\n1,2\n"
FRAME = pd.DataFrame({"a": [1.5, 2], "b": [3, 4]})


def zipped(name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, CSV)
    return buffer.getvalue()


def tarred(file):
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))


def database():
    connection = sqlite3.connect(":memory:")
    FRAME.to_sql("t", connection)
    content, script = connection.serialize(), "\n".join(connection.iterdump())
    connection.close()
    return [("SQLite", content), ("SQL script", script)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("ARFF", "% iris\n\n@RELATION t\n@attribute a real\n@data\n1\n"),
        pytest.param("ARFF", "% a, b\n" * 5000 + "@relation t\n@data\n1\n", id="long comments"),
        ("XML", "<rows>\n<row><a>1</a></row>\n</rows>"),
        ("Jupyter", '{"cells": [{"cell_type": "code"}], "nbformat": 4}'),
        ("Stata", written(FRAME.to_stata)),
        ("Stata", written(FRAME.to_stata, version=118)),
        ("MATLAB", written(scipy.io.savemat, {"a": np.eye(2)})),
        ("Matrix Market", written(scipy.io.mmwrite, np.eye(2))),
        ("LIBSVM", written(lambda file: dump_svmlight_file(np.ones((3, 2)), [0, 1, 1], file))),
        ("SPSS", b"$FL2@(#) IBM SPSS STATISTICS" + bytes(90)),
        ("SAS", b"HEADER RECORD*******LIBRARY HEADER RECORD!!!!!!!"),
        ("R data", gzip.compress(b"RDX3\nX\n\0\0\0\3")),
        ("R data", gzip.compress(b"X\n\0\0\0\3\0\4")),
        ("HDF5", b"\x89HDF\r\n\x1a\n"),
        ("Avro", b"Obj\x01\x04\x14avro.codec"),
        ("HTML", FRAME.to_html()),
        ("XML", '<?xml version="1.0"?><rows/>'.encode("utf-16")),
        ("LaTeX", FRAME.to_latex()),
        ("RTF", r"{\rtf1\ansi a}"),
        ("Git LFS", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"),
        ("bzip2", bz2.compress(CSV)),
        ("xz", lzma.compress(CSV)),
        ("tar", written(tarred)),
        ("Word", zipped("word/document.xml")),
        ("Numbers", zipped("Index/Document.iwa")),
        ("npz", written(np.savez, np.eye(2))),
        ("zip archive", zipped("a.csv")),
        ("password", b"\xd0\xcf\x11\xe0" + "EncryptedPackage\0".encode("utf-16-le")),
        *database(),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_format_that_we_do_not_read_is_refused_by_name(name, content):
    with pytest.raises(UnreadableFile, match=f"The file is .*{name}"):
        read(content)


@pytest.mark.parametrize("name", ["ORC", "ID", "% share", "x^2", "PARENT", "CDF", "RDX2", "<5 y"])
def test_a_header_that_starts_like_a_signature_is_a_header(name):
    assert read(f"{name};b\n1;2\n3;4\n").names == [name, "b"]
