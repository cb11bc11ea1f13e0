"""What clusters of texts are about: their keywords, names from those, and their typical texts."""

import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from driftmeans.explain.keywords import Keyword, find_keywords
from driftmeans.features.encoders.base import ColumnEncoder
from driftmeans.features.encoders.text import Text
from driftmeans.features.groups import find_shared_scales
from driftmeans.features.preparing import Prepared
from driftmeans.features.text.boilerplate import without_boilerplate
from driftmeans.features.text.cells import joined_text
from driftmeans.features.text.free_text import words_in_a_text
from driftmeans.kernels.control import Control
from driftmeans.metrics.groups import ClusterGroups, Indices
from driftmeans.results.topics import TypicalText
from driftmeans.tables.table import Table

TYPICAL_TEXTS, _TYPICAL_LENGTH = 3, 300
_TYPICAL_CANDIDATES = 30  # so many of the nearest rows may be blank or repeat each other
NAME_KEYWORDS, DESCRIPTION_KEYWORDS, _NAME_LENGTH = 3, 6, 40
# Keywords come from the starts of a sample of each cluster's texts.
_SAMPLE_TEXTS, _FEWEST_IN_A_CLUSTER = 6_000, 20
_SAMPLE_CHARACTERS, _SHORTEST_START = 1_000_000, 200
# Where other columns set a cluster apart, its texts may be like all others. A keyword then names it
# only if it stands out by this many standard errors.
_CLEAR = 4
# Fewer numbered columns, such as dim1 and dim2, are coordinates that people read.
_NARROWEST_EMBEDDING = 4
# Up to so many may be measurements, unless their name or a text beside them says otherwise.
_MOST_SENSORS = 49
_EMBEDDING_NAME = re.compile("emb|vec|dim|latent", re.IGNORECASE)


@dataclass(frozen=True)
class Topic:
    keywords: list[Keyword]  # the most telling first
    typical_texts: list[TypicalText]


def unreadable_features(table: Table, prepared: Prepared) -> set[str]:
    """Text that steered, its vector's entries and those of embeddings, which say nothing singly."""
    text = _steering_text(prepared.encoder.inputs)
    return _embedding_columns(table) | set(text.sources + text.features if text else ())


