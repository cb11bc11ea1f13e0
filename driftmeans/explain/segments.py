"""Clusters as people talk about them: names, descriptions, profiles and rules."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from driftmeans.explain.naming import Namer, made_distinct
from driftmeans.explain.profiles import Profiles, profile_clusters, profile_sample
from driftmeans.explain.rules import find_rules
from driftmeans.explain.table_columns import described_columns, read_variables
from driftmeans.explain.topics import Topic, find_topics, topic_descriptions, topic_names
from driftmeans.explain.variables import Variable
from driftmeans.features.preparing import Prepared
from driftmeans.kernels.control import Control
from driftmeans.metrics.groups import ClusterGroups, Indices, group_rows
from driftmeans.results.clusters import ColumnProfile, Rule
from driftmeans.tables.table import Table

# Precision times recall. With less, the columns do not describe a cluster of texts.
TELLING_RULE = 0.4


@dataclass(frozen=True)
class Segments:
    """In the partition's order."""

    profiles: Profiles
    names: list[str]
    descriptions: list[str]
    entries: list[dict[str, ColumnProfile]]
    rules: list[Rule | None]
    topics: list[Topic]
    left_out: list[str]  # the fields that there was no time for


class _OutOfTime(Exception):
    """Whatever is not finished is given up."""


def describe_segments(
    groups: ClusterGroups,
    *,
    numbers: Indices,
    table: Table,
    prepared: Prepared,
    given_names: Mapping[int, str],
    control: Control,
) -> Segments:
    columns, kept = described_columns(table, prepared), prepared.kept
    drawn = profile_sample(groups, numeric_columns=sum(c.kind != "text" for c, _ in columns))
    sampled = drawn.index if kept is None else kept[drawn.index]
    variables = read_variables(table, columns, prepared, sampled, control)
    profiles = profile_clusters(variables, groups, drawn, kept, control)
    check, k, listed = _time_check(control), len(numbers), numbers.tolist()
    names = descriptions = [""] * k
    entries: list[dict[str, ColumnProfile]] = [{} for _ in range(k)]
    rules: list[Rule | None] = [None] * k
    left_out = ["name", "profile", "rule"]
    topics = find_topics(groups, table, prepared, control)
    with suppress(_OutOfTime):
        namer = Namer(profiles, check)
        names, descriptions = namer.names(), namer.descriptions()
        left_out.remove("name")
        entries = [profiles.entries(c, check) for c in range(k)]
        left_out.remove("profile")
        rules = find_rules(profiles, groups, kept, control, check)
        left_out.remove("rule")
    if topics:
        # A column has a part in a topic's name only if it steered and clearly sets it apart.
        clear = [False] * k if "name" in left_out else namer.clearly_set_apart()
        names = topic_names(topics, _where(clear, names))
        descriptions = topic_descriptions(topics, _where(clear, descriptions))
        rules = [r if r and r.precision * r.recall >= TELLING_RULE else None for r in rules]
    names = [name or f"Cluster {number}" for name, number in zip(names, listed, strict=True)]
    for c in np.flatnonzero(groups.sizes == 0).tolist():
        names[c], descriptions[c] = "Empty", "no rows"
    fallback = _by_size_and_spread(groups)
    descriptions = [text or fallback(c) for c, text in enumerate(descriptions)]
    return Segments(
        profiles=profiles,
        names=made_distinct(names, listed, "{} ({})", given_names),
        descriptions=made_distinct(descriptions, listed, "{} (cluster {})", {}),
        entries=entries,
        rules=rules,
        topics=topics or [Topic([], [])] * k,
        left_out=left_out,
    )


def _where(wanted: list[bool], texts: list[str]) -> list[str]:
    return [text if is_wanted else "" for is_wanted, text in zip(wanted, texts, strict=True)]


def _time_check(control: Control) -> Callable[[], None]:
    def check() -> None:
        control.check()
        if control.expired:
            raise _OutOfTime

    return check


def _by_size_and_spread(groups: ClusterGroups) -> Callable[[int], str]:
    """What can be said of a cluster without naming a column, as of a cluster of embeddings."""
    usual = float((groups.shares * groups.reaches).sum())

    def describe(c: int) -> str:
        reach, rows = groups.reaches[c], int(groups.sizes[c])
        shape = "tight " if reach < 0.9 * usual else "loose " if reach > 1.1 * usual else ""
        return "a single row" if rows == 1 else f"a {shape}group of {rows:,} similar rows"

    return describe


def warm_up() -> None:
    """Compile, or load, the kernels behind profiles and rules."""
    control, rows = Control(), np.eye(3, 1)
    labels = np.array([0, 1, 1], np.int32)
    groups = group_rows(rows, labels, np.ones(3), np.zeros((2, 1)), weights=None, control=control)
    variables = [Variable("x", "number", steers=True, cells=rows[:, 0])]
    drawn = profile_sample(groups, numeric_columns=1)
    profiles = profile_clusters(variables, groups, drawn, None, control)
    find_rules(profiles, groups, None, control, control.check)
