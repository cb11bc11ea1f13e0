import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from driftmeans import KMeans
from driftmeans.features.text import words
from driftmeans.features.text.markup import MAX_CHARACTERS, plain_text
from driftmeans.features.text.terms import count_terms
from driftmeans.features.text.vectors import main_directions
from driftmeans.features.text.words import WordVectors, fit_words
from tests.texts import LANGUAGES, same_groups, tickets


def ignore(fraction):
    pass


def fit(texts):
    return fit_words(plain_text(pl.Series(texts)).fill_null(""), np.arange(len(texts)), ignore)


def labels_of(texts, k=3):
    return KMeans(k, random_state=0).fit(fit(texts)[1]).labels_.tolist()


@pytest.mark.parametrize("language", LANGUAGES)
def test_topics_are_found_in_any_language(language):
    texts, truth = tickets(language=language)
    assert same_groups(labels_of(texts), truth)


def test_each_of_several_languages_keeps_its_topics():
    (english, truth), (chinese, _) = tickets(), tickets(language="chinese")
    assert same_groups(labels_of(english + chinese, 6), truth + [3 + topic for topic in truth])


def test_markup_emoji_and_a_very_long_cell_do_no_harm():
    texts, truth = tickets()
    page = "<style>p {{ color: red }}</style><div class='mail body'><p>{}&nbsp;</p></div>"
    for row in range(0, 150, 2):
        texts[row] = page.format(texts[row]) + " https://example.com/track/open?id=1"
    for row in range(0, 150, 5):
        texts[row] += " 😡😡🔥👍🏽❤️"
    texts[1] = f"{texts[1]} " * 50_000
    assert same_groups(labels_of(texts), truth)


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("<b>caf&eacute;</b><!-- x -->&lt;br&gt;", "café"),
        ("[url=x]see[/url] www.example.com/a ann@example.com", "see"),
        ("if a < 3 and b > 4 & c", "if a < 3 and b > 4 & c"),
        ("x" * 10**6, "x" * MAX_CHARACTERS),
        ("<p>one<BR/>two</p>", "one\ntwo"),
        ("<p>&nbsp;</p>", None),
        ("https://example.com", ""),
    ],
    ids=range(7),
)
def test_plain_text(text, plain):
    assert plain_text(pl.Series([text, None])).to_list() == [plain, None]


def test_terms():
    counts, terms = count_terms(pl.Series(["Don’t ＲＥＦＵＮＤ refunds,C++ 退款单 👍"]))
    once = ["don't", "refund", "refunds", "c++", "退", "款", "单", "退款", "款单", "👍"]
    assert dict(zip(terms, counts.toarray()[0], strict=True)) == {"refu-": 2} | dict.fromkeys(
        once, 1
    )


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.text(max_size=30) | st.sampled_from(tickets(9)[0]), min_size=1, max_size=12))
def test_a_vector_has_length_1_or_0_and_is_the_same_in_any_batch(texts):
    fitted, vectors = fit(texts)
    lengths = np.linalg.norm(vectors, axis=1)
    assert (np.isclose(lengths, 1) | (lengths == 0)).all()
    stored = WordVectors.model_validate_json(fitted.model_dump_json())
    for text, vector in zip(texts, vectors, strict=True):
        assert (stored.embed(plain_text(pl.Series([text])).fill_null(""), ignore) == vector).all()


def test_blocks_and_a_sample_give_every_text_its_vector(monkeypatch):
    texts, truth = tickets(300)
    monkeypatch.setattr(words, "_SAMPLE_TEXTS", 100)
    monkeypatch.setattr(words, "_BLOCK_BYTES", 1_000)
    assert same_groups(labels_of(texts), truth)


def test_texts_that_differ_in_one_rare_word_stay_apart():
    assert len(set(labels_of(["apple pie", "apple tart", "apple cake"]))) == 3


def test_the_directions_are_the_singular_vectors():
    rows = count_terms(pl.Series(tickets()[0])).counts
    start = np.random.default_rng(0).standard_normal((150, 3), np.float32)
    exact = np.linalg.svd(rows.toarray()).Vh[:3]
    overlap = np.linalg.svd(exact @ main_directions(rows, start, steps=20), compute_uv=False)
    assert overlap == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    "damage", [{"width": 3}, {"entries": "AAAA"}, {"entries": "é"}, {"scales": "AAA="}]
)
def test_damaged_vectors_are_refused(damage):
    stored = fit(tickets()[0])[0].model_dump()
    stored["vectors"] |= damage
    with pytest.raises(ValidationError):
        WordVectors.model_validate(stored)
