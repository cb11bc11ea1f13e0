"""Whole jobs on text, in this process."""

import threading

import numpy as np
import pytest
from pydantic import ValidationError

from driftmeans.errors import InvalidData, InvalidOption
from driftmeans.features.text import offered
from driftmeans.kernels.control import Canceled, Control
from driftmeans.model import Model
from tests.pipeline import codes, predict, records, run
from tests.texts import same_groups, tickets, tiny_model, topic_words

TEXTS, TRUTH = tickets()
RNG = np.random.default_rng(0)
NUMBERS = {name: RNG.normal(size=150).round(2).tolist() for name in ("ph", "depth", "flow")}
PRIORITY = RNG.choice(["urgent", "normal", "whenever"], 150).tolist()
DATES = [f"2024-03-{day % 28 + 1:02}" for day in range(150)]
CHOICES = ["by email", "on the phone", "in person", "by post", "in a chat"]
TICKED = [str(RNG.permutation(CHOICES)[: 1 + row % 3].tolist()) for row in range(150)]
PEOPLE = [f"{a} van {b}" for a in ("Ann Marie", "Bo", "Cy") for b in map("Dam{}".format, range(50))]


def rows(**columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


@pytest.fixture(scope="module")
def job():
    return run(rows(id=range(150), opened=DATES, priority=PRIORITY, body=TEXTS))


def test_tickets_get_their_topics_with_no_option(job):
    assert same_groups(job.labels, TRUTH)
    assert (job.options.text, job.options.text_model) == (["body"], "words")
    assert "text-inferred" in codes(job)
    for cluster in job.report.clusters:
        members = np.flatnonzero(job.labels == cluster.cluster)
        words = topic_words()[TRUTH[members[0]]]
        assert set(cluster.keywords[:4]) <= set(words)
        assert cluster.name.lower().startswith(cluster.keywords[0])
        assert cluster.distinguishing_features == []
        assert "body" not in cluster.profile
        assert cluster.rule is None
        assert len(cluster.typical_texts) == 3
        assert all(t.row in members and t.text == TEXTS[t.row] for t in cluster.typical_texts)


def test_the_echoed_options_repeat_the_job(job):
    again = run(
        rows(id=range(150), opened=DATES, priority=PRIORITY, body=TEXTS), **job.options.model_dump()
    )
    assert again.model.scaled_centroids.tolist() == job.model.scaled_centroids.tolist()


@pytest.mark.parametrize(
    ("columns", "options", "text"),
    [
        ({"x1": TEXTS}, {}, ["x1"]),
        ({"内容": tickets(language="chinese")[0], "priority": PRIORITY}, {}, ["内容"]),
        ({"ticket": TEXTS, "hours": NUMBERS["ph"], "customer": PEOPLE}, {}, ["ticket"]),
        ({"subject": TEXTS, "body": tickets(seed=1)[0]}, {}, ["subject", "body"]),
        ({"body": TEXTS}, {"metric": "cosine"}, ["body"]),
        ({"body": [text.upper() for text in TEXTS]}, {}, ["body"]),
        (
            {"age": range(150, 0, -1), "nps": RNG.integers(0, 11, 150).tolist(), "comment": TEXTS},
            {},
            ["comment"],
        ),
        ({"body": TEXTS, "colour": RNG.integers(0, 2, (150, 3)).tolist()}, {}, ["body"]),
        ({**NUMBERS, "remarks": TEXTS}, {}, None),
        ({**NUMBERS, "comment": TEXTS}, {}, None),
        ({"ph": NUMBERS["ph"], "notes": TEXTS}, {}, None),
        ({"ph": NUMBERS["ph"], "comment": TEXTS[:30] + [None] * 120}, {}, None),
        ({"answer": TICKED}, {}, None),
        ({"reason": TEXTS[:15] * 10, "priority": PRIORITY}, {}, None),
        ({"message": TEXTS[:15] * 10, "priority": PRIORITY}, {}, ["message"]),
        ({"ph": NUMBERS["ph"], "customer": PEOPLE}, {}, None),
        ({"q1": TEXTS[:4] * 10, "q2": TEXTS[4:9] * 8}, {}, None),
        ({"ph": NUMBERS["ph"], "body": TEXTS}, {"scale": "standard"}, None),
        ({"ph": NUMBERS["ph"], "body": TEXTS}, {"features": ["ph"]}, None),
        ({"ph": NUMBERS["ph"], "body": TEXTS}, {"ignore": ["body"]}, None),
        ({**NUMBERS, "remarks": TEXTS}, {"text": ["remarks"]}, ["remarks"]),
    ],
)
def test_text_steers_if_it_is_named_or_the_main_content(columns, options, text):
    outcome = run(rows(**columns), k=3, **options)
    assert outcome.options.text == text
    if text:
        assert outcome.model.encoder.columns == text
        assert same_groups(outcome.labels, TRUTH)
    else:
        assert not any(cluster.keywords for cluster in outcome.report.clusters)


def test_blank_cells_get_no_label_and_all_others_do():
    odd = [None, "", "  ", "<p></p>", "???", "👍"]
    outcome = run(rows(id=range(156), body=odd + TEXTS), k=3)
    assert (outcome.labels < 0).tolist() == [True] * 4 + [False] * 152
    assert same_groups(outcome.labels[6:], TRUTH)
    assert predict(outcome.model, rows(body=[None])).labels.tolist() == [-1]


def test_a_text_with_many_copies_does_not_blur_the_others():
    outcome = run(rows(body=TEXTS + TEXTS[:1] * 2_000), k=4)
    assert len({label for label, topic in zip(outcome.labels, TRUTH, strict=False) if topic}) == 2
    assert all(
        len({t.text for t in c.typical_texts}) == len(c.typical_texts)
        for c in outcome.report.clusters
    )


def test_text_beside_a_number_and_a_category():
    large = [row % 2 for row in range(150)]
    data = rows(
        body=TEXTS,
        amount=(np.add(NUMBERS["ph"], np.multiply(large, 50))).tolist(),
        plan=["ab"[n] for n in large],
    )
    outcome = run(data, k=6, text=["body"], features=["amount"], categorical=["plan"])
    assert same_groups(outcome.labels, list(zip(TRUTH, large, strict=True)))
    for cluster in outcome.report.clusters:
        assert cluster.keywords[0] in cluster.name.lower()
        assert "amount" in cluster.description
        assert {trait.feature for trait in cluster.distinguishing_features} <= {
            "amount",
            "plan=a",
            "plan=b",
        }
    assert (predict(outcome.model, data).labels == outcome.labels).all()
    light = run(data, k=2, text=["body"], features=["amount"], column_weights={"body": 0.01})
    assert same_groups(light.labels, large)


def test_an_exported_model_gives_each_text_its_label_in_any_batch(job):
    model = Model.model_validate_json(job.model.model_dump_json())
    assert (predict(model, rows(body=TEXTS[::-1])).labels == job.labels[::-1]).all()
    for row in range(0, 150, 13):
        assert predict(model, rows(body=[TEXTS[row]])).labels[0] == job.labels[row]
    [warning] = predict(model, rows(body=["zebra giraffe", TEXTS[0]])).warnings
    assert "'zebra giraffe'" in warning.message


def test_a_model_whose_text_is_not_fitted_is_refused(job):
    stored = job.model.model_dump()
    stored["encoder"]["inputs"][0] |= {"vectoriser": None, "fill": []}
    with pytest.raises(ValidationError, match="fitted"):
        Model.model_validate(stored)


@pytest.mark.parametrize("options", [{}, {"scale": "standard", "text": ["body"]}])
def test_match_keeps_the_vectors_and_the_numbers(job, options):
    texts, truth = tickets(91, seed=5)
    later = run(rows(body=texts[1:], priority=PRIORITY[:90]), reference=job.model, **options)
    assert later.model.encoder.inputs == job.model.encoder.inputs
    assert later.labels.tolist() == [job.labels[topic] for topic in truth[1:]]
    assert "match-features-differ" not in codes(later)


def test_match_on_two_columns_of_text():
    data = rows(subject=TEXTS, body=tickets(seed=1)[0])
    first = run(data, k=3)
    assert (run(data[::-1], reference=first.model).labels == first.labels[::-1]).all()
    with pytest.raises(InvalidOption, match="cannot be compared"):
        run(data, reference=first.model, text=["body"])


@pytest.mark.parametrize("as_lists", [True, False])
def test_own_embeddings_are_described_by_the_text_beside_them(as_lists):
    vectors = np.eye(3, 12)[TRUTH] + RNG.normal(0, 0.1, (150, 12))
    numbered = {f"embedding_{j}": column for j, column in enumerate(vectors.T.tolist())}
    columns = {"embedding": vectors.tolist()} if as_lists else numbered
    outcome = run(rows(body=TEXTS, hours=NUMBERS["ph"], priority=PRIORITY, **columns), k=3)
    assert outcome.options.text is None
    assert same_groups(outcome.labels, TRUTH)
    assert not {"hours", "priority"} & set(outcome.model.encoder.columns)
    for cluster in outcome.report.clusters:
        topic = TRUTH[cluster.typical_texts[0].row]
        assert cluster.name.lower().split(", ")[0] in topic_words()[topic]
        assert "embedding" not in cluster.model_dump_json(exclude={"centroid"})


def test_forty_sensors_are_no_embedding():
    readings = 3 * np.eye(3, 40)[TRUTH] + RNG.normal(size=(150, 40))
    outcome = run(records(readings, *(f"x{j}" for j in range(40))), k=3)
    assert all(len(cluster.profile) == 40 for cluster in outcome.report.clusters)


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"text": ["bdy"]}, InvalidOption, "not a column"),
        ({"text": ["body"], "ignore": ["body"]}, InvalidOption, "both"),
        ({"text": ["ph"]}, InvalidData, "only numbers"),
        ({"text": ["blank"]}, InvalidData, "no text"),
        ({"features": ["body"]}, InvalidData, "in `text`"),
        ({"text_model": "someone/else"}, InvalidOption, "does not offer"),
    ],
)
def test_refusals(options, error, cause):
    with pytest.raises(error, match=cause):
        run(rows(body=TEXTS, ph=NUMBERS["ph"], blank=[None] * 150), **options)


