"""Writes sources, and runs jobs on them in this process."""

from typing import NamedTuple

import numpy as np
import polars as pl

from driftmeans.kernels.control import Control
from driftmeans.limits import GIB, MIB, Limits
from driftmeans.options import Arrays, Options, ReaderOptions
from driftmeans.pipeline import Outcome
from driftmeans.service.intake.options import part
from driftmeans.sources.files import Listing
from driftmeans.sources.listing import list_files
from driftmeans.sources.prefixes import Access
from driftmeans.streaming.memory import Memory
from driftmeans.streaming.opening import open_source
from driftmeans.streaming.request import Request
from driftmeans.streaming.runners import Threads
from driftmeans.streaming.running import run
from driftmeans.tables.packing import unpack
from driftmeans.tables.table import Table

# With so little memory, any source is streamed, in batches of a few thousand rows.
LITTLE, PLENTY = 8 * MIB, 4 * GIB


class Ran(NamedTuple):
    outcome: Outcome
    labels: np.ndarray
    distances: np.ndarray
    ids: pl.Series | None

    @property
    def codes(self):
        return {warning.code for warning in self.outcome.warnings}


def opened(folder, *, memory=LITTLE, layout=None, options=None):
    access, options = Access([str(folder)], "owner"), options or Options()
    files = list_files([folder.as_uri()], access)
    listing = Listing(files=files, reading=part(ReaderOptions, options))
    return open_source(listing, access, options, Limits(), Memory(memory), layout)


def loaded(folder, *, memory=LITTLE, **options):
    source = opened(folder, memory=memory, options=Options(**options))
    return source.split(Threads(1), lambda: None).load(Threads(1), lambda: None)


def frame_of(table):
    return pl.DataFrame([table.cells(name) for name in table.layout.sent_names])


def run_on(
    folder,
    *,
    memory=LITTLE,
    model=None,
    match=None,
    runner=None,
    control=None,
    on_stage=lambda stage: None,
    **options,
):
    arrays = Arrays(**{name: options.pop(name) for name in Arrays.model_fields if name in options})
    named = {name: "earlier" for name, given in (("model", model), ("match", match)) if given}
    options = Options(**options, **named)
    layout = model.encoder.layout if model else None
    outcome, rows = run(
        opened(folder, memory=memory, layout=layout, options=options),
        Request(options, arrays, Limits(), Memory(memory), model or match),
        cluster_runner=runner,
        control=control or Control(time_limit=options.time_limit),
        on_stage=on_stage,
    )
    name = outcome.options.id_column
    if isinstance(rows, Table):
        return Ran(outcome, outcome.labels, outcome.distances, name and rows.cells(name))
    ids = name and unpack(rows.packed_ids(name)).cells(name)
    return Ran(outcome, np.hstack(list(rows.labels())), np.hstack(list(rows.distances())), ids)


def write_parts(folder, frame, files=4, ending="parquet", **options):
    """The frame's rows in order, over so many files."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, piece in enumerate(frame.iter_slices(-(-len(frame) // files))):
        getattr(piece, f"write_{ending}")(folder / f"part-{number:02}.{ending}", **options)
    return folder


def sorted_blobs(rows=60_000, k=5, width=4, seed=0):
    """Clear clusters of different sizes, one after the other."""
    rng = np.random.default_rng(seed)
    groups = np.sort(rng.choice(k, rows, p=np.arange(2, k + 2) / np.arange(2, k + 2).sum()))
    values = 12 * rng.normal(size=(k, width))[groups] + rng.normal(size=(rows, width))
    frame = pl.DataFrame(values, schema=list("abcdefgh"[:width]))
    return frame.with_columns(id=np.arange(rows) * 7, label=groups)
