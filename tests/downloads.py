"""Writes a table as a download, in this process, with labels that alternate."""

from types import SimpleNamespace

import numpy as np

from driftmeans.tables.packing import open_table, pack
from driftmeans.tables.writers.downloads import write_table


def chunks_of(table, format, *, cluster_names=None, more_sheets=None):
    def labels_of(rows):
        labels = np.array(rows, np.int32) % 2
        return SimpleNamespace(labels=labels, distances=labels + 0.5)

    content = b"".join(pack(table))
    return write_table(
        open_table(lambda start, stop: content[start:stop]),
        labels_of,
        format=format,
        cluster_names=cluster_names or {},
        more_sheets=more_sheets or {},
    )
