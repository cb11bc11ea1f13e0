"""What predict notices about new rows: blanks, unseen categories and values far out of range."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from driftmeans.errors import Notice
from driftmeans.features.encoders import Ordered, Text
from driftmeans.features.encoders.base import ColumnEncoder, Flags
from driftmeans.features.encoders.indicators import Indicators
from driftmeans.features.source import Source
from driftmeans.tables.names import listed


@dataclass
class Checks:
    """Counts of rows by column. Those of two batches of rows merge with `+`."""

    rows: int = 0
    absent: frozenset[str] = frozenset()
    blank: Counter[str] = field(default_factory=Counter)
    unseen: Counter[str] = field(default_factory=Counter)
    far: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)  # The first unseen or far value.
    notices: list[Notice] = field(default_factory=list)  # From reading the rows.

    def __add__(self, later: Self) -> "Checks":
        return Checks(
            rows=self.rows + later.rows,
            absent=self.absent | later.absent,
            blank=self.blank + later.blank,
            unseen=self.unseen + later.unseen,
            far=self.far + later.far,
            examples=later.examples | self.examples,
            notices=self.notices + [n for n in later.notices if n not in self.notices],
        )

    def warnings(self) -> list[Notice]:
        blank = Counter({name: n for name, n in self.blank.items() if name not in self.absent})
        found = {
            "columns-absent": self.absent
            and f"The data lacks {listed(map(repr, sorted(self.absent)))}, which steered the "
            "clustering and counted as blank here. Send these columns for the job's own labels.",
            "blank-features": blank
            and f"Features are blank: {self._list(blank, examples=False)}. A blank counts as the "
            "training data's typical value, unless the model leaves such rows unlabelled.",
            "unseen-categories": self.unseen
            and f"Values that the model never saw count as none that it knows: "
            f"{self._list(self.unseen)}.",
            "far-outside-range": self.far
            and f"Values lie far outside the training data's range: {self._list(self.far)}. "
            "Check their units.",
        }
        return self.notices + [
            Notice(code=code, message=text) for code, text in found.items() if isinstance(text, str)
        ]

    def _list(self, counts: Counter[str], *, examples: bool = True) -> str:
        def entry(name: str, count: int) -> str:
            rows = "every row" if count == self.rows else f"{count:,} of {self.rows:,} rows"
            example = f" (such as {self.examples[name]})" if examples else ""
            return f"{name!r} in {rows}{example}"

        return listed(entry(*item) for item in sorted(counts.items(), key=lambda c: (-c[1], c[0])))


class Checker:
    """Gathers the checks of one table while it is encoded."""

    def __init__(self, source: Source, *, cosine: bool) -> None:
        self._source, self._parts = source, source.parts
        self.checks = Checks(absent=source.absent, notices=list(source.table.notices))
        self._cosine = cosine

    def count_gaps(self, rows: slice, gaps: Flags) -> None:
        for j, count in _counts(gaps):
            self.checks.blank[self._parts[j].name] += count

    def count_unfamiliar(self, rows: slice) -> Flags:
        """Returns which rows have a far value that taming hides from their distance."""
        hidden = []
        for block in self._source.blocks(len(self._parts), rows):
            flags = self._source.unfamiliar(block)
            tamed = [j for j, count in _counts(flags) if self._note(j, count, block, flags)]
            hidden.append(flags[:, tamed].any(axis=1))
        self.checks.rows += rows.stop - rows.start
        return np.concatenate(hidden)

    def _note(self, j: int, count: int, block: slice, flags: Flags) -> bool:
        part, checks = self._parts[j], self.checks
        is_text = isinstance(part, Indicators | Ordered | Text)
        if self._cosine and not is_text:  # Only a row's direction counts.
            return False
        (checks.unseen if is_text else checks.far)[part.name] += count
        if isinstance(part, Ordered):  # An unseen answer is filled like a gap, but is no blank.
            checks.blank -= Counter({part.name: count})
        if part.name not in checks.examples:
            checks.examples[part.name] = self._quote(part, block.start + int(flags[:, j].argmax()))
        return not is_text and part.kind != "place" and not all(part.linear_scaling())

    def _quote(self, part: ColumnEncoder, row: int) -> str:
        cells = (self._source.table.cells(name, slice(row, row + 1))[0] for name in part.columns)
        return ", ".join(repr(cell[:80]) if isinstance(cell, str) else str(cell) for cell in cells)


def _counts(flags: Flags) -> list[tuple[int, int]]:
    """The columns that have true flags, with how many."""
    if not flags.any():
        return []
    return [(j, count) for j, count in enumerate(flags.sum(axis=0).tolist()) if count]
