import pytest

from tests.pipeline import predict, run
from tests.uploads import prepared, records

ANSWERS = ["Strongly disagree", "Disagree", "Agree", "Strongly agree", "Don't know"] * 4


@pytest.mark.parametrize("answers", [ANSWERS, ["1 - No", "2", "4", "5 - Yes", None] * 4])
def test_answers_count_as_their_positions(answers):
    expected = prepared(records(v=range(0, 60, 3), q=[1, 2, 4, 5, None] * 4))
    found = prepared(records(q=answers, v=range(0, 60, 3)), features=["v", "q"])
    assert found.rows.tolist() == expected.rows.tolist()


def test_predict_knows_the_whole_scale_in_any_letter_case():
    outcome = run(records(q=ANSWERS[:4] * 3), k=2)
    assert sorted(outcome.centroids.centroids) == [pytest.approx([1.5]), pytest.approx([4.5])]
    found = predict(outcome.model, records(q=["AGREE", "Neutral", "Banana"]))
    assert found.labels[0] == outcome.labels[2]
    assert found.distances[1] == pytest.approx(3 * found.distances[0])
    [warning] = found.warnings
    assert (warning.code, "'Banana'" in warning.message) == ("unseen-categories", True)


def test_categorical_overrules_the_order():
    assert len(prepared(records(q=ANSWERS), categorical=["q"]).encoder.features) == 5


@pytest.mark.parametrize(("word", "mean"), [("Don't know", 2), ("4 or more", 2.5)])
def test_a_few_whole_numbers_and_an_answer_in_words_are_one_scale(word, mean):
    rows = records(children=["1", "2", "3", word] * 10)
    assert run(rows, k=1).centroids.centroids == [[pytest.approx(mean)]]
    outcome = run(rows, k=3)
    labels = predict(outcome.model, records(children=[1, 2.0, 3])).labels
    assert labels.tolist() == outcome.labels[:3].tolist()
    tonight = run(records(children=[1, 2, 3] * 10), reference=outcome.model)
    assert tonight.model.encoder.inputs == outcome.model.encoder.inputs
