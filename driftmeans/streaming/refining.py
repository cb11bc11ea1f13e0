"""K-Means steps on all rows, from the centroids that the search found. Each step is one pass."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from driftmeans.features.encoders.base import Values
from driftmeans.features.magnitudes import normalise_rows
from driftmeans.kernels.chunks import ChunkRunner, OutOfTime
from driftmeans.kernels.control import Control
from driftmeans.kernels.nearest import assign
from driftmeans.metrics.totals import Totals, chunk_totals
from driftmeans.sources.chunks import Chunk
from driftmeans.sources.reader import Reader
from driftmeans.streaming.encoding import Encoding
from driftmeans.streaming.runners import Runner

# By effort: the most passes, and the share of the inertia that a pass must gain for another.
EFFORTS = {"fast": (2, 1e-3), "balanced": (8, 1e-4), "thorough": (40, 1e-7)}


@dataclass
class Refined:
    centroids: Values
    sizes: Values | None = None  # As the last pass counted them.
    history: list[float] = field(default_factory=list)
    is_cut_short: bool = False


@dataclass(frozen=True)
class Step:
    """One pass, given the centroids."""

    reader: Reader
    chunks: list[Chunk]
    encoding: Encoding
    runner: Runner
    most_waiting: int

    def totals(
        self, centroids: Values, check: Callable[[], None], on_progress: Callable[[float], None]
    ) -> Totals:
        found = [Totals.of_no_rows(centroids)]
        self.runner.run(
            partial(_chunk_totals, self.reader, self.encoding, centroids),
            self.chunks,
            lambda part: found.append(found.pop() + part),
            check=check,
            on_progress=on_progress,
            most_waiting=self.most_waiting,
        )
        return found[0]


def refine(
    step: Step, centroids: Values, *, fixed: int, passes: int, least_gain: float, control: Control
) -> Refined:
    """The time limit may end a pass half way, which then counts for nothing."""
    refined = Refined(centroids)
    for done in range(passes if fixed < len(centroids) else 0):

        def on_progress(fraction: float, done: int = done) -> None:
            # Most jobs stop early, so each pass gets half of what is left of the bar.
            best = min(refined.history, default=np.inf)
            control.on_progress(1 - (2 - fraction) / 2 ** (done + 1), best)

        try:
            totals = step.totals(refined.centroids, ChunkRunner(control).check, on_progress)
        except OutOfTime:
            refined.is_cut_short = True
            break
        refined.history.append(inertia := float(totals.squares.sum()))
        refined.sizes = totals.sizes
        refined.centroids, gain = moved(
            refined.centroids, totals, fixed=fixed, cosine=step.encoding.encoder.cosine
        )
        if gain <= least_gain * inertia:
            break
    return refined


def moved(centroids: Values, totals: Totals, *, fixed: int, cosine: bool) -> tuple[Values, float]:
    """Each cluster's mean, and about how much inertia the move to it takes away."""
    means = centroids + totals.offsets / np.where(totals.mass > 0, totals.mass, 1)[:, None]
    stays = ~normalise_rows(means) if cosine else np.zeros(len(means), np.bool_)
    stays[:fixed] = True
    means[stays] = centroids[stays]
    return means, float((totals.mass * np.square(means - centroids).sum(axis=1)).sum())


def _chunk_totals(
    reader: Reader, encoding: Encoding, centroids: Values, chunk: Chunk, control: Control
) -> Totals:
    totals = Totals.of_no_rows(centroids)
    with reader.open(chunk) as batches:
        for batch in batches:
            source = encoding.encoder.read(batch.table(), first_row=batch.first_row)
            for block in encoding.blocks(source, encoding.weights(source), control):
                labels, _ = assign(block.rows, centroids, control)
                totals += chunk_totals(block.rows, labels, block.weights, centroids)
    return totals
