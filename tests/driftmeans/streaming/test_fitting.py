"""A streamed job beside the same job in memory, and beside sums that NumPy takes of all rows."""

import os

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from driftmeans.errors import InvalidData, InvalidOption, SourceChanged, TooLarge
from driftmeans.kernels.control import Canceled, Control
from driftmeans.streaming.runners import Threads
from tests.sources import PLENTY, loaded, run_on, sorted_blobs, write_parts

BLOBS = sorted_blobs()
FEATURES = list("abcd")
RNG = np.random.default_rng(1)


@pytest.fixture(scope="module")
def blobs(tmp_path_factory):
    return write_parts(tmp_path_factory.mktemp("blobs"), BLOBS, row_group_size=5_000)


def both(folder, **options):
    streamed, in_memory = run_on(folder, **options), run_on(folder, memory=PLENTY, **options)
    assert "streamed" in streamed.codes - in_memory.codes
    return streamed, in_memory


def assert_alike(streamed, in_memory, rel=1e-6):
    ours, theirs = streamed.outcome, in_memory.outcome
    assert np.array_equal(streamed.labels, in_memory.labels)
    assert ours.result.sizes == theirs.result.sizes
    assert ours.result.rows == theirs.result.rows
    assert ours.result.features == theirs.result.features
    assert np.allclose(ours.centroids.centroids, theirs.centroids.centroids, rel, rel)
    assert np.allclose(streamed.distances, in_memory.distances, rel, rel, equal_nan=True)
    for name in ("inertia", "calinski_harabasz", "xie_beni", "adjusted_rand"):
        expected = getattr(theirs.result.metrics, name)
        assert getattr(ours.result.metrics, name) == pytest.approx(expected, rel=rel), name


@pytest.mark.parametrize("scale", ["auto", "standard", "minmax", "none"])
def test_sorted_files_give_the_result_in_memory(blobs, scale):
    streamed, in_memory = both(blobs, k=5, scale=scale)
    assert_alike(streamed, in_memory)
    assert streamed.ids.equals(BLOBS["id"])
    assert streamed.outcome.result.converged
    ours, theirs = streamed.outcome.report, in_memory.outcome.report
    assert ours.confusion == theirs.confusion
    assert ours.metrics.silhouette == pytest.approx(theirs.metrics.silhouette, abs=0.01)
    assert ours.metrics.davies_bouldin == pytest.approx(theirs.metrics.davies_bouldin)
    for own, other in zip(ours.clusters, theirs.clusters, strict=True):
        assert (own.radius, own.mean_distance) == pytest.approx((other.radius, other.mean_distance))
        assert [(r.row, r.id) for r in own.nearest_rows] == [
            (r.row, r.id) for r in other.nearest_rows
        ]
        assert own.stability > 0.9
        assert own.rule.precision == pytest.approx(other.rule.precision, abs=0.05)


def test_k_is_chosen_as_in_memory(blobs):
    streamed, in_memory = both(blobs)
    assert streamed.outcome.result.k == in_memory.outcome.result.k
    assert streamed.outcome.report.k_curve


@pytest.mark.parametrize("ending", ["parquet", "csv"])
@pytest.mark.parametrize(
    "options", [{}, {"missing": "drop"}, {"scale": "standard", "weight_column": "w"}]
)
def test_gaps_and_weights_count_as_in_memory(tmp_path, ending, options):
    row = pl.int_range(pl.len())
    frame = BLOBS.with_columns(
        a=pl.when((row % 50 > 0) | (row < 40_000)).then("a"),
        w=pl.Series(RNG.choice([0, 0.2, 0.5], len(BLOBS))),
    ).with_columns(pl.when(row != 31_000).then(pl.col(name)).alias(name) for name in FEATURES)
    streamed, in_memory = both(
        write_parts(tmp_path, frame, 3, ending), k=5, features=FEATURES, **options
    )
    assert_alike(streamed, in_memory)
    assert streamed.labels[31_000] == -1
    assert [w for w in streamed.outcome.warnings if w.code != "streamed"] == [
        *sorted(in_memory.outcome.warnings, key=lambda w: w.code == "rows-unlabelled")
    ]


