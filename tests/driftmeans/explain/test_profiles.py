import numpy as np
import pytest

from driftmeans.explain import profiles
from driftmeans.explain.sheets import profile_sheets
from tests.pipeline import blobs, records, run


def quartiles(found):
    return [found.q1, found.median, found.q3]


@pytest.mark.parametrize("seed", range(6))
def test_quartiles_are_numpys_also_with_weights_ties_and_blanks(seed):
    rng = np.random.default_rng(seed)
    values = np.column_stack([blobs([[0], [9], [20]], 15, seed=seed), rng.integers(0, 5, 45)])
    values[rng.random(45) < 0.2, 1] = np.nan
    weights = rng.integers(0, 4, 45) if seed % 2 else np.ones(45, int)
    rows = [{"a": a, "aside": None if b != b else b} for a, b in values.tolist()]
    outcome = run(rows, k=3, features=["a"], weights=weights.tolist())
    repeated, labels = values.repeat(weights, axis=0), outcome.labels.repeat(weights)
    for cluster in outcome.report.clusters:
        for j, name in enumerate(("a", "aside")):
            found, own = cluster.profile[name], repeated[labels == cluster.cluster, j]
            for said, cells in ((found, own), (found.overall, repeated[:, j])):
                assert quartiles(said) == pytest.approx(np.nanquantile(cells, [0.25, 0.5, 0.75]))
                assert said.mean == pytest.approx(np.nanmean(cells))
                assert said.missing == pytest.approx(np.isnan(cells).mean())


def test_a_value_is_listed_for_standing_out_and_not_for_being_common():
    rows = records(blobs([[0], [30]], [300, 200]), "income")
    for i, row in enumerate(rows):
        row["education"] = "Graduate" if i % 5 < 3 else "PhD" if i >= 300 else "School"
    poor, rich = run(rows, k=2, features=["income"]).report.clusters
    assert rich.common_values["education"][0].value == "Graduate"
    assert [v.value for v in poor.profile["education"].over_represented] == ["School"]
    [phd] = rich.profile["education"].over_represented
    assert (phd.value, phd.count, phd.share, phd.overall_share) == ("PhD", 80, 0.4, 0.16)
    assert phd.lift == 2.5


def test_dates_classes_and_missing_codes_are_profiled_but_not_identifiers():
    rows = [
        {"id": i, "v": 100 * (i > 5) + i, "t": t, "joined": f"2024-01-{i + 10}", "label": i // 6}
        for i, t in enumerate([1, 2, 3, 4, 5, -999, 7, 8, 9, -999, -999])
    ]
    profile = run(rows, k=2, features=["v"], na_values=["-999"]).report.clusters[0].profile
    assert list(profile) == ["v", "t", "joined", "label"]
    assert (profile["t"].median, profile["t"].missing) == (3, pytest.approx(1 / 6))
    assert profile["joined"].median == "2024-01-12T12:00:00"
    assert profile["joined"].overall.median == "2024-01-15"
    assert profile["label"].over_represented[0].value == "0"


def test_a_column_that_a_cluster_leaves_blank_has_no_quartiles():
    rows = [{"v": v, "w": w} for v, w in [(0, None), (1, None), (2, None), (50, 1), (51, 2)]]
    found = run(rows, k=2, features=["v"]).report.clusters[0].profile["w"]
    assert (quartiles(found), found.missing, found.overall.median) == ([None] * 3, 1, 1.5)


def test_with_cosine_the_profile_is_still_in_the_datas_units():
    rows = records(blobs([[50_000, 10], [10, 900]], [30, 20]), "income", "visits")
    outcome = run(rows, k=2, metric="cosine", scale="none")
    assert outcome.report.clusters[0].profile["income"].median == pytest.approx(50_000, abs=1)


def test_a_large_table_is_sampled_but_a_small_cluster_is_taken_whole(monkeypatch):
    monkeypatch.setattr(profiles, "EXACT_ROWS", 1_000)
    monkeypatch.setattr(profiles, "MOST_SAMPLED_ROWS", 1_000)
    rows = blobs([[0], [500]], [20_000, 9])
    large, small = (c.profile["x1"] for c in run(rows, k=2).report.clusters)
    assert quartiles(large) == pytest.approx([-0.67, 0, 0.67], abs=0.15)
    assert small.median == np.median(rows[-9:])
    assert quartiles(small.overall) == pytest.approx([-0.67, 0, 0.67], abs=0.15)


def test_with_very_many_clusters_each_keeps_its_most_telling_columns(monkeypatch):
    monkeypatch.setattr(profiles, "MOST_ENTRIES", 6)
    for cluster in run(blobs([[0, 0, 0, 0, 0], [9, 0, 9, 0, 9]]), k=2).report.clusters:
        assert list(cluster.profile) == ["x1", "x3", "x5"]


def test_the_sheets_hold_what_the_report_does():
    rows = [{"v": v, "city": "=A1" if v > 40 else "Oslo"} for v in [*range(9), 50, 51, 52, 53, 54]]
    report = run(rows, k=2, features=["v"]).report
    sheets = {
        name: [dict(zip(header, row, strict=True)) for row in body]
        for name, (header, *body) in profile_sheets(report).items()
    }
    assert [row["Rule"] for row in sheets["Clusters"]] == [c.rule.text for c in report.clusters]
    number, category = sheets["Profile"][2:]
    assert (number["Cluster"], number["Median"], number["All rows: median"]) == (1, 52, 6.5)
    assert (category["Over-represented value"], category["Share in the cluster"]) == ("=A1", 1)


def test_text_that_mostly_does_not_repeat_still_shows_the_values_that_do(monkeypatch):
    monkeypatch.setattr("driftmeans.explain.table_columns._MOST_VALUES", 10)
    monkeypatch.setattr("driftmeans.explain.table_columns._ROWS_AT_ONCE", 7)
    rows = [{"v": i + 900 * (i >= 60), "note": "late" if i >= 80 else f"n{i}"} for i in range(100)]
    first, second = run(rows, k=2, features=["v"]).report.clusters
    assert first.profile["note"].over_represented == []
    assert [(v.value, v.count) for v in second.profile["note"].over_represented] == [("late", 20)]
