"""NumPy's .npy files. A float matrix is used where it lies, with no copy."""

import io
import math

import numpy as np
from numpy.lib import format as npy_format

from driftmeans.errors import UnreadableFile
from driftmeans.tables.readers.assembly import matrix_table
from driftmeans.tables.readers.content import Content
from driftmeans.tables.readers.context import Reading, damaged
from driftmeans.tables.table import Table

_SMALL_CELLS = 2**22


def read_npy(content: Content, reading: Reading) -> Table:
    header = io.BytesIO(content.data[: 2**16])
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
    cells = math.prod(shape)
    single = (
        dtype.itemsize <= 4 if dtype.kind == "f" else dtype.itemsize <= 2 < cells / _SMALL_CELLS
    )
    target = np.dtype(np.float32 if single else np.float64)
    reading.check_shape(*shape, cell_bytes=target.itemsize)
    with damaged(".npy"), np.errstate(over="ignore", invalid="ignore"):
        values = np.frombuffer(content.data, dtype, count=cells, offset=header.tell())
        matrix = values.reshape(shape, order="F" if by_column else "C")
        return matrix_table(np.require(matrix, target, ["C", "A"]), reading)
