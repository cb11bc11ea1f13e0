from tests.pipeline import blobs, grid, noise, run


def offered(outcome):
    return {other.k: other.reason for other in outcome.report.k_alternatives}


def test_two_clusters_come_with_finer_segments():
    outcome = run(blobs(grid(2), 200))
    reasons = offered(outcome)
    assert outcome.result.k == 2
    assert len(reasons.keys() & {4, 5, 6}) >= 2
    assert 2 not in reasons
    assert all("against" in reason for reason in reasons.values())
    curve = {point.k: point.silhouette for point in outcome.report.k_curve}
    assert all(other.silhouette == curve[other.k] for other in outcome.report.k_alternatives)


def test_the_runner_up_comes_first():
    outcome = run(blobs([[0, 0], [8, 0], [300, 0], [300, 8]], 100))
    assert (outcome.result.k, next(iter(offered(outcome)))) == (4, 2)


def test_one_cluster_comes_with_the_best_split():
    rows = noise("correlated", 500, 3)
    assert "The best split" in offered(run(rows, k_min=1))[run(rows).result.k]


def test_a_given_k_has_none():
    assert run(blobs(grid(2)), k=2).report.k_alternatives is None
