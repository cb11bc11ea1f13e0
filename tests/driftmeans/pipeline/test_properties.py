"""What holds for every job, tried on awkward data."""

import numpy as np
import pytest

from driftmeans.errors import InvalidData, InvalidOption
from driftmeans.options import Options
from tests.pipeline import run


def awkward_job(seed):
    """Few rows, duplicates, extreme sizes and lopsided weights, with k given or chosen."""
    rng = np.random.default_rng(seed)
    count, width = rng.choice([1, 2, 3, 5, 12, 45, 300, 3_000]), rng.choice([1, 2, 9])
    rows = rng.normal(size=(count, width))
    rows = [rows, rows.round(), np.exp(4 * rows), (rows > 2) * 1.0][rng.integers(4)]
    rows = rows * rng.choice([1, 1, 1e-120, 1e100]) + rng.choice([0, 0, 1e9])
    options = [{}, {}, {"k_min": 1}, {"k_max": 30}, {"k": int(rng.integers(1, 6))}][rng.integers(5)]
    if rng.random() < 0.4:
        odds = [rng.integers(0, 3, count), np.exp(8 * rng.normal(size=count)), rng.random(count)]
        options["weights"] = (odds[rng.integers(3)] * rng.choice([1e-30, 1, 1e30])).tolist()
    if rng.random() < 0.2:
        options["metric"] = "cosine"
    if rng.random() < 0.2:
        options["balance"] = rng.choice([0, 0.3])
    return rows, options


def runnable_jobs(seeds):
    for seed in seeds:
        rows, options = awkward_job(seed)
        try:
            yield rows, options, run(rows, **options)
        except (InvalidData, InvalidOption):
            continue


@pytest.mark.parametrize("first", range(0, 120, 30))
def test_scores_stay_in_range_and_the_echo_and_a_match_give_the_same_labels(first):
    jobs = list(runnable_jobs(range(first, first + 30)))
    assert len(jobs) >= 10
    for rows, options, outcome in jobs:
        for cluster in outcome.report.clusters:
            assert 0 <= cluster.stability <= 1
        for point in outcome.report.k_curve or []:
            assert point.silhouette is None or abs(point.silhouette) <= 1 + 1e-9
        arrays = {"weights": options.get("weights")}
        echoed = Options.model_validate_json(outcome.options.model_dump_json())
        again = run(rows, **echoed.model_dump(), **arrays)
        assert again.labels.tolist() == outcome.labels.tolist()
        matched = run(rows, reference=outcome.model, balance=echoed.balance, **arrays)
        assert matched.report.drift.gone == []
        if echoed.balance is None:  # Otherwise two clusters may have the same centroid.
            assert matched.labels.tolist() == outcome.labels.tolist()
