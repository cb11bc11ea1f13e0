import numpy as np
import polars as pl
import pytest

from driftmeans.explain.keywords import find_keywords
from tests.texts import tickets, topic_words


def keywords_of(texts, clusters, k=None):
    shares = np.bincount(clusters, minlength=k or 0) / len(clusters)
    found = find_keywords(pl.Series(texts), np.array(clusters), shares, lambda: None)
    return [[keyword.text for keyword in keywords] for keywords in found]


@pytest.mark.parametrize("language", ["english", "german", "chinese", "japanese"])
def test_keywords_are_whole_words_of_the_topic(language):
    found = keywords_of(*tickets(300, language))
    for keywords, words in zip(found, topic_words(language), strict=True):
        assert len(keywords) >= 4
        assert set(keywords[:4]) <= set(map(str.lower, words))


def test_a_phrase_takes_the_place_of_its_words():
    billing, *_ = keywords_of(*tickets())
    assert billing[0] == "credit card"
    assert not {"credit", "card"} & set(billing)


def test_a_phrase_may_negate_but_never_crosses_a_full_stop():
    texts = ["It is not working. Screen", "The thing's not working. Screen!", "top up", "to top up"]
    assert keywords_of(texts, [0, 0, 1, 1]) == [["screen", "not working"], ["top up"]]


def test_what_all_clusters_say_is_no_keyword_unless_there_is_one_cluster():
    texts = ["acme bill", "acme: bill", "acme login", "acme: login"]
    assert keywords_of(texts, [0, 0, 1, 1]) == [["bill"], ["login"]]
    assert keywords_of(texts, [0, 0, 0, 0])[0][0] == "acme"


def test_clusters_with_no_words_have_no_keywords():
    assert keywords_of(["???", "", "👍 12"], [0, 0, 1], k=3) == [[], [], []]


def test_one_huge_text_does_not_hide_the_stop_words_of_the_others():
    texts, _ = tickets(30)
    huge = " ".join(f"word{number} again{number % 2}" for number in range(9_000))
    [keywords] = keywords_of([*texts, huge], [0] * 31)
    assert set(keywords) <= {word for words in topic_words() for word in words}


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        ("load", "loading", 1),
        ("fee", "fees", 1),
        ("ключ", "ключа", 1),
        ("패키지", "패키지를", 1),
        ("transfer", "transaction", 2),
    ],
)
def test_the_forms_of_a_word_are_one_keyword(first, second, count):
    found, _ = keywords_of([first, second] * 3 + ["other"] * 6, [0] * 6 + [1] * 6)
    assert len(found) == count


def test_a_vague_word_only_starts_a_phrase():
    texts = ["Order a new card", "Help: order a new. Card", "Help, a new card", "bill", "bill"]
    assert keywords_of(texts, [0, 0, 0, 1, 1])[0] == ["new card", "order"]


def test_an_account_is_a_topic_in_spanish_too():
    texts = ["la cuenta no se abre", "es mi cuenta de hoy", "el envío no es de hoy", "y mi envío"]
    assert [found[0] for found in keywords_of(texts * 2, [0, 0, 1, 1] * 2)] == ["cuenta", "envío"]