def test_the_scores_and_the_model_are_true_of_every_row(tmp_path):
    rows = RNG.normal(size=(80_000, 3)).astype(np.float32)
    np.save(tmp_path / "noise.npy", rows)
    streamed, in_memory = both(tmp_path, k=12, effort="thorough")
    outcome, centroids = streamed.outcome, np.array(streamed.outcome.centroids.centroids)
    assert np.array_equal(outcome.model.predict(loaded(tmp_path)).labels, streamed.labels)
    assert outcome.result.sizes == sorted(np.bincount(streamed.labels), reverse=True)
    inertia = np.square(rows - centroids[streamed.labels]).sum()
    assert outcome.result.metrics.inertia == pytest.approx(inertia)
    assert inertia < 1.003 * in_memory.outcome.result.metrics.inertia
    assert outcome.result.metrics.calinski_harabasz == pytest.approx(
        metrics.calinski_harabasz_score(rows.astype(float), streamed.labels)
    )
    assert outcome.report.history == sorted(outcome.report.history, reverse=True)


def test_a_few_far_rows_in_the_last_file_get_their_cluster(tmp_path):
    frame = BLOBS.with_columns(pl.col("a") + 3_000 * (pl.int_range(pl.len()) >= len(BLOBS) - 4))
    streamed, in_memory = both(write_parts(tmp_path, frame), k=6, scale="none")
    assert_alike(streamed, in_memory)
    assert streamed.outcome.result.sizes[-1] == 4
    assert streamed.outcome.report.clusters[-1].profile["a"].median > 2_000


def test_rare_values_count_though_a_sample_would_miss_them(tmp_path):
    rare = pl.int_range(pl.len()) == 59_000
    frame = BLOBS.with_columns(
        flag=rare.cast(pl.Int8), kind=pl.when(rare).then(pl.lit("rare")).otherwise(pl.lit("usual"))
    )
    options = {"k": 5, "scale": "minmax", "categorical": ["kind"]}
    streamed, in_memory = both(write_parts(tmp_path, frame), **options)
    assert {"flag", "kind=rare"} <= set(streamed.outcome.result.features)
    assert_alike(streamed, in_memory)


def test_a_row_counter_is_known_from_a_sample(tmp_path):
    frame = BLOBS.drop("id").with_row_index("row")
    roles = {
        c.name: c.role for c in run_on(write_parts(tmp_path, frame), k=5).outcome.report.columns
    }
    assert roles["row"] == "identifier"


def test_tamed_columns_and_categories_are_described_by_all_rows(tmp_path):
    frame = BLOBS.with_columns(
        spend=pl.Series(np.exp(RNG.normal(size=len(BLOBS)) * 2)),
        city=pl.format("city {}", pl.col("label") % 3),
    )
    ran = run_on(write_parts(tmp_path, frame), k=5)
    by_cluster = frame.with_columns(cluster=ran.labels).partition_by("cluster", as_dict=True)
    assert ran.outcome.centroids.scaling.offset[ran.outcome.result.features.index("spend")] is None
    for profile in ran.outcome.report.clusters:
        own, top = by_cluster[profile.cluster,], profile.common_values["city"][0]
        assert profile.centroid["spend"] == pytest.approx(own["spend"].mean())
        assert top.count == pytest.approx((own["city"] == top.value).sum(), rel=0.1)


def test_cosine_on_a_list_column(tmp_path):
    vectors = BLOBS.select(FEATURES).to_numpy().astype(np.float32)
    frame = BLOBS.select("label", pl.col("id").cast(pl.String), embedding=pl.Series(vectors))
    streamed, in_memory = both(write_parts(tmp_path, frame), k=5, metric="cosine")
    assert_alike(streamed, in_memory, rel=1e-4)
    assert streamed.ids.equals(frame["id"])


def test_fixed_centroids_stay_and_match_keeps_the_numbers(blobs, tmp_path):
    first = run_on(blobs, k=5, fixed_centroids=[[1.0, 2.0, 3.0, 4.0]], scale="none")
    assert first.outcome.centroids.centroids[0] == [1, 2, 3, 4]
    earlier = run_on(blobs, k=5)
    fewer = BLOBS.with_columns(cluster=earlier.labels).filter(
        (pl.col("cluster") > 0) | (pl.col("id") % 5 == 0)
    )
    later = run_on(write_parts(tmp_path, fewer.drop("cluster")), match=earlier.outcome.model)
    assert np.array_equal(later.labels, fewer["cluster"])
    assert later.outcome.model.encoder.inputs == earlier.outcome.model.encoder.inputs


