"""A sample that draws from every cluster, however small."""

from dataclasses import dataclass

import numpy as np

from driftmeans.metrics.groups import ClusterGroups, Floats, Indices


@dataclass(frozen=True)
class Drawn:
    """Rows in cluster order: cluster c has those from starts[c] to starts[c + 1]."""

    index: Indices
    starts: Indices
    hits: Floats  # how often each row was drawn; its copies, in a cluster that was taken whole
    copies: Floats  # how many of the data's rows it stands for

    @property
    def labels(self) -> Indices:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


@dataclass(frozen=True)
class Sample(Drawn):
    """Drawn rows with their values."""

    rows: Floats
    whole: bool


def sample(groups: ClusterGroups, *, size: int, at_least: int) -> Sample:
    drawn = draw(groups, size=size, at_least=at_least)
    rows = groups.rows[drawn.index].astype(np.float64, copy=False)
    return Sample(**vars(drawn), rows=rows, whole=len(rows) == len(groups.order))


def draw(groups: ClusterGroups, *, size: int, at_least: int) -> Drawn:
    """About `size` rows, shared out by weight, but `at_least` from each cluster."""
    if len(groups.order) <= size:
        index, hits = _take(groups.order.astype(np.intp), groups.copies)
        return Drawn(index, groups.starts, hits, hits)
    quotas = np.maximum(size * groups.shares, at_least).astype(np.intp)
    rng = np.random.default_rng(0)
    drawn = [
        _take(members, groups.copies)
        if len(members) <= quota
        else _draw(members, groups.copies, quota, rng)
        for members, quota in zip(groups.members, quotas.tolist(), strict=True)
    ]
    counts = [len(members) for members, _ in drawn]
    hits = np.concatenate([hits for _, hits in drawn])
    labels = np.repeat(np.arange(len(counts)), counts)
    return Drawn(
        index=np.concatenate([members for members, _ in drawn], dtype=np.intp),
        hits=hits,
        copies=hits * groups.mass[labels] / np.bincount(labels, hits)[labels],
        starts=np.cumsum([0, *counts]),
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
    running = copies[members]
    np.cumsum(running, out=running)
    marks = (np.arange(count) + rng.random(count)) * (running[-1] / count)
    places, hits = np.unique(np.searchsorted(running[:-1], marks), return_counts=True)
    return members[places], hits.astype(np.float64)
