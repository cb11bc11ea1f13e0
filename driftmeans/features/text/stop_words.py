"""The words that say nothing about a topic, in the languages that some texts are written in."""

from functools import cache

import polars as pl
import stopwordsiso

# The published English list also holds topics such as "bill", "order", "computer" and "website".
_ENGLISH = """
    a about above across after again against ago all almost along already also although always am
    among an and another any anybody anymore anyone anything anyway are aren't around as at be
    became because become been before being below best between both but by can can't cannot cheers
    could couldn't dear did didn't do does doesn't doing don't done during each either else etc even
    ever every everything few for from further get gets getting give go goes going got had hadn't
    has hasn't have haven't having he hello her here hers herself hey hi him himself his how however
    i if im in instead into is isn't it its itself just keep keeps kind kindly know let like ll made
    make makes many may me might more most much must my myself need needed needs neither never no
    nor not nothing now of off often on once one only onto or other others our ours ourselves out
    over own per please possible quite rather re really regards said same say says see seem seems
    several shall she should shouldn't since sincerely so some somebody someone something still such
    sure tell than thank thanks that the their theirs them themselves then there therefore these
    they thing things think this those though through thus to today too tried try trying under
    unless until up upon us use used uses using ve very via want wanted wants was wasn't way we well
    were weren't what whatever when where whether which while who whom whose why will with within
    without won't would wouldn't yes yesterday yet you your yours yourself cant didnt doesnt dont
    guys isnt wont
"""
# The lists of other languages have fewer, but among them "account", "money", "work" and "waiting".
_TOPICS = """
    cuenta empleo tiempo trabajo valor acuerdo apoio nome número sistema tempo trabalho viagem
    attesa comprare città gruppo titolo essai mot pièce retour valeur état startseite suche zeit
    вода время город деньги дверь дорога книга комната машина место ответить работа ребенок свет
"""
# A language is present if this many of its stop words occur, and make up this share of all words.
_MIN_DISTINCT = 3
_MIN_SHARE = 0.02


def stop_words(words: pl.Series, counts: pl.Series) -> list[str]:
    """Those of the distinct `words` that are stop words, given how many texts hold each."""
    seen = pl.DataFrame({"word": words, "count": counts}).join(_lists(), on="word")
    # The words of a single text are left out, or one long text could hide the others' language.
    enough = _MIN_SHARE * float(counts.filter(counts > 1).sum())
    found: list[str] = []
    while True:
        # Languages share words, so each one is judged by those that no earlier one explains.
        languages = (
            seen.group_by("language")
            .agg("word", pl.col("count").sum())
            .filter(pl.col("count") >= enough, pl.col("word").list.len() >= _MIN_DISTINCT)
            .sort("count", "language", descending=True)
        )
        if languages.is_empty():
            return found
        found += languages["word"][0].to_list()
        seen = seen.filter(~pl.col("word").is_in(found))


@cache
def _lists() -> pl.DataFrame:
    topics = set(_TOPICS.split())
    lists = {
        language: stopwordsiso.stopwords(language) - topics for language in stopwordsiso.langs()
    }
    lists["en"] = set(_ENGLISH.split())
    pairs = [(language, word) for language, words in lists.items() for word in words]
    frame = pl.DataFrame(pairs, schema=["language", "word"], orient="row")
    # Single letters and digits are in many lists, and in texts of any language.
    return frame.filter(~pl.col("word").str.contains(r"^(?:[a-z]|\d+)$"))
