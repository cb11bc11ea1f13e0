"""Runs jobs in this process, with no queue and no HTTP, and makes data for them."""

import numpy as np

from driftmeans.kernels.control import Control
from driftmeans.kernels.nearest import assign
from driftmeans.limits import Limits
from driftmeans.metrics.groups import group_rows
from driftmeans.options import Arrays, Options, ReaderOptions
from driftmeans.pipeline import cluster
from driftmeans.tables.readers import read_data


def table(data, training_layout=None):
    data = data.tolist() if isinstance(data, np.ndarray) else data
    return read_data(data, ReaderOptions(), Limits(), training_layout=training_layout)


def run(
    data, *, reference=None, warm_start=None, control=None, on_stage=lambda stage: None, **options
):
    arrays = {name: options.pop(name) for name in Arrays.model_fields if name in options}
    return cluster(
        table(data),
        Options(match="earlier", **options) if reference else Options(**options),
        Arrays(**arrays),
        limits=Limits(),
        reference=reference,
        warm_start=warm_start,
        control=control or Control(),
        on_stage=on_stage,
    )


def predict(model, data):
    return model.predict(table(data, training_layout=model.encoder.layout))


def blobs(centres, sizes=50, spread=1.0, seed=0):
    """Rows around the centres, in the centres' order."""
    middles = np.repeat(np.array(centres, float), sizes, axis=0)
    return middles + spread * np.random.default_rng(seed).normal(size=middles.shape)


def records(rows, *names):
    return [dict(zip(names, row, strict=True)) for row in np.asarray(rows).tolist()]


def grouped(rows, centroids, weights=None, control=None):
    centroids = np.array(centroids, float)
    labels, squared = assign(rows, centroids)
    return group_rows(
        rows, labels, squared, centroids, weights=weights, control=control or Control()
    )


def codes(outcome):
    return {warning.code for warning in outcome.warnings}


def grid(k):
    """Centres for k clear blobs in two dimensions."""
    return [[12 * (i % 5), 12 * (i // 5)] for i in range(k)]


def noise(kind, rows, width, seed=0):
    """One hump, with the named tails and correlations."""
    rng = np.random.default_rng(seed)
    normal = rng.normal(size=(rows, width))
    correlated = 0.5 * normal + rng.normal(size=(rows, 1))
    return {
        "normal": normal,
        "uniform": rng.random((rows, width)),
        "correlated": correlated,
        "log-normal": np.exp(1.5 * normal),
        "correlated log-normal": np.exp(correlated),
        "heavy-tailed": correlated / np.sqrt(rng.chisquare(3, (rows, 1))),
        "counts": rng.poisson(3, (rows, width)).astype(float),
    }[kind]


NOISES = ["normal", "uniform", "correlated", "log-normal", "correlated log-normal"]
NOISES += ["heavy-tailed", "counts"]
