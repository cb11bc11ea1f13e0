"""Take out of a text what its writer would not read aloud: tags, entities and addresses."""

import html

import polars as pl

# Characters of a text that count. Its start says what it is about.
MAX_CHARACTERS = 20_000
# An email's styles can be several times as long as its text.
_MAX_WITH_MARKUP = 10 * MAX_CHARACTERS
_BLOCK_TEXTS = 10_000

_ENTITY = r"&#?[0-9A-Za-z]{2,8};"
# Each is a pass of its own. As one pattern, tags that never close would take quadratic time.
_TAGS = {
    r"(?is)<(?:style|script)\b.*?</(?:style|script)>": " ",
    r"(?s)<!--.*?-->": " ",
    r"(?i)<(?:br|/?(?:p|div|li|tr))\b[^<>]*>": "\n",
    r"<[/!?]?[A-Za-z][^<>]*>": " ",
    r"(?i)\[/?(?:[biu]|url|img|quote|code|color|size|list)(?:=[^\[\]]*)?\]": " ",  # BBCode
}
_ADDRESSES = (
    r"(?:https?://|www\.)[!-~]+",
    r"[0-9A-Za-z._+-]+@[0-9A-Za-z-]+\.[0-9A-Za-z.-]+",
)


def plain_text(texts: pl.Series) -> pl.Series:
    """The texts without markup, links and email addresses, and cut to `MAX_CHARACTERS`.

    Tags alone, which is how an editor saves an empty field, give null."""
    # Each pass makes a copy, so they take a block at a time.
    starts = range(0, max(len(texts), 1), _BLOCK_TEXTS)
    return pl.concat([_plain_block(texts.slice(at, _BLOCK_TEXTS)) for at in starts])


def _plain_block(texts: pl.Series) -> pl.Series:
    original, texts = texts, _unescape(texts.str.slice(0, _MAX_WITH_MARKUP))
    for pattern, replacement in _TAGS.items():
        texts = texts.str.replace_all(pattern, replacement)
    texts = texts.set(~texts.str.contains(r"\S").fill_null(True), None)
    for pattern in _ADDRESSES:
        texts = texts.str.replace_all(pattern, " ")
    texts = texts.str.strip_chars().str.slice(0, MAX_CHARACTERS)
    return original if texts.equals(original) else texts


def _unescape(texts: pl.Series) -> pl.Series:
    escaped = texts.str.contains(_ENTITY).arg_true()
    if escaped.is_empty():
        return texts
    return texts.scatter(escaped, [html.unescape(text) for text in texts.gather(escaped)])
