import numpy as np
import polars as pl
import pytest

from driftmeans import KMeans
from driftmeans.errors import InvalidOption
from driftmeans.features.text import model_files, offered, sentence_model
from driftmeans.features.text.offered import TextModelUnavailable
from driftmeans.features.text.sentences import SentenceVectors, fit_sentences
from tests.texts import MINILM, needs_minilm, same_groups, tickets, tiny_model

POOLING = "1_Pooling/config.json"


def ignore(fraction):
    pass


@pytest.fixture
def name(tmp_path, monkeypatch):
    """An offered folder. Nothing can be downloaded."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr(offered, "_offered", [str(tmp_path), MINILM])
    return str(tmp_path)


def fit(name, texts):
    return fit_sentences(name, pl.Series(texts), np.arange(len(texts)), ignore)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, lambda a, b, c: a + b + c),
        ({POOLING: {"pooling_mode_cls_token": True}}, lambda a, b, c: a),
        ({POOLING: {"pooling_mode_max_tokens": True}}, lambda *all: np.max(all, axis=0)),
        ({POOLING: {"pooling_mode": "lasttoken"}}, lambda a, b, c: c),
        ({POOLING: {"pooling_mode": "weightedmean"}}, lambda a, b, c: a + 2 * b + 3 * c),
        ({POOLING: {"pooling_mode": ["cls", "lasttoken"]}}, lambda a, b, c: np.hstack([a, c])),
        (
            {
                "modules.json": [{"type": "sentence_transformers.models.Pooling", "path": "p"}],
                "p/config.json": {"pooling_mode": "cls"},
            },
            lambda a, b, c: a,
        ),
        (
            {
                "sentence_bert_config.json": {"max_seq_length": 2},
                "config.json": {"max_position_embeddings": 9},
            },
            lambda a, b, c: a + b,
        ),
        ({"tokenizer_config.json": {"model_max_length": 2}}, lambda a, b, c: a + b),
        ({"tokenizer_config.json": {"model_max_length": 1e30}}, lambda a, b, c: a + b + c),
        (
            {
                "config_sentence_transformers.json": {
                    "prompts": {"q": "bill "},
                    "default_prompt_name": "q",
                }
            },
            lambda a, b, c: 2 * a + b + c,
        ),
    ],
)
def test_a_models_own_pooling_and_length_limit_are_followed(tmp_path, name, files, expected):
    vectors = tiny_model(tmp_path, files=files)
    wanted = expected(vectors["bill"], vectors["login"], vectors["box"])
    found = offered.load(name).embed(pl.Series(["late " * 40, "bill login box", ""]), ignore)
    assert found[1] == pytest.approx(wanted / np.linalg.norm(wanted), abs=1e-6)


def assert_topics_and_no_effect_of_the_batch(name):
    texts, truth = tickets(45)
    fitted, vectors = fit(name, texts)
    assert same_groups(KMeans(3, random_state=0).fit(vectors).labels_, truth)
    stored = SentenceVectors.model_validate_json(fitted.model_dump_json())
    for text, vector in zip(texts, vectors, strict=True):
        assert (stored.embed(pl.Series([text]), ignore) == vector).all()


@pytest.mark.parametrize("quantised", [False, True])
def test_a_text_has_one_vector_in_any_batch(tmp_path, name, quantised, monkeypatch):
    monkeypatch.setattr(sentence_model, "_BLOCK_TEXTS", 20)
    tiny_model(tmp_path, quantised=quantised)
    assert_topics_and_no_effect_of_the_batch(name)


@needs_minilm
def test_minilm(name):
    assert_topics_and_no_effect_of_the_batch(MINILM)
    texts = ["My parcel never came", "The package was not delivered", "Reset my password " * 999]
    parcel, package, password = offered.load(MINILM).embed(pl.Series(texts), ignore)
    assert parcel @ package > 0.5 > 0.2 > parcel @ password


def test_progress_moves_and_an_error_from_it_stops_the_work(tmp_path, name):
    tiny_model(tmp_path)
    model, texts, seen = offered.load(name), pl.Series(tickets(900)[0]), []
    model.embed(texts, seen.append)
    assert len(seen) > 10
    assert seen == sorted(seen)
    assert seen[-1] == 1
    with pytest.raises(ZeroDivisionError):
        model.embed(texts, lambda fraction: 1 / 0)


@pytest.mark.parametrize("change", [{"seed": 1}, {"files": {POOLING: {"pooling_mode": "cls"}}}])
def test_a_changed_model_is_refused(tmp_path, name, change):
    tiny_model(tmp_path)
    fitted, _ = fit(name, tickets(9)[0])
    tiny_model(tmp_path, **change)
    with pytest.raises(TextModelUnavailable, match="has changed"):
        fitted.embed(pl.Series(["bill"]), ignore)


def test_only_offered_models_are_looked_for(tmp_path, name, monkeypatch):
    tiny_model(tmp_path)
    fitted, _ = fit(name, tickets(9)[0])
    assert (offered.choose(None), offered.choose("words")) == (name, "words")
    offered.offer([])
    monkeypatch.setattr(model_files, "_find", lambda *_: pytest.fail("a file was looked for"))
    assert offered.choose(None) == "words"
    with pytest.raises(InvalidOption, match="does not offer"):
        offered.choose(name)
    with pytest.raises(TextModelUnavailable, match=f"needs the sentence model '{name}'"):
        fitted.embed(pl.Series(["bill"]), ignore)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (None, "no file onnx/model.onnx"),
        ({POOLING: {"pooling_mode": "median"}}, "'median', is not supported"),
        ({"modules.json": [{"type": "models.Dense", "path": "2_Dense"}]}, "dense layers"),
    ],
)
def test_a_model_that_cannot_run_says_why(tmp_path, name, files, cause):
    if files:
        tiny_model(tmp_path, files=files)
    with pytest.raises(TextModelUnavailable, match=cause):
        offered.load(name)
