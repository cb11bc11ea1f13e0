"""The words and phrases that the texts of one cluster hold more often than the others do."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftmeans.features.text.stop_words import stop_words
from driftmeans.features.text.terms import UNSPACED, WORD, fold

KEYWORDS = 8
_CANDIDATES = 60  # for each cluster
# A phrase takes the place of a word in it, if this share of the word's texts hold the phrase.
_PHRASE_SHARE = 0.4
# Added to both shares in the score, so that a word of very few texts cannot win by being rare.
_SMOOTHING = 0.02
_MIN_LIFT = 1.3

# Phrases are made of units: words, Chinese characters, and letters of Thai and its like with
# their vowels. Any other character is a unit that ends a phrase.
_KATAKANA = r"[\p{Katakana}ー]+"
_UNIT = rf"\s*(?:{WORD}(?:-{WORD})*|{_KATAKANA}|[เ-ไ]?[{UNSPACED}][\p{{M}}ะา]*|\S)"
# A keyword's units add up to a size in this range: one to three words, or two to four characters.
_WORD_SIZE, _HAN_SIZE, _LETTER_SIZE = 4, 3, 2
_MIN_SIZE, _MAX_SIZE = 4, 12
_LONGEST_WORD, _LONGEST_ENDING = 30, 2
# Stop words that may still start or end a phrase, as in "not working" and "top up".
_NEGATION = r"^(?:not?|never|cannot|\w+n't)$"
# English words that say little alone. They may start a phrase, as in "new card", but not end one.
_VAGUE = """
    able actually additional allow allows anywhere appear appears ask asked asking available based
    came come comes coming correct current currently different everywhere explain feel find first
    former found gave given gives gone happen happened happening happens help last later little
    look looking looks lot mean means multiple new next notice noticed ok okay provide provided
    provides put recent recently saw saying seen show showed showing shows simple soon take taken
    takes taking thought told took understand went wish wondering
"""
# These tell only within a phrase, such as "not working" or "remote work".
_NEVER_ALONE = ["work", "works", "worked", "working"]
_PARTICLE_AT_END = r"^\S+ (?:up|out|off)$|^(?:log|sign|check)\w* in$"


class Keyword(NamedTuple):
    text: str  # in lower case
    written: str  # with the capitals that its words usually have, as in PIN
    standard_errors: float  # by which it is commoner in the cluster than elsewhere
    texts: int  # how many of the cluster's texts hold it
    parts: frozenset[str]  # the stems of its words, or its pairs of characters
    unspaced: bool


def find_keywords(
    texts: pl.Series,
    clusters: NDArray[np.intp],
    shares: NDArray[np.float64],
    check: Callable[[], None],
) -> list[list[Keyword]]:
    """Each cluster's keywords, the most telling first.

    `texts` is a sample with no markup, and `shares` holds each cluster's share of all rows."""
    units = _units(texts)
    check()
    held = _phrases(units).with_columns(cluster=pl.lit(pl.Series(clusters)).gather("text"))
    check()
    ranked = _rank(held, np.bincount(clusters, minlength=len(shares)), shares)
    by_cluster: list[list[Keyword]] = [[] for _ in shares]
    spellings = _spellings(units)
    for cluster, phrases, *columns in ranked.iter_rows():
        check()
        stems = _stems(phrases)
        candidates = zip(phrases, *columns, strict=True)
        by_cluster[cluster] = _choose([_keyword(spellings, stems, *row) for row in candidates])
    return by_cluster


