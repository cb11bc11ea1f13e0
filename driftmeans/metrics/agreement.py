"""How well the clusters agree with classes that the caller already knew."""

import numpy as np
from numpy.typing import NDArray

from driftmeans.metrics.groups import Floats, Indices, Labels
from driftmeans.results.report import Confusion

MAX_CONFUSION_CLASSES = 1_000
CHUNK_ROWS = 2**19


class Agreement:
    """The table of classes against clusters. Only occupied cells are kept, because a column that
    was taken for classes may hold a different value in every row."""

    def __init__(
        self, classes: NDArray[np.integer], labels: Labels, *, k: int, copies: Floats | None
    ) -> None:
        """A class of -1 is unknown, and leaves its row out."""
        chunks = [slice(start, start + CHUNK_ROWS) for start in range(0, len(labels), CHUNK_ROWS)]
        tallies = [
            _tally(
                (classes[rows].astype(np.intp) + 1) * k + labels[rows],
                None,
                None if copies is None else copies[rows],
            )
            for rows in chunks
        ]
        self._k = k
        self._merge(tallies)

    def add(self, other: "Agreement") -> None:
        """Take in the table of other rows."""
        self._merge([self._cells, other._cells])

    def _merge(self, tallies: list[tuple[Indices, Floats, Floats]]) -> None:
        self._cells = cells, counts, mass = _tally(*map(np.concatenate, zip(*tallies, strict=True)))
        known = cells >= self._k
        self.classes, self.clusters = np.divmod(cells[known] - self._k, self._k)
        self.counts, self.mass = counts[known], mass[known]

    def scores(self) -> dict[str, float]:
        weighty = self.mass > 0
        if not weighty.any():
            return {}
        total = float(self.mass.sum())
        classes, clusters = self.classes[weighty], self.clusters[weighty]
        joint = self.mass[weighty] / total
        by_class = np.bincount(classes, joint).astype(np.float64)
        by_cluster = np.bincount(clusters, joint).astype(np.float64)
        if len(joint) == np.count_nonzero(by_class) == np.count_nonzero(by_cluster):
            # The same partition: the formulas would give 1 with rounding, or 0 ÷ 0.
            return {"f_measure": 1.0, "adjusted_rand": 1.0, "normalized_mutual_info": 1.0}
        return {
            "f_measure": _f_measure(joint, classes, by_class, by_cluster[clusters]),
            "adjusted_rand": _adjusted_rand(joint, by_class, by_cluster, total),
            "normalized_mutual_info": _normalized_mutual_info(joint, by_class, by_cluster),
        }

    def confusion(self, names: list[str], numbers: Indices) -> Confusion:
        """Row counts, for the commonest classes if there are too many to read."""
        sizes = np.bincount(self.classes, self.counts, len(names))
        shown = np.sort(np.argsort(-sizes, kind="stable")[:MAX_CONFUSION_CLASSES])
        shown = shown[sizes[shown] > 0]
        places = np.full(len(names), len(shown))  # a last, spare row takes the other classes
        places[shown] = np.arange(len(shown))
        counts = np.zeros((len(shown) + 1, len(numbers)), np.int64)
        counts[places[self.classes], self.clusters] = self.counts
        order = np.argsort(numbers)
        return Confusion(
            classes=[names[i] for i in shown],
            clusters=numbers[order].tolist(),
            counts=counts[:-1, order].tolist(),
        )


def _tally(
    keys: Indices, counts: Floats | None, mass: Floats | None
) -> tuple[Indices, Floats, Floats]:
    """The distinct keys, each with its total count and mass. Left out, those are 1 a key."""
    cells = np.arange(min(keys.max(), len(keys)) + 1)
    if keys.max() > len(keys):
        cells, keys = np.unique(keys, return_inverse=True)
    counts = np.bincount(keys, counts).astype(np.float64)
    mass = counts if mass is None else np.bincount(keys, mass).astype(np.float64)
    return cells[counts > 0], counts[counts > 0], mass[counts > 0]


def _f_measure(joint: Floats, classes: Indices, by_class: Floats, cluster_shares: Floats) -> float:
    best = np.zeros(len(by_class))
    np.maximum.at(best, classes, 2 * joint / (by_class[classes] + cluster_shares))
    return float((by_class * best).sum())


def _adjusted_rand(joint: Floats, by_class: Floats, by_cluster: Floats, total: float) -> float:
    def together(shares: Floats) -> float:
        """The share of pairs of rows that fall in the same group."""
        return float((shares * np.maximum(shares * total - 1, 0)).sum()) / max(total - 1, 1)

    both, same_class, same_cluster = together(joint), together(by_class), together(by_cluster)
    chance = same_class * same_cluster
    possible = (same_class + same_cluster) / 2 - chance
    return (both - chance) / possible if possible > 0 else 0.0


def _normalized_mutual_info(joint: Floats, by_class: Floats, by_cluster: Floats) -> float:
    def entropy(shares: Floats) -> float:
        shares = shares[shares > 0]
        return -float((shares * np.log(shares)).sum())

    apart = entropy(by_class) + entropy(by_cluster)
    return max(0.0, 2 * (apart - entropy(joint)) / apart)
