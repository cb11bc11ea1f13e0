"""NumPy's .npy files. A float matrix is used where it lies, with no copy."""

import io
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from driftmeans.errors import UnreadableFile
from driftmeans.tables.readers.assembly import matrix_table
from driftmeans.tables.readers.content import Content
from driftmeans.tables.readers.context import Reading, damaged
from driftmeans.tables.table import Table

HEADER_BYTES = 2**16
_SMALL_CELLS = 2**22


class Header(NamedTuple):
    rows: int
    columns: int
    by_column: bool
    dtype: np.dtype[Any]
    offset: int  # Where the values start.


def read_npy(content: Content, reading: Reading) -> Table:
    header = read_header(content.data[:HEADER_BYTES], reading)
    shape = header.rows, header.columns
    reading.check_shape(*shape, cell_bytes=_float_type(header.dtype, math.prod(shape)).itemsize)
    with damaged(".npy"):
        values = np.frombuffer(content.data, header.dtype, math.prod(shape), header.offset)
        return array_table(values.reshape(shape, order="F" if header.by_column else "C"), reading)


def read_header(start: bytes, reading: Reading) -> Header:
    header = io.BytesIO(start)
    with damaged(".npy"):
        if npy_format.read_magic(header) == (1, 0):
            shape, by_column, dtype = npy_format.read_array_header_1_0(header)
        else:
            shape, by_column, dtype = npy_format.read_array_header_2_0(header)
    if dtype.kind not in "fiub":
        raise UnreadableFile(
            f"The .npy file holds {dtype.name} values, not real numbers; pickled objects are never "
            "loaded. Save it with astype(float)."
        )
    if len(shape) == 1:
        is_one_row = len(reading.trained.names) > 1
        shape = (1, *shape) if is_one_row else (*shape, 1)
    if len(shape) != 2 or min(shape) < 0:
        raise UnreadableFile(f"The .npy file has the shape {shape}. Send rows by features.")
    return Header(shape[0], shape[1], by_column, dtype, header.tell())


def array_table(matrix: NDArray[Any], reading: Reading) -> Table:
    with np.errstate(over="ignore", invalid="ignore"):
        floats = np.require(matrix, _float_type(matrix.dtype, matrix.size), ["C", "A"])
        return matrix_table(floats, reading)


def _float_type(dtype: np.dtype[Any], cells: int) -> np.dtype[Any]:
    single = (
        dtype.itemsize <= 4 if dtype.kind == "f" else dtype.itemsize <= 2 < cells / _SMALL_CELLS
    )
    return np.dtype(np.float32 if single else np.float64)
