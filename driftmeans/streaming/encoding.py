"""From a chunk to its rows in the scaled space, as every pass after the first needs them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmeans.errors import InvalidData
from driftmeans.features.encoder import Encoder, GapCounter
from driftmeans.features.encoders.base import Values
from driftmeans.features.refusals import not_a_number
from driftmeans.features.source import Source
from driftmeans.kernels.control import Control
from driftmeans.tables.table import Floats


def encoded_bytes(encoder: Encoder) -> int:
    """What one row takes in the scaled space."""
    return len(encoder.dimensions) * (4 if encoder.single else 8)


class Block(NamedTuple):
    rows: Floats
    places: NDArray[np.intp]  # Which of the table's rows these are.
    weights: Values | None


@dataclass(frozen=True)
class Encoding:
    encoder: Encoder
    batch_bytes: int
    weight_column: str | None = None
    total_weight: float = 1  # At most what all rows weigh together.
    # A row that lies far outside an earlier model's range in one of these parts is not fitted.
    stray_parts: Sequence[int] = ()

    def weights(self, source: Source) -> Values | None:
        given = self._given_weights(source)
        if not self.stray_parts:
            return given
        blocks = source.blocks(len(source.parts))
        far = [source.unfamiliar(rows)[:, self.stray_parts].any(axis=1) for rows in blocks]
        return np.where(np.concatenate(far), 0.0, 1.0 if given is None else given)

    def _given_weights(self, source: Source) -> Values | None:
        if (name := self.weight_column) is None:
            return None
        table = source.table
        if name in table.strays:
            raise not_a_number(name, table.strays[name])
        weights = table.cells(name).cast(float, strict=False).to_numpy()
        if (is_wrong := ~((weights >= 0) & (weights < np.inf))).any():
            row = source.first_row + int(is_wrong.argmax()) + 1
            raise InvalidData(f"Row {row}, column {name!r} needs a weight that is not negative.")
        return weights

    def blocks(
        self,
        source: Source,
        weights: Values | None,
        control: Control,
        on_gaps: GapCounter = lambda rows, gaps: None,
    ) -> Iterator[Block]:
        """The rows that get a label, in blocks that stay small however many features they have."""
        encoder = self.encoder
        size = max(1, self.batch_bytes // encoded_bytes(encoder))
        for start in range(0, source.table.rows, size):
            span = slice(start, min(start + size, source.table.rows))
            rows, kept = encoder.encode(
                source, span, weight=self.total_weight, check=control.check, on_gaps=on_gaps
            )
            places = np.arange(span.start, span.stop) if kept is None else start + kept
            if len(rows):
                yield Block(rows, places, None if weights is None else weights[places])