def find_topics(
    groups: ClusterGroups, table: Table, prepared: Prepared, control: Control
) -> list[Topic] | None:
    """In the partition's order. None unless text, or an embedding beside a text, steered."""
    if not (columns := _topic_columns(table, prepared)):
        return None

    texts = [table.text(name) for name in columns]
    steering = _steering_text(prepared.encoder.inputs)
    boilerplate = steering.boilerplate if steering else []

    def read(places: list[Indices]) -> pl.DataFrame:
        """The texts of some rows of each cluster."""
        rows = np.concatenate(places)
        rows = rows if prepared.kept is None else prepared.kept[rows]
        cells = [column.gather(rows) for column in texts]
        cluster = np.repeat(np.arange(len(places)), list(map(len, places)))
        plain = without_boilerplate(joined_text(cells), boilerplate)
        frame = pl.DataFrame({"cluster": cluster, "row": rows, "text": plain})
        return frame.filter(pl.col("text") != "")

    rng, size = np.random.default_rng(0), _SAMPLE_TEXTS // len(groups.members)
    sample = read([rng.permutation(m)[: max(size, _FEWEST_IN_A_CLUSTER)] for m in groups.members])
    # Copies count by the square root of their number, so they name a cluster only if they fill it.
    sample = sample.filter((pl.int_range(1, pl.len() + 1) ** 2 <= pl.len()).over("cluster", "text"))
    starts = sample["text"].str.slice(
        0, max(_SAMPLE_CHARACTERS // max(len(sample), 1), _SHORTEST_START)
    )
    keywords = find_keywords(starts, sample["cluster"].to_numpy(), groups.shares, control.check)
    topics = [Topic(found, []) for found in keywords]
    nearest = read([_nearest(members, groups) for members in groups.members])
    nearest = nearest.unique(["cluster", "text"], keep="first", maintain_order=True)
    for cluster, row, text in nearest.group_by("cluster").head(TYPICAL_TEXTS).iter_rows():
        topics[cluster].typical_texts.append(TypicalText(row=row, text=_excerpt(text)))
    return topics


def topic_names(topics: list[Topic], by_columns: Sequence[str]) -> list[str]:
    """`by_columns` has the name that other steering columns give each cluster, or nothing."""
    telling = list(map(_telling, topics, by_columns))
    chosen = [
        _for_a_name(keywords, NAME_KEYWORDS - bool(other))
        for keywords, other in zip(telling, by_columns, strict=True)
    ]
    repeats = Counter(zip(map(frozenset, chosen), by_columns, strict=True))
    names = []
    for words, keywords, other in zip(chosen, telling, by_columns, strict=True):
        if repeats[frozenset(words), other] > 1:
            words = [keyword.written for keyword in keywords[: NAME_KEYWORDS + 1]]
        name = ", ".join(words)
        name = name[:1].upper() + name[1:] if words and words[0].split()[0].islower() else name
        names.append(_both(name, other))
    return names


def topic_descriptions(topics: list[Topic], by_columns: Sequence[str]) -> list[str]:
    descriptions = []
    for topic, other in zip(topics, by_columns, strict=True):
        words = [keyword.written for keyword in _telling(topic, other)[:DESCRIPTION_KEYWORDS]]
        descriptions.append(_both(f"about {', '.join(words)}" if words else "", other))
    return descriptions


def _both(by_text: str, by_columns: str) -> str:
    return "; ".join(filter(None, (by_text, by_columns)))


def _telling(topic: Topic, by_columns: str) -> list[Keyword]:
    return [k for k in topic.keywords if not by_columns or k.standard_errors >= _CLEAR]


def _for_a_name(keywords: list[Keyword], most: int) -> list[str]:
    """The first few that fit and share no word."""
    chosen: list[Keyword] = []
    for keyword in keywords[: most + 2]:
        fits = len(", ".join(k.written for k in [*chosen, keyword])) <= _NAME_LENGTH
        if not chosen or (fits and all(keyword.parts.isdisjoint(k.parts) for k in chosen)):
            chosen.append(keyword)
    return [keyword.written for keyword in chosen[:most]]


def _steering_text(inputs: Sequence[ColumnEncoder]) -> Text | None:
    return next((column for column in inputs if isinstance(column, Text)), None)


def _embedding_columns(table: Table) -> set[str]:
    """The entries of list columns, and of embeddings that were saved as numbered columns."""
    if table.layout.is_matrix:
        return set()
    fractional = [c for c in table.summary.columns if c.kind == "number" and not c.whole]
    series = [
        names
        for names in find_shared_scales(fractional)
        if len(names) >= _NARROWEST_EMBEDDING
        and (
            len(names) > _MOST_SENSORS
            or _EMBEDDING_NAME.search(names[0])
            or any(map(words_in_a_text, table.summary.columns))
        )
    ]
    return {name for names in (*table.layout.vectors.values(), *series) for name in names}


def _topic_columns(table: Table, prepared: Prepared) -> list[str]:
    if text := _steering_text(prepared.encoder.inputs):
        return text.sources
    if _embedding_columns(table).isdisjoint(prepared.encoder.columns):
        return []
    roles = {column.name: column.role for column in prepared.columns}
    texts = [c for c in table.summary.columns if c.kind == "text" and roles[c.name] != "label"]
    # Failing free text, names and single words also say what an embedding is of.
    return [c.name for c in texts if roles[c.name] != "categorical" and words_in_a_text(c)] or [
        c.name for c in texts if roles[c.name] == "text"
    ]


def _nearest(members: Indices, groups: ClusterGroups) -> Indices:
    """The rows nearest to the centroid. Copies of a row lie equally far, and only one is taken."""
    _, firsts = np.unique(groups.squared[members], return_index=True)
    others = np.setdiff1d(np.arange(min(len(members), _TYPICAL_CANDIDATES)), firsts)
    return np.asarray(members[np.concatenate([firsts, others])[:_TYPICAL_CANDIDATES]])


def _excerpt(text: str) -> str:
    line = " ".join(text[: 4 * _TYPICAL_LENGTH].split())
    return (
        line if len(line) <= _TYPICAL_LENGTH else textwrap.wrap(line, _TYPICAL_LENGTH - 1)[0] + "…"
    )