def test_with_match_a_mistyped_value_takes_no_cluster(blobs, tmp_path):
    earlier = run_on(blobs, k=5).outcome.model
    mistyped = BLOBS.with_columns(BLOBS["a"].clone().scatter(41_000, 1e6))
    streamed, in_memory = both(write_parts(tmp_path, mistyped), match=earlier)
    assert_alike(streamed, in_memory)
    assert "strays-not-fitted" in streamed.codes


def test_the_number_of_threads_changes_nothing(tmp_path):
    folder = write_parts(tmp_path, pl.DataFrame(RNG.normal(size=(50_000, 3))), 7)
    one, three = (run_on(folder, k=9, runner=Threads(count)) for count in (1, 3))
    assert np.array_equal(one.distances, three.distances)
    assert one.outcome.report == three.outcome.report


@pytest.mark.parametrize(
    ("cell", "options", "message"),
    [
        ("", {"missing": "error"}, "Row 45001, column 'a' is missing"),
        ("inf", {}, "Row 45001.* 'a' holds 'inf'"),
        ("oops", {}, "Row 45001.* 'a' holds 'oops'"),
    ],
)
def test_one_bad_cell_is_found_as_in_memory(tmp_path, cell, options, message):
    cells = BLOBS["a"].cast(pl.String).scatter(45_000, cell or None)
    with pytest.raises(InvalidData, match=message):
        run_on(write_parts(tmp_path, BLOBS.with_columns(cells), 2, "csv"), k=5, **options)


def test_k_may_be_as_large_as_the_number_of_distinct_rows(tmp_path):
    values = np.concatenate([np.arange(60_000) % 3, [0.25, 0.5, 1.5]])
    ran = run_on(write_parts(tmp_path, pl.DataFrame({"x": values})), k=6, scale="none")
    assert ran.outcome.result.sizes == [20_000] * 3 + [1] * 3


@pytest.mark.parametrize(
    "options", [{"balance": 0}, {"max_size": 9e9}, {"weights": [1]}, {"objective": "xie_beni"}]
)
def test_an_option_that_needs_all_rows_at_once_is_refused(blobs, options):
    with pytest.raises(InvalidOption, match=f"{next(iter(options))}.* cannot be streamed"):
        run_on(blobs, k=5, **options)


def test_more_clusters_than_memory_holds_are_refused(blobs):
    with pytest.raises(TooLarge, match="Even streamed"):
        run_on(blobs, k=20_000)


def test_at_the_time_limit_every_row_still_gets_its_nearest_centroid(blobs):
    ran = run_on(blobs, k=40, time_limit=1e-6)
    assert ran.outcome.result.stop_reason == "time_limit"
    assert np.array_equal(ran.outcome.model.predict(loaded(blobs)).labels, ran.labels)


def test_progress_rises_through_every_stage(blobs):
    fractions, stages = [], []
    control = Control(on_progress=lambda fraction, best: fractions.append(fraction))
    run_on(blobs, control=control, on_stage=stages.append)
    assert stages == ["loading", "preparing", "choosing_k", "searching", "scoring"]
    assert fractions == sorted(fractions)
    assert len(set(fractions)) > 20


@pytest.mark.parametrize("stage", ["loading", "preparing", "scoring"])
def test_a_cancel_ends_any_pass(blobs, stage):
    control = Control()
    with pytest.raises(Canceled):
        run_on(blobs, k=5, control=control, on_stage=lambda s: s == stage and control.cancel.set())


def test_a_file_that_changes_between_passes_fails_the_job_even_with_its_old_time(tmp_path):
    path = write_parts(tmp_path, BLOBS, compression="uncompressed") / "part-02.parquet"

    def change(stage):
        if stage == "scoring":
            before = path.stat()
            path.write_bytes(path.read_bytes())
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    with pytest.raises(SourceChanged, match=r"part-02\.parquet"):
        run_on(tmp_path, k=5, on_stage=change)
