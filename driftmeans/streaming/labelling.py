"""The last pass: label every row, add up the scores, and draw the rows that the report shows."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftmeans.errors import StoreFull
from driftmeans.explain.explanation import NEAREST_ROWS
from driftmeans.features.checks import Checker
from driftmeans.features.encoders.base import Flags, Values
from driftmeans.features.encoders.measure import Measures
from driftmeans.features.source import Source
from driftmeans.kernels.control import Control
from driftmeans.kernels.nearest import assign
from driftmeans.metrics.agreement import Agreement
from driftmeans.metrics.totals import Labels, chunk_totals
from driftmeans.model import Model
from driftmeans.sources.batches import Batch, common_type
from driftmeans.sources.chunks import Chunk
from driftmeans.sources.reader import Reader
from driftmeans.streaming.encoding import Block, Encoding
from driftmeans.streaming.runners import Runner
from driftmeans.streaming.survey import Picked
from driftmeans.streaming.tallies import Nearest, Tallies, nearest_rows
from driftmeans.tables.packing import pack_column
from driftmeans.tables.schema import Layout
from driftmeans.tables.spool import Spool
from driftmeans.tables.table import Table

# A row's label and distance, and some room for its id.
RESULT_ROW_BYTES = 40


@dataclass(frozen=True)
class Labelling:
    """What each task of the pass is told."""

    encoding: Encoding
    centroids: Values
    rates: Values  # By cluster: the share of its rows to draw for the report.
    seed: int = 0
    classes: tuple[str, list[str]] | None = None  # The column of true classes, and their names.
    model: Model | None = None  # If the rows are new to it, and so are checked as predict's are.


@dataclass
class Part:
    """The result for one chunk. Rows count from its start, and clusters are in the fit's order."""

    tallies: Tallies
    labels: list[Labels] = field(default_factory=list)  # An array for each batch, with -1 for none.
    squared: list[Values] = field(default_factory=list)
    ids: list[pl.Series] = field(default_factory=list)
    nearest: Nearest | None = None
    drawn: list[NDArray[np.intp]] = field(default_factory=list)
    # Rows that were drawn only so that every cluster has one.
    is_spare: list[Flags] = field(default_factory=list)
    sample: Batch | None = None
    # Each column's types. Text may look like numbers in one batch and not in the next.
    types: set[tuple[str, pl.DataType]] = field(default_factory=set)


class Labeller:
    """Labels the tables of one chunk, one after the other."""

    def __init__(self, labelling: Labelling, index: int, control: Control) -> None:
        self._labelling, self._control = labelling, control
        self._rng = np.random.default_rng([labelling.seed, 3, index])
        self._k = len(labelling.centroids)
        self._is_drawn = np.zeros(self._k, np.bool_)
        self._rows = 0
        self.part = Part(Tallies.of_no_rows(labelling.centroids))

    def add(self, table: Table, first_row: int) -> NDArray[np.intp]:
        """Returns the table's rows that were drawn."""
        part, encoding, model = self.part, self._labelling.encoding, self._labelling.model
        source = encoding.encoder.read(table, first_row=first_row)
        weights = encoding.weights(source)
        labels, squared = np.full(table.rows, -1, np.int32), np.full(table.rows, np.nan)
        checker = Checker(source, cosine=encoding.encoder.cosine)
        relative = model.relative_weights(source.table) if model else None
        for block in encoding.blocks(source, weights, self._control, checker.count_gaps):
            found, squares = assign(
                block.rows,
                self._labelling.centroids,
                self._control,
                model.arrays.prices if model else None,
                None if relative is None else relative[block.places],
            )
            labels[block.places], squared[block.places] = found, squares
            self._tally(block, found, source)
        if model:
            checker.count_unfamiliar(slice(0, table.rows))
            part.tallies.checks += checker.checks
        ids = encoding.encoder.ids(table)
        part.labels.append(labels)
        part.squared.append(squared)
        part.ids += [] if ids is None else [ids]
        self._compare_with_classes(source.table, labels, weights)
        # A row of weight 0 has a label, and takes no further part.
        counted = labels if weights is None else np.where(weights > 0, labels, -1)
        self._measure(counted, squared, ids)
        drawn = self._draw(counted)
        self._rows += table.rows
        return drawn

    def _tally(self, block: Block, labels: Labels, source: Source) -> None:
        tallies, encoding = self.part.tallies, self._labelling.encoding
        tallies.totals += chunk_totals(block.rows, labels, block.weights, self._labelling.centroids)
        if self._labelling.model or encoding.encoder.cosine:
            return
        # As shares of all rows, so that no sum overflows.
        share = (1 if block.weights is None else block.weights) / encoding.total_weight
        for step, cells in zip(source.steps, source.cells, strict=True):
            for j, part in enumerate(step.parts if isinstance(step, Measures) else ()):
                if not part.is_linear:
                    values = cells.column(j, block.places)
                    shares = share * ~np.isnan(values)
                    columns = (np.nan_to_num(values) * shares, shares)
                    sums = np.array([np.bincount(labels, each, self._k) for each in columns])
                    tallies.tamed[part.name] = tallies.tamed.get(part.name, 0) + sums

    def _compare_with_classes(self, table: Table, labels: Labels, weights: Values | None) -> None:
        if self._labelling.classes and (kept := labels >= 0).any():
            codes = np.maximum(table.category_codes(*self._labelling.classes)[kept], -1)
            copies = None if weights is None else weights[kept]
            self.part.tallies.add_agreement(
                Agreement(codes, labels[kept], k=self._k, copies=copies)
            )

    def _measure(self, labels: Labels, squared: Values, ids: pl.Series | None) -> None:
        part, tallies = self.part, self.part.tallies
        kept = slice(None) if labels.min() >= 0 else labels >= 0
        tallies.weighty += np.bincount(labels[kept], minlength=self._k)
        np.maximum.at(tallies.farthest, labels[kept], squared[kept])
        found = nearest_rows(labels, squared, ids, k=self._k, count=NEAREST_ROWS)
        part.nearest = _with_nearest(part.nearest, found, self._rows)

    def _draw(self, labels: Labels) -> NDArray[np.intp]:
        rates = np.append(self._labelling.rates, 0)
        by_chance = np.flatnonzero(self._rng.random(len(labels)) < rates[labels])
        self._is_drawn[labels[by_chance]] = True
        lacking = np.flatnonzero(~np.append(self._is_drawn, True)[labels])
        spare = lacking[np.unique(labels[lacking], return_index=True)[1]]
        self._is_drawn[labels[spare]] = True
        drawn = np.union1d(by_chance, spare)
        self.part.drawn.append(self._rows + drawn)
        self.part.is_spare.append(np.isin(drawn, spare))
        return drawn


