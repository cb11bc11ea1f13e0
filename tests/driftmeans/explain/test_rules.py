import operator

import numpy as np
import pytest

from driftmeans.kernels.control import Control
from tests.pipeline import blobs, records, run

TESTS = {
    ">": operator.gt,
    "<=": operator.le,
    "in": lambda cell, values: cell in values,
    "not in": lambda cell, values: cell not in values,
    "includes": lambda cell, choice: choice in cell.split(";"),
    "excludes": lambda cell, choice: choice not in cell.split(";"),
}


def meets(row, rule):
    return all(
        row[c.column] is not None and TESTS[c.operator](row[c.column], c.value)
        for c in rule.conditions
    )


def assert_scores_are_real(outcome, rows, weights=None):
    weights = np.ones(len(rows)) if weights is None else np.array(weights)
    weights = weights * (outcome.labels >= 0)
    for cluster in outcome.report.clusters:
        met = weights * [meets(row, cluster.rule) for row in rows]
        own = outcome.labels == cluster.cluster
        assert 1 <= len(cluster.rule.conditions) <= 4
        assert cluster.rule.precision == pytest.approx(met[own].sum() / met.sum())
        assert cluster.rule.recall == pytest.approx(met[own].sum() / weights[own].sum())


@pytest.mark.parametrize("seed", range(8))
def test_precision_and_recall_are_those_of_the_rule_on_every_row(seed):
    rng = np.random.default_rng(seed)
    count = 9_000 if seed == 7 else 300  # more than the rules are sought on
    rows = [
        {
            "amount": round(rng.lognormal(3, 1), 2) if rng.random() > 0.1 else None,
            "visits": int(rng.poisson(1)),
            "tiny": rng.normal() * 1e-7,
            "region": ["north", "south", "east", "west", "abroad", None][rng.integers(6)],
            "day": f"2024-{rng.integers(1, 13):02}-{rng.integers(1, 29):02}",
        }
        for _ in range(count)
    ]
    weights = (3 * rng.random(count)).round(1).tolist() if seed % 2 else None
    outcome = run(
        rows,
        k=3 + 2 * seed,
        features=["amount", "visits", "tiny", "day"],
        categorical=["region"],
        missing="drop" if seed % 3 == 0 else "mean",
        weights=weights,
        effort="fast",
    )
    assert_scores_are_real(outcome, rows, weights)


def test_a_rule_is_short_round_and_in_the_datas_units():
    rng = np.random.default_rng(0)
    rows = [
        {"income": int(rng.integers(low, low + 14_000)), "children": children}
        for low, children, count in [(62_000, 0, 90), (62_000, 3, 70), (44_000, 0, 50)]
        for _ in range(count)
    ]
    rules = [cluster.rule for cluster in run(rows, k=3, scale="standard").report.clusters]
    assert sorted(rules[0].text.split(" and ")) == ["income over 60,000", "no children"]
    assert [(rule.precision, rule.recall) for rule in rules] == [(1, 1)] * 3
    assert [len(rule.conditions) for rule in rules] == [2, 1, 1]


def test_a_cluster_in_the_middle_gets_two_bounds():
    rows = records(blobs([[0.25], [0.1], [0.4]], [60, 50, 40], spread=0.01), "rate")
    assert run(rows, k=3).report.clusters[0].rule.text == "rate over 0.2 but at most 0.3"


def test_a_rule_can_list_categories():
    cities = ["Oslo", "Bergen", "Turku", "Espoo", "Lund", "Malmö", "Umeå"]
    rows = [{"city": city, "v": i % 2} for city in cities for i in range(20)]
    centroids = [[0.5, 0.5, 0, 0, 0, 0.5, 0, 0], [0.5, 0, 0.2, 0.2, 0.2, 0, 0.2, 0.2]]
    outcome = run(
        rows, categorical=["city"], scale="none", init_centroids=centroids, algorithm="kmeans"
    )
    assert_scores_are_real(outcome, rows)
    assert [c.rule.text for c in outcome.report.clusters] == [
        "city is not Bergen or Oslo",
        "city is Bergen or Oslo",
    ]


def test_each_of_many_small_clusters_is_boxed_in():
    grid = [[10 * x, 10 * y] for x in range(12) for y in range(12)]
    outcome = run(blobs(grid, 40, spread=0.5), init_centroids=grid)
    assert min(min(c.rule.precision, c.rule.recall) for c in outcome.report.clusters) > 0.8


def test_the_true_classes_and_an_embeddings_dimensions_make_no_rule():
    rows = [
        {"embedding": vector, "label": "ab"[i // 50], "shelf": "AB"[i // 45 % 2]}
        for i, vector in enumerate(blobs([[0] * 8, [9] * 8]).tolist())
    ]
    for cluster in run(rows, k=2, features=["embedding"]).report.clusters:
        assert [condition.column for condition in cluster.rule.conditions] == ["shelf"]
        assert "embedding" not in cluster.name + cluster.description + "".join(cluster.profile)


def test_a_job_out_of_time_gives_up_describing_its_clusters(monkeypatch):
    monkeypatch.setattr("driftmeans.pipeline.assessment.GRACE_SECONDS", 0)
    clusters = run(blobs([[0], [9]]), k=2, control=Control(time_limit=0)).report.clusters
    assert [(c.name, c.rule, c.profile) for c in clusters] == [
        ("Cluster 0", None, {}),
        ("Cluster 1", None, {}),
    ]
