import numpy as np
import pytest
from sklearn import metrics

from driftmeans.metrics.agreement import MAX_CONFUSION_CLASSES, Agreement


def twin(classes, labels):
    table = metrics.cluster.contingency_matrix(classes, labels)
    f1 = 2 * table / (table.sum(axis=1, keepdims=True) + table.sum(axis=0))
    return {
        "f_measure": np.average(f1.max(axis=1), weights=table.sum(axis=1)),
        "adjusted_rand": metrics.adjusted_rand_score(classes, labels),
        "normalized_mutual_info": metrics.normalized_mutual_info_score(classes, labels),
    }


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("kinds", "k"), [(1, 1), (1, 3), (3, 1), (2, 2), (5, 9), (90, 40)])
def test_scores_agree_with_scikit_learn(kinds, k, weighted):
    rng = np.random.default_rng(kinds + k)
    classes = rng.integers(-1, kinds, 300)
    labels = np.where(rng.random(300) < 0.5, classes % k, rng.integers(0, k, 300))
    copies = rng.integers(0, 4, 300) if weighted else np.ones(300, int)
    found = Agreement(classes, labels, k=k, copies=copies * 1.0 if weighted else None).scores()
    known = copies * (classes >= 0)
    assert found == pytest.approx(twin(classes.repeat(known), labels.repeat(known)), abs=1e-12)


def test_no_known_class_gives_no_scores():
    assert Agreement(np.array([-1, -1]), np.array([0, 1]), k=2, copies=None).scores() == {}


def test_the_confusion_table_is_in_order_of_number():
    table = Agreement(np.array([0, 0, 1, 1, 1, -1]), np.array([0, 1, 1, 1, 1, 0]), k=2, copies=None)
    assert table.confusion(["cat", "dog"], np.array([7, 2])).model_dump() == {
        "classes": ["cat", "dog"],
        "clusters": [2, 7],
        "counts": [[1, 1], [3, 0]],
    }


def test_only_the_commonest_of_very_many_classes_are_listed():
    classes = np.append(np.arange(5_000), 4_999)
    table = Agreement(classes, classes % 2, k=2, copies=None)
    confusion = table.confusion([str(i) for i in range(5_000)], np.arange(2))
    assert len(confusion.classes) == MAX_CONFUSION_CLASSES
    assert (confusion.classes[-1], confusion.counts[-1]) == ("4999", [0, 2])
