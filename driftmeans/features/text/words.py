"""The `words` vectoriser: TF-IDF, reduced to dense vectors that are learnt from the texts.

All that is learnt is one vector for each term. A text's vector is the sum of its terms' vectors,
each times 1 + log(count), at length 1. So it depends on no other text in its batch.
"""

from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

from driftmeans.features.text.offered import WORDS
from driftmeans.features.text.progress import OnProgress, part_of, run_all
from driftmeans.features.text.stop_words import stop_words
from driftmeans.features.text.terms import EMOJI, PREFIX_MARK, Counts, count_terms, prefix
from driftmeans.features.text.vectors import PackedVectors, Vectors, main_directions, unit_rows

Weights = NDArray[np.float32]

# The terms' vectors are learnt from a sample of at most this size.
_SAMPLE_TEXTS = 20_000
_SAMPLE_BYTES = 12_000_000
_BLOCK_BYTES = 2_000_000

_MAX_TERMS = 20_000
# Among so few terms, those of a single text are kept too: they may be all that sets it apart.
_FEW_TERMS = 4_000
_MIN_DIMENSIONS, MAX_DIMENSIONS = 16, 96

# Stop words, numbers and emoji count little, but still place a text that has nothing else.
_MINOR_WEIGHT = 0.3
_PREFIX_WEIGHT = 0.7
_MIN_COHERENCE, _COHERENCE_POWER = 0.01, 0.3
# What a term's own direction counts, beside the mean of the texts that hold it.
_OWN_WEIGHT = 0.7


