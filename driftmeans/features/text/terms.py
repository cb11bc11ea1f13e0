"""Count the terms of texts in any language, with no dictionary.

Where words are written apart, the terms are each word and its first letters, which its other
forms share. Where they are not, as in Chinese, Japanese and Thai, the terms are each pair of
neighbouring characters, and each Chinese character.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow.compute as pc
from scipy import sparse

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[\p{{L}}\p{{N}}\p{{M}}--{UNSPACED}\x{{FE0F}}]"
# "don't", "c++" and "c#" are one word each.
WORD = rf"{_LETTER}+(?:'t\b|\+\+|#\B)?"
EMOJI = r"\p{Extended_Pictographic}"
# Ends a term that is only the start of a word.
PREFIX_MARK = "-"

_TOKEN = rf"{WORD}|[{UNSPACED}]{{1,64}}|{EMOJI}"
_PREFIX = r"^(\p{Hangul}{2}|\p{L}[\p{L}\p{M}]{3})"
_LONGEST_WORD = 64  # A longer one is a key or encoded data.

Counts = sparse.csr_array


class TermCounts(NamedTuple):
    counts: Counts  # Texts by terms.
    terms: pl.Series


def fold(texts: pl.Expr) -> pl.Expr:
    """One spelling for capitals, full-width letters, composed accents and apostrophes."""
    return texts.str.normalize("NFKC").str.to_lowercase().str.replace_all("’", "'", literal=True)


def prefix(words: pl.Series) -> pl.Series:
    """The term for the start of each word, or null for a short word."""
    return words.str.extract(_PREFIX) + PREFIX_MARK


def count_terms(texts: pl.Series, vocabulary: pl.Series | None = None) -> TermCounts:
    """Count the terms in `vocabulary`, or else all. No text may be null."""
    # Splitting at spaces is fast, so the slow patterns see each distinct piece only once.
    split = pc.ascii_split_whitespace(
        texts.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
    )
    pieces = pc.dictionary_encode(split.flatten())
    codes = pieces.indices.to_numpy()
    in_texts = Counts(
        (np.ones(len(codes), np.float32), codes, split.offsets.to_numpy().astype(np.int32)),
        shape=(len(texts), len(pieces.dictionary)),
    )
    found = _terms_of(pl.Series(pieces.dictionary))
    if vocabulary is None:
        vocabulary = found["term"].unique().sort()
    found = found.join(vocabulary.to_frame("term").with_row_index("column"), on="term")
    in_pieces = Counts(
        (np.ones(len(found), np.float32), (found["piece"].to_numpy(), found["column"].to_numpy())),
        shape=(len(pieces.dictionary), len(vocabulary)),
    )
    counts = in_texts @ in_pieces
    # Sums over a text's terms then run in one order, whatever other texts came with it.
    counts.sort_indices()
    return TermCounts(counts, vocabulary)


def _terms_of(pieces: pl.Series) -> pl.DataFrame:
    """A row for each term of each piece."""
    term = pl.col("term")
    tokens = (
        pieces.to_frame("term")
        .select(fold(term).str.extract_all(_TOKEN))
        .with_row_index("piece")
        .explode("term")
        .filter(term.str.len_chars() <= _LONGEST_WORD)
    )
    unspaced = term.str.contains(f"^[{UNSPACED}]")
    words, runs = tokens.filter(~unspaced), tokens.filter(unspaced)
    prefixes = words.with_columns(prefix(words["term"])).drop_nulls()
    starts = runs.with_columns(start=pl.int_ranges(term.str.len_chars())).explode("start")
    singles, pairs = (starts.select("piece", term.str.slice("start", size)) for size in (1, 2))
    return pl.concat(
        [
            words,
            prefixes,
            singles.filter(term.str.contains(r"\p{Han}")),
            pairs.filter(term.str.len_chars() == 2),
        ]
    )