def _with_nearest(earlier: Nearest | None, later: Nearest, rows_before: int) -> Nearest:
    later = later._replace(rows=later.rows + rows_before)
    return later if earlier is None else earlier.joined(later, NEAREST_ROWS)


class Labelled:
    """The results of all chunks. Those of single rows wait on disk until they are stored."""

    def __init__(self, centroids: Values) -> None:
        self.rows = 0
        self.tallies = Tallies.of_no_rows(centroids)
        self.nearest: Nearest | None = None
        self.first_unlabelled: int | None = None
        self.sample = Picked()
        self.sample_labels: list[Labels] = []
        self.sample_squared: list[Values] = []
        self.layout: Layout | None = None  # The sample's.
        self.numbers = np.arange(len(centroids))  # Each cluster's number, once that is settled.
        self._is_drawn = np.zeros(len(centroids), np.bool_)
        self._labels, self._squared = Spool[Labels](), Spool[Values]()
        self._ids, self._id_types = Spool[pl.Series](), dict[pl.DataType, None]()
        self._types: set[tuple[str, pl.DataType]] = set()

    def add(self, part: Part) -> None:
        if not part.nearest:
            return
        labels, squared = np.concatenate(part.labels), np.concatenate(part.squared)
        self.tallies.add(part.tallies)
        self._types |= part.types
        self.nearest = _with_nearest(self.nearest, part.nearest, self.rows)
        if self.first_unlabelled is None and labels.min() < 0:
            self.first_unlabelled = self.rows + int(labels.argmin())
        drawn = np.concatenate(part.drawn)
        kept = np.flatnonzero(~(np.concatenate(part.is_spare) & self._is_drawn[labels[drawn]]))
        self._is_drawn[labels[drawn]] = True
        if part.sample:
            self.sample.add(part.sample, kept, self.rows + drawn[kept])
        self.sample_labels.append(labels[drawn[kept]])
        self.sample_squared.append(squared[drawn[kept]])
        try:
            self._labels.append(labels)
            self._squared.append(squared)
            for ids in part.ids:
                self._ids.append(ids)
                self._id_types[ids.dtype if ids.count() else pl.Null()] = None
        except OSError as error:
            raise StoreFull(f"The worker cannot keep the labels in its TMPDIR: {error}.") from None
        self.rows += len(labels)

    def column_types(self) -> dict[str, pl.DataType]:
        found = defaultdict(list)
        for name, kind in sorted(self._types, key=str):
            found[name].append(kind)
        return {name: common_type(kinds) for name, kinds in found.items()}

    def labels(self) -> Iterator[Labels]:
        numbers = np.append(self.numbers, -1).astype(np.int32)
        return (numbers[labels] for labels in self._labels)

    def distances(self) -> Iterator[Values]:
        return map(np.sqrt, self._squared)

    def packed_ids(self, name: str) -> Iterator[bytes]:
        kind = common_type(list(self._id_types))
        kind = pl.String() if kind == pl.Null else kind
        return pack_column(name, lambda: (ids.cast(kind) for ids in self._ids))


def label_chunks(
    reader: Reader,
    chunks: list[Chunk],
    labelling: Labelling,
    runner: Runner,
    *,
    most_waiting: int,
    check: Callable[[], None],
    on_progress: Callable[[float], None],
) -> Labelled:
    labelled = Labelled(labelling.centroids)
    runner.run(
        partial(_label_chunk, reader, labelling),
        list(enumerate(chunks)),
        labelled.add,
        check=check,
        on_progress=on_progress,
        most_waiting=most_waiting,
    )
    return labelled


def _label_chunk(
    reader: Reader, labelling: Labelling, item: tuple[int, Chunk], control: Control
) -> Part:
    labeller, picked = Labeller(labelling, item[0], control), Picked()
    with reader.open(item[1]) as batches:
        for batch in batches:
            table = batch.table()
            drawn = labeller.add(table, batch.first_row)
            labeller.part.types.update(table.column_types().items())
            picked.add(batch, drawn, drawn)
        if sample := picked.joined():
            labeller.part.sample = sample[0]
    return labeller.part