class WordVectors(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    model: ClassVar[str] = WORDS

    method: Literal["words"] = "words"
    terms: list[str] = Field(repr=False)
    vectors: PackedVectors = Field(description="One for each term.")

    @model_validator(mode="after")
    def _check_terms(self) -> Self:
        if not len(set(self.terms)) == len(self.terms) == self.vectors.rows:
            raise ValueError("terms must not repeat, and each needs one vector")
        return self

    @property
    def width(self) -> int:
        return self.vectors.width

    @cached_property
    def _lookup(self) -> "_Lookup":
        return _Lookup(self)

    def embed(self, texts: pl.Series, on_progress: OnProgress) -> Vectors:
        """A text with no known term gets zeros."""
        lookup, out = self._lookup, np.empty((len(texts), self.width), np.float32)

        def embed_block(block: slice) -> None:
            counts = count_terms(texts[block], lookup.terms).counts
            out[block] = unit_rows(_dampen(counts) @ lookup.vectors)

        run_all(embed_block, _blocks(texts), on_progress)
        return out


class _Lookup:
    def __init__(self, stored: WordVectors) -> None:
        self.terms = pl.Series(stored.terms, dtype=pl.String)
        self.vectors = stored.vectors.unpack()


def _blocks(texts: pl.Series) -> list[slice]:
    ends = np.cumsum(texts.str.len_bytes().to_numpy(), dtype=np.int64)
    starts = np.flatnonzero(np.diff(ends // _BLOCK_BYTES, prepend=-1)).tolist()
    return list(map(slice, starts, [*starts[1:], len(texts)]))


def fit_words(
    texts: pl.Series, fitted: NDArray[np.intp], on_progress: OnProgress
) -> tuple[WordVectors, Vectors]:
    """Learn from the texts at the places `fitted`, and give the vectors of all."""
    rng = np.random.default_rng(0)
    counts, terms = count_terms(_sample(texts.gather(fitted), rng))
    on_progress(0.15)
    counts, terms, weights = _choose_terms(counts, terms)
    vectors = _term_vectors(_dampen(counts), weights, rng, part_of(on_progress, 0.15, 0.5))
    words = WordVectors(terms=terms.to_list(), vectors=PackedVectors.pack(vectors))
    return words, words.embed(texts, part_of(on_progress, 0.5, 1))


def _sample(texts: pl.Series, rng: np.random.Generator) -> pl.Series:
    sample = texts.gather(rng.permutation(len(texts))[:_SAMPLE_TEXTS])
    return sample.filter(sample.str.len_bytes().cum_sum() <= _SAMPLE_BYTES)


def _choose_terms(counts: Counts, terms: pl.Series) -> tuple[Counts, pl.Series, Weights]:
    """Keep the terms that most texts hold, and weigh each by its rarity and its kind."""
    holders = np.bincount(counts.indices, minlength=len(terms))
    is_prefix = terms.str.ends_with(PREFIX_MARK)
    stop = stop_words(terms.filter(~is_prefix), pl.Series(holders).filter(~is_prefix))
    is_minor = terms.is_in(stop + prefix(pl.Series(stop, dtype=pl.String)).drop_nulls().to_list())
    is_minor |= terms.str.contains(rf"^(?:\d+|[a-z]|{EMOJI}|\p{{Hiragana}}+)$")
    weights = np.log((1 + counts.shape[0]) / (1 + holders)) + 1
    weights[is_minor.to_numpy() | (holders == 1)] *= _MINOR_WEIGHT
    weights[is_prefix.to_numpy()] *= _PREFIX_WEIGHT
    most = len(terms) if len(terms) <= _FEW_TERMS else min(_MAX_TERMS, np.sum(holders > 1))
    kept = np.sort(np.argsort(-holders, kind="stable")[:most])
    return counts[:, kept], terms.gather(kept), weights[kept].astype(np.float32)


def _term_vectors(
    counts: Counts, weights: Weights, rng: np.random.Generator, on_progress: OnProgress
) -> Vectors:
    """Latent semantic analysis, with two additions that help short texts most."""
    n_texts, n_terms = counts.shape
    if not n_terms:
        return np.zeros((0, 1), np.float32)
    # With as many dimensions as texts, nothing would be reduced and no two words brought together.
    width = int(np.clip(n_texts**0.6, _MIN_DIMENSIONS, MAX_DIMENSIONS))
    rows = _tf_idf(counts, weights)
    rough = rows @ main_directions(rows, rng.standard_normal((n_texts, width), np.float32), steps=1)
    on_progress(0.4)

    # First, a term counts for less if the texts that hold it have little else in common.
    coherence = np.maximum(_coherence(counts, rough), _MIN_COHERENCE)
    weights = np.asarray(weights * coherence**_COHERENCE_POWER, np.float32)
    rows = _tf_idf(counts, weights)
    own = main_directions(rows, rough, steps=1)
    on_progress(0.8)

    # Second, a term also stands for the mean of the texts that hold it. The reduction alone
    # leaves a rare word almost no length, though it may be the best clue to its text's topic.
    reduced = rows @ own
    context = rows.T @ _centred(reduced) / (rows.sum(axis=0)[:, None] + 1)
    mixed = _OWN_WEIGHT * own / _mean_length(reduced) + context / _mean_length(rows @ context)
    return np.asarray(mixed * weights[:, None], np.float32)


def _dampen(counts: Counts) -> Counts:
    """Turn each count into 1 + log(count), in place."""
    counts.data = 1 + np.log(counts.data)
    return counts


def _tf_idf(counts: Counts, weights: Weights) -> Counts:
    """The weighted counts, with each text at length 1."""
    rows = counts.copy()
    rows.data *= weights[rows.indices]
    rows.data /= np.repeat(np.sqrt(rows.power(2).sum(axis=1)), np.diff(rows.indptr))
    return rows


def _coherence(counts: Counts, texts: Vectors) -> Weights:
    """For each term, the mean similarity of two different texts that hold it."""
    texts, holds = _centred(texts), counts.sign().T
    holders = holds.sum(axis=1)
    over_pairs = np.square(holds @ texts).sum(axis=1) - holds @ np.square(texts).sum(axis=1)
    coherence: Weights = over_pairs / (holders * (holders - 1) + 2)
    return coherence


def _centred(texts: Vectors) -> Vectors:
    directions = unit_rows(texts.copy())
    directions -= directions.mean(axis=0)
    return directions


def _mean_length(vectors: Vectors) -> float:
    """Never so small that dividing by it would blow up rounding errors."""
    return max(float(np.linalg.norm(vectors, axis=1).mean()), 1e-3)