def test_a_sentence_model_moves_the_progress_and_can_be_canceled(tmp_path, monkeypatch):
    tiny_model(tmp_path)
    monkeypatch.setattr(offered, "_offered", [str(tmp_path)])
    cancel, seen, stages = threading.Event(), [], []

    def on_progress(fraction, best):
        seen.append(fraction)
        if len(set(seen)) == 5:
            cancel.set()

    control = Control(cancel=cancel, on_progress=on_progress)
    with pytest.raises(Canceled):
        run(rows(body=tickets(1_500)[0]), control=control, on_stage=stages.append)
    assert stages == ["preparing"]


def test_an_open_question_that_most_people_skip_is_still_the_main_content():
    answers = TEXTS + [None] * 250
    outcome = run(rows(score=RNG.integers(1, 6, 400).tolist(), **{"Why?": answers}), k=3)
    assert same_groups(outcome.labels[:150], TRUTH)
    assert set(outcome.labels[150:]) == {-1}


FOOTER = (
    "This email and its attachments are confidential, and meant solely for the addressee. If it "
    "reached you by mistake, notify the sender, destroy every copy and disclose nothing."
)


@pytest.mark.parametrize("layout", ["{}\r\n\r\n{}\r\n", "<p>{}</p><div><i>{}</i></div>"])
def test_a_footer_makes_no_cluster_and_no_keyword(layout):
    texts = [layout.format(text, FOOTER) if row % 2 else text for row, text in enumerate(TEXTS)]
    outcome = run(rows(body=texts), k=3)
    assert outcome.labels.tolist() == run(rows(body=TEXTS), k=3).labels.tolist()
    assert "confidential" not in "".join(c.model_dump_json() for c in outcome.report.clusters)
    assert predict(outcome.model, rows(body=texts[1:2])).labels[0] == outcome.labels[1]


def test_a_recurring_message_under_a_greeting_is_no_footer():
    texts = [f"Dear team, about order {row}:\n{TEXTS[row % 12]}" for row in range(120)]
    assert run(rows(body=texts), k=3).model.encoder.inputs[0].boilerplate == []


def test_a_cluster_that_is_mostly_copies_is_named_after_them():
    outcome = run(rows(body=TEXTS[:20] + ["Coupon rejected"] * 400), k=1, text=["body"])
    assert outcome.report.clusters[0].name.startswith("Coupon rejected")


def test_empty_tags_are_blank_in_a_column_with_no_other_gap():
    assert run(rows(body=["<p><br></p>", *TEXTS]), k=3).labels[0] == -1
    with pytest.raises(InvalidData):
        run(rows(body=["<p></p>", "<br>", "<div></div>"]), k=1, text=["body"])