def _units(texts: pl.Series) -> pl.DataFrame:
    """A row for each unit of each text, in order."""
    units = (
        texts.to_frame("written")
        .select(pl.col("written").str.normalize("NFKC").str.replace_all("’", "'"))
        .select(pl.col("written").str.replace_all(r"\s*\n\s*", " . ").str.extract_all(_UNIT))
        .with_row_index("text")
        .explode("written")
        .drop_nulls()
    )
    word = pl.col("word")
    kinds = (
        units.group_by("written")
        .agg(count=pl.col("text").n_unique())
        .with_columns(word=fold(pl.col("written")).str.strip_chars())
    )
    is_word = word.str.contains(r"^[\p{L}\p{N}]") & (word.str.len_chars() <= _LONGEST_WORD)
    totals = kinds.filter(is_word).group_by("word").agg(pl.col("count").sum())
    is_character = word.str.contains(rf"^[{UNSPACED}--\p{{Katakana}}]")
    is_minor = word.is_in(stop_words(totals["word"], totals["count"])) | word.str.contains(
        r"^(?:[^\p{L}]+|[a-z]|\p{Hiragana})$"
    )
    is_vague = word.is_in(_VAGUE.split())
    is_letter = is_character & ~word.str.contains(r"[\p{Han}\p{Hiragana}]")
    spaced = pl.col("written").str.contains(r"^\s")
    kinds = kinds.select(
        "written",
        "word",
        piece=pl.when(spaced).then(" " + word).otherwise(word),
        size=pl.when(~is_word)
        .then(_MAX_SIZE + 1)
        .when(is_letter)
        .then(_LETTER_SIZE)
        .when(is_character)
        .then(_HAN_SIZE)
        .otherwise(_WORD_SIZE),
        may_end=(~is_minor & ~is_vague) | is_letter,
        may_start=~is_minor | is_letter | word.str.contains(_NEGATION),
        # A character that may be part of a longer word.
        joins=pl.when(is_character & ~word.str.contains(r"\p{Hiragana}")).then(word),
    )
    return units.join(kinds, on="written", maintain_order="left")


def _phrases(units: pl.DataFrame) -> pl.DataFrame:
    """Each `phrase` that a `text` holds, once, with the characters `before` and `after` it."""
    phrase, size, may_end, joins = map(pl.col, ("phrase", "size", "may_end", "joins"))
    runs_on = joins.is_not_null() & (pl.col("piece") == joins) & (pl.col("text").diff() == 0)
    units = units.with_row_index("at").with_columns(
        before=pl.when(runs_on).then(joins.shift()),
        after=pl.when(runs_on.shift(-1) & joins.is_not_null()).then(joins.shift(-1)),
    )
    growing = units.filter("may_start", size <= _MAX_SIZE).select(
        "text", "at", "size", "may_end", "before", "after", phrase="word"
    )
    following = units.select("text", "piece", "size", "may_end", "after")
    found = [growing.clear()]
    while not growing.is_empty():
        complete = may_end | phrase.str.contains(_PARTICLE_AT_END)
        found.append(growing.filter(complete, size >= _MIN_SIZE))
        growing = growing.with_columns(pl.col("at") + 1).filter(pl.col("at") < len(units))
        unit = following[growing["at"]]
        growing = growing.with_columns(
            phrase + unit["piece"], size + unit["size"], unit["may_end"], unit["after"]
        ).filter(pl.col("text") == unit["text"], size <= _MAX_SIZE)
    held = (
        pl.concat(found)
        .filter(~phrase.is_in(_NEVER_ALONE))
        .select("text", "phrase", "before", "after")
    )
    return held.unique(["text", "phrase"], keep="first")


def _count(held: pl.DataFrame) -> pl.DataFrame:
    """How many `texts` of each cluster hold each phrase, and whether it is only a `fragment` of a
    word, which shows in that the same character nearly always stands beside it."""
    keys = ["cluster", "phrase"]
    neighbours = (
        held.unpivot(["before", "after"], index=keys)
        .drop_nulls()
        .group_by(*keys, "variable", "value")
        .len()
        .group_by(keys)
        .agg(alike=pl.col("len").max())
    )
    counts = held.group_by(keys).len("texts").join(neighbours, on=keys, how="left")
    return counts.with_columns(fragment=pl.col("alike").fill_null(0) >= 0.8 * pl.col("texts"))


