"""Slow, obvious NumPy twins of the kernels, and awkward data to compare them on."""

import numpy as np
from scipy import optimize, sparse

from driftmeans.kernels.chunks import ChunkRunner
from driftmeans.kernels.control import Control
from driftmeans.kernels.data import wrap
from driftmeans.kernels.lloyd import label_around

RUNNER = ChunkRunner(Control())


def distances(rows, centroids):
    return np.stack([((rows.astype(float) - c) ** 2).sum(axis=1) for c in centroids], axis=1)


def means(rows, labels, k, weights=None):
    weights = np.ones(len(rows)) if weights is None else weights
    members = [labels == cluster for cluster in range(k)]
    # About a member, so that the twin is accurate far from zero too.
    return np.array(
        [
            rows[m][0] + np.average(rows[m] - rows[m][0].astype(float), 0, weights[m])
            for m in members
        ]
    )


def inertia(rows, labels, k, weights=None):
    squared = ((rows - means(rows, labels, k, weights)[labels]) ** 2).sum(axis=1)
    return squared.sum() if weights is None else squared @ weights


def xie_beni(rows, centroids):
    apart = distances(centroids, centroids) + np.diag(np.full(len(centroids), np.inf))
    return distances(rows, centroids).min(axis=1).mean() / apart.min()


def least_cost(costs, lower, upper):
    """The optimum of the linear program that gives each row a cluster, within limits on counts."""
    n, k = costs.shape
    unit = costs.mean() or 1.0
    counts = sparse.kron(np.ones((1, n)), sparse.eye(k))
    found = optimize.linprog(
        costs.ravel() / unit,
        A_ub=sparse.vstack([counts, -counts]),
        b_ub=np.concatenate([np.minimum(upper, n), -lower]),
        A_eq=sparse.kron(sparse.eye(n), np.ones((1, k))),
        b_eq=np.ones(n),
    )
    return found.fun * unit


def assert_nearest(rows, centroids, labels):
    table = distances(rows, centroids)
    chosen = table[np.arange(len(rows)), labels[: len(rows)]]
    np.testing.assert_allclose(chosen, table.min(axis=1), rtol=1e-12, atol=0)


def labelled(rows, centroids, weights=None):
    """The data, and a partition of it around these centroids."""
    data = wrap(rows, weights)
    return data, label_around(data, centroids, RUNNER)


def blobs(n, d, k, seed=0, spread=3.0):
    random = np.random.default_rng(seed)
    return random.normal(0, spread, (k, d))[random.integers(k, size=n)] + random.normal(size=(n, d))


def _with_outliers(rows, size):
    rows = rows.copy()
    rows[::97] *= size
    return rows


AWKWARD = {
    "plain": lambda rows: rows,
    "float32": lambda rows: rows.astype(np.float32),
    "far from zero": lambda rows: rows + 1.7e9,
    "two islands": lambda rows: rows + 1e8 * (np.arange(len(rows)) % 2)[:, None],
    "outliers": lambda rows: _with_outliers(rows, 1e7),
    "outliers past float32": lambda rows: _with_outliers(rows, 1e60),
    "float32 near its end": lambda rows: _with_outliers(rows, 1e35).astype(np.float32),
    "huge": lambda rows: rows * 1e120,
    "tiny": lambda rows: rows * 1e-120,
    "uneven columns": lambda rows: rows * 10.0 ** (np.arange(rows.shape[1]) % 7),
    "ties": lambda rows: np.round(rows * 4 / rows.shape[1] ** 0.25),
}
