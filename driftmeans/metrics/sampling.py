"""A sample that draws from every cluster, however small."""

from dataclasses import dataclass

import numpy as np

from driftmeans.metrics.groups import ClusterGroups, Floats, Indices


@dataclass(frozen=True)
class Sample:
    """Rows in cluster order: cluster c has those from starts[c] to starts[c + 1]."""

    index: Indices
    rows: Floats
    starts: Indices
    hits: Floats  # how often each row was drawn; its copies, in a cluster that was taken whole
    copies: Floats  # how many of the data's rows it stands for
    whole: bool

    @property
    def labels(self) -> Indices:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


def sample(groups: ClusterGroups, *, size: int, at_least: int) -> Sample:
    """About `size` rows, shared out by weight, but `at_least` from each cluster."""
    counts = np.array([len(members) for members in groups.members])
    quotas = np.maximum(size * groups.shares, at_least).astype(np.intp)
    whole = bool(counts.sum() <= size or (counts <= quotas).all())
    rng = None if whole else np.random.default_rng(0)
    drawn = [
        _take(members, groups.copies)
        if rng is None or len(members) <= quota
        else _draw(members, groups.copies, quota, rng)
        for members, quota in zip(groups.members, quotas.tolist(), strict=True)
    ]
    index = np.concatenate([members for members, _ in drawn])
    return Sample(
        index=index,
        rows=groups.rows[index].astype(np.float64, copy=False),
        starts=np.cumsum([0] + [len(members) for members, _ in drawn]),
        hits=np.concatenate([hits for _, hits in drawn]),
        copies=np.concatenate(
            [
                hits * (mass / (hits.sum() or 1))
                for (_, hits), mass in zip(drawn, groups.mass, strict=True)
            ]
        ),
        whole=whole,
    )


def _take(members: Indices, copies: Floats | None) -> tuple[Indices, Floats]:
    return members, np.ones(len(members)) if copies is None else copies[members]


def _draw(
    members: Indices, copies: Floats | None, count: int, rng: np.random.Generator
) -> tuple[Indices, Floats]:
    """One row from each of `count` stretches of equal weight: even cover of a sorted file, and
    no lock step with one that repeats."""
    if copies is None:
        edges = np.arange(count + 1) * len(members) // count
        return _take(members[rng.integers(edges[:-1], edges[1:])], None)
    running = np.cumsum(copies[members])
    marks = (np.arange(count) + rng.random(count)) * (running[-1] / count)
    places, hits = np.unique(np.searchsorted(running[:-1], marks), return_counts=True)
    return members[places], hits.astype(np.float64)
