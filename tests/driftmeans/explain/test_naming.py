import numpy as np
import pytest

from driftmeans.explain.naming import LONGEST_NAME, made_distinct
from driftmeans.explain.wording import digits_to_tell_apart, exact_number, number, shorten_all
from tests.pipeline import blobs, records, run


def names(outcome):
    return [cluster.name for cluster in outcome.report.clusters]


def test_names_say_what_sets_each_cluster_apart():
    centres = [[50, 50], [90, 90], [90, 10], [10, 90], [10, 10]]
    rows = records(blobs(centres, [90, 60, 50, 40, 30]), "income (k$)", "web_visits")
    assert names(run(rows, k=5)) == [
        "Medium income, medium web visits",
        "High income, high web visits",
        "High income, low web visits",
        "Low income, high web visits",
        "Low income, low web visits",
    ]


def test_flags_counts_and_answers_read_as_words():
    rows = [{"member": 1, "children": 0, "happy": "Yes"}] * 30
    rows += [{"member": 0, "children": 2 + i % 2, "happy": "No"} for i in range(20)]
    clusters = run(rows, k=2, categorical=["happy"]).report.clusters
    assert [cluster.description for cluster in clusters] == [
        "member, no children, happy",
        "no member, high children, not happy",
    ]


@pytest.mark.parametrize(("k", "width"), [(12, 1), (40, 2), (30, 6), (200, 3), (20, 60)])
def test_no_two_clusters_share_a_name_or_a_description(k, width):
    columns = [f"How satisfied were you with {{the}} service, part {j}?" for j in range(width)]
    rows = records(np.random.default_rng(k).normal(size=(600, width)), *columns)
    clusters = run(rows, k=k, effort="fast").report.clusters
    assert len({c.name.casefold() for c in clusters}) == len({c.description for c in clusters}) == k
    assert max(len(c.name) for c in clusters) <= LONGEST_NAME + len(" (199)")


def test_clusters_that_are_described_alike_are_told_apart_by_value():
    rows = records(blobs([[10], [2_000], [3_000]], [300, 30, 20]), "spend")
    assert names(run(rows, k=3, scale="none")) == [
        "Low spend",
        "Spend near 2,000",
        "Spend near 3,000",
    ]


def test_given_names_stay_and_no_other_cluster_takes_one():
    given = {5: "low V", 7: "High v"}
    found = made_distinct(["Low v", "Medium v", "High v"], [0, 5, 2], "{} ({})", given)
    assert found == ["Low v (0)", "low V", "High v"]


def test_no_dimension_of_a_wide_matrix_is_named():
    clusters = run(blobs([[0] * 64, [9] * 64], [60, 40]), k=2).report.clusters
    assert [(c.name, c.description, c.profile, c.rule) for c in clusters] == [
        ("Cluster 0", "a group of 60 similar rows", {}, None),
        ("Cluster 1", "a group of 40 similar rows", {}, None),
    ]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (-0.0, "0"),
        (999.7, "1,000"),
        (1234567.8, "1,234,568"),
        (-40.68, "−40.7"),
        (0.000123456, "0.000123"),
        (2.5, "2.5"),
        (1.5e-9, "1.5 × 10⁻⁹"),
        (1e150, "1 × 10¹⁵⁰"),
    ],
)
def test_numbers_are_written_as_people_write_them(value, text):
    assert number(value) == text


def test_close_numbers_and_long_names_stay_apart():
    digits = digits_to_tell_apart([40.68, 40.74])
    assert [number(value, digits=digits) for value in (40.68, 40.74)] == ["40.68", "40.74"]
    assert exact_number(1234.56789) == "1,234.56789"
    long = [f"{'a' * 30}{middle}{'z' * 30}" for middle in "123"]
    assert len(set(shorten_all(long, 20).values())) == 3