def _rank(
    held: pl.DataFrame, sampled: NDArray[np.intp], shares: NDArray[np.float64]
) -> pl.DataFrame:
    """Each cluster's best phrases. Much as in class-based TF-IDF, the score is the share of its
    texts that hold the phrase, times the logarithm of how much commoner that is than elsewhere."""
    phrase, texts, inside = pl.col("phrase"), pl.col("texts"), pl.col("inside")
    size, share = (pl.lit(pl.Series(values)).gather("cluster") for values in (sampled, shares))
    elsewhere = (inside * share).sum().over("phrase") - inside * share
    outside = elsewhere / (1 - share).clip(1e-6)
    lift = (inside + _SMOOTHING) / (outside + _SMOOTHING)
    middle = (inside + outside) / 2
    error = (middle * (1 - middle) / size + 1e-9).sqrt()
    return (
        _count(held)
        .filter(~pl.col("fragment") | (phrase.str.len_chars() == 2))
        .with_columns(inside=texts / size)
        .with_columns(lift=lift, standard_errors=(inside - outside) / error)
        # Rounded, so that the order in which shares were added up cannot settle a tie.
        .with_columns(score=(inside * pl.col("lift").log() / (1 + pl.col("fragment"))).round(9))
        .filter(pl.col("lift") >= _MIN_LIFT)
        .filter(texts >= texts.max().over("cluster").clip(upper_bound=2))
        .sort("score", phrase.str.len_chars(), "phrase", descending=[True, False, False])
        .group_by("cluster")
        .head(_CANDIDATES)
        .group_by("cluster")
        .agg("phrase", "standard_errors", "texts", unspaced=phrase.str.contains(f"[{UNSPACED}]"))
    )


def _stems(phrases: list[str]) -> dict[str, str]:
    """Give the forms of one word the same stem. In any language, they differ only in their ends."""
    words = sorted({word for phrase in phrases for word in re.split("[ -]", phrase)})
    stems = {word: word for word in words}
    for earlier, word in pairwise(words):
        shortest_stem = 2 if re.match("[가-힣]", word) else 4
        enough = max(shortest_stem, min(len(earlier), len(word)) - _LONGEST_ENDING)
        if len(earlier) >= enough and word.startswith(earlier[:enough]):
            stems[word] = stems[earlier]
        elif word.removesuffix("s") in stems:
            stems[word] = stems[word.removesuffix("s")]
    return stems


def _keyword(
    spellings: dict[str, str],
    stems: dict[str, str],
    text: str,
    standard_errors: float,
    texts: int,
    unspaced: bool,
) -> Keyword:
    if unspaced:
        parts = ["".join(pair) for pair in pairwise(text)] or [text]
    else:
        parts = [stems[word] for word in re.split("[ -]", text)]
    written = " ".join(spellings.get(word, word) for word in text.split())
    return Keyword(text, written, standard_errors, texts, frozenset(parts), unspaced)


def _choose(candidates: list[Keyword]) -> list[Keyword]:
    """The best candidates that do not repeat each other."""
    chosen: list[Keyword] = []
    for candidate in candidates:
        if shorter := [keyword for keyword in chosen if _extends(candidate, keyword)]:
            chosen[chosen.index(shorter[0])] = candidate
            chosen = [keyword for keyword in chosen if keyword not in shorter]
        elif len(chosen) < KEYWORDS and _adds_to(candidate, chosen):
            chosen.append(candidate)
    return chosen


def _adds_to(candidate: Keyword, chosen: list[Keyword]) -> bool:
    """A phrase may share a word with others, as "card payment" does with "card"."""
    new = candidate.parts.difference(*(keyword.parts for keyword in chosen))
    if " " in candidate.text and candidate.texts > 2:
        return 2 * len(new) >= len(candidate.parts)
    return new == candidate.parts


def _extends(longer: Keyword, shorter: Keyword) -> bool:
    holds = shorter.text in longer.text and shorter.parts < longer.parts
    needed = (
        _PHRASE_SHARE if len(shorter.parts) == 1 and not shorter.unspaced else 2 * _PHRASE_SHARE
    )
    return holds and longer.texts >= max(2, needed * shorter.texts)


def _spellings(units: pl.DataFrame) -> dict[str, str]:
    """The words that nearly always have a capital, also where no sentence starts."""
    word, written = pl.col("word"), pl.col("written").str.strip_chars()
    within = units.filter(pl.col("size").shift() <= _MAX_SIZE, pl.col("text").diff() == 0)
    capitalised = (
        within.filter((written != word).mean().over("word") > 0.8)
        .group_by("word", written)
        .len()
        .sort("len", "written")
    )
    return dict(capitalised.select("word", "written").iter_rows())
