"""Descriptions speak of a column in its own terms, whatever its encoder made of it."""

import numpy as np
import pytest

from tests.driftmeans.explain.test_rules import assert_scores_are_real
from tests.pipeline import blobs, records, run


def test_a_tamed_column_is_described_in_the_datas_units():
    spend = np.random.default_rng(0).lognormal(6, 1.5, 600)
    rows = records(spend[:, None], "spend")
    outcome = run(rows, k=3, log=["spend"])
    for cluster in outcome.report.clusters:
        own = spend[outcome.labels == cluster.cluster]
        assert cluster.centroid["spend"] == pytest.approx(own.mean())
        assert cluster.profile["spend"].median == pytest.approx(np.median(own))
        assert min(cluster.rule.precision, cluster.rule.recall) > 0.95
    assert set(outcome.picture.x) == set(spend)


def test_ordered_answers_keep_their_order():
    happy = ["Agree"] * 20 + ["Strongly agree"] * 30 + ["Don't know"]
    unhappy = ["Strongly disagree"] * 8 + ["Disagree"] * 20 + ["Neutral"] * 2
    rows = [{"fair": answer} for answer in happy + unhappy]
    outcome = run(rows, k=2)
    first, second = outcome.report.clusters
    assert (first.name, second.name) == ("Fair: Strongly agree", "Fair: Disagree")
    assert (second.profile["fair"].median, second.profile["fair"].overall_median) == (
        "Disagree",
        "Agree",
    )
    assert second.rule.text == "fair from Strongly disagree to Neutral"
    assert_scores_are_real(outcome, rows)


def test_multi_select_answers_are_described_by_their_choices():
    online = ["app;email", "app", "email;app", "app;phone"] * 15
    offline = ["post", "post;phone", "email;post", "phone;post"] * 10
    rows = [{"channels": answer} for answer in online + offline]
    outcome = run(rows, k=2)
    first = outcome.report.clusters[0]
    assert (first.name, first.rule.text) == ("Channels: app", "channels includes app")
    app = first.profile["channels"].over_represented[0]
    assert (app.value, app.count, app.share, app.overall_share) == ("app", 60, 1, 0.6)
    assert_scores_are_real(outcome, rows)


def test_places_are_named_by_the_compass_also_across_the_180th_meridian():
    places = blobs([[-18, 180], [-40, 170], [-14, 190]], [50, 40, 30], spread=0.5)
    places[:, 1] -= 360 * (places[:, 1] > 180)
    rows = records(places, "lat", "lon")
    outcome = run(rows, k=3)
    fiji, zealand, samoa = outcome.report.clusters
    assert (zealand.name, samoa.name) == ("South-west", "North-east")
    assert abs(fiji.profile["lon"].median) == pytest.approx(180, abs=0.3)
    assert {t.feature for c in (fiji, samoa) for t in c.distinguishing_features} <= {"lat", "lon"}
    assert_scores_are_real(outcome, rows)


def test_times_of_day_have_no_date():
    rows = [{"at": f"{hour:02}:{m:02}"} for hour in (7, 8, 9, 20, 21) for m in (0, 20, 40)]
    morning, evening = run(rows, k=2, features=["at"]).report.clusters
    assert (morning.name, evening.name) == ("Early at", "Late at")
    assert morning.profile["at"].median == "08:20:00"
    assert morning.rule.text == "at no later than 12:00:00"


def test_an_embedding_in_numbered_columns_is_not_named():
    rows = records(blobs([[0] * 12, [9] * 12]), *(f"emb_{j}" for j in range(12)))
    for cluster in run(rows, k=2).report.clusters:
        assert "emb" not in cluster.name + cluster.description
        assert (cluster.profile, cluster.rule) == ({}, None)
