"""Lines that many otherwise different texts share, such as signatures and legal notices.

Left in, a long footer outweighs a short message, and its texts become a cluster of their own.
"""

from collections.abc import Sequence

import polars as pl

_SAMPLE_TEXTS = 3_000
_MIN_CHARACTERS = 18
# A line must be in this many texts, and in this share of them.
_MIN_TEXTS, _MIN_SHARE = 5, 0.02
# Without their shared lines, this share of its texts must still have letters of their own, and
# this many. Otherwise the line may be the message itself, as in texts made from a template.
_OWN_SHARE, _MIN_OWN_LETTERS = 0.8, 15

_LINES = pl.col("text").str.split("\n")


def find_boilerplate(texts: pl.Series) -> list[str]:
    """Among distinct texts. A text's first line never counts."""
    sample = texts.gather_every(len(texts) // _SAMPLE_TEXTS + 1).to_frame("text").with_row_index()
    line, own = pl.col("line"), pl.col("own")
    held = (
        sample.select("index", line=_LINES.list.slice(1))
        .explode("line")
        .with_columns(line.str.strip_chars())
        .filter(line.str.len_chars() >= _MIN_CHARACTERS)
        .unique()
        .filter(pl.len().over(line) >= max(_MIN_TEXTS, _MIN_SHARE * len(sample)))
    )
    if held.is_empty():
        return []
    rests = without_boilerplate(sample["text"], held["line"].unique().to_list())
    letters = rests.str.replace_all(r"\P{L}+", "")
    own_texts = own.filter(own.str.len_chars() >= _MIN_OWN_LETTERS).n_unique()
    lines = (
        held.with_columns(own=letters.gather(held["index"]))
        .group_by(line)
        .agg(is_shared=own_texts >= _OWN_SHARE * pl.len())
    )
    return lines.filter("is_shared")["line"].sort().to_list()


def without_boilerplate(texts: pl.Series, lines: Sequence[str]) -> pl.Series:
    if not lines:
        return texts
    line = pl.element()
    kept = (pl.int_range(pl.len()) == 0) | ~line.str.strip_chars().is_in(lines)
    rests = _LINES.list.eval(line.filter(kept)).list.join("\n").str.strip_chars()
    return texts.to_frame("text").select(rests).to_series()
