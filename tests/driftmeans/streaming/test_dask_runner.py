"""A real scheduler and real worker processes."""

import signal
from contextlib import closing

import numpy as np
import polars as pl
import pytest

from benchmarks.harness import Service, free_port
from benchmarks.servers import DaskCluster
from driftmeans.errors import InvalidData, Unavailable
from driftmeans.kernels.control import Canceled, Control
from driftmeans.streaming.dask_runner import Dask
from tests.sources import run_on, write_parts

NOISE = pl.DataFrame(np.random.default_rng(0).normal(size=(60_000, 3))).with_row_index("id")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_parts(tmp_path_factory.mktemp("noise"), NOISE, 12)


@pytest.fixture(scope="module")
def alone(folder):
    return run_on(folder, k=9)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with DaskCluster(tmp_path_factory.mktemp("dask"), workers=1) as running:
        yield running


def on_dask(url, folder, *, timeout=60, **options):
    with closing(Dask(url, timeout_seconds=timeout)) as runner:
        return run_on(folder, k=9, runner=runner, **options)


def in_mid_pass(action):
    """A control that does something once, after the first chunk of the second pass."""
    calls = []

    def on_progress(fraction, best):
        if calls and fraction > calls[-1] >= 0:
            calls.append(-1)
            action()
        elif not calls and stages[-1:] == ["preparing"]:
            calls.append(fraction)

    stages = []
    return {"control": Control(on_progress=on_progress), "on_stage": stages.append}


def assert_same(ran, expected):
    assert np.array_equal(ran.labels, expected.labels)
    assert np.array_equal(ran.distances, expected.distances)
    assert ran.ids.equals(expected.ids)
    assert ran.outcome.report == expected.outcome.report
    assert ran.outcome.model == expected.outcome.model


def test_results_are_the_same_with_one_worker_with_two_and_when_one_is_killed(
    cluster, folder, alone
):
    assert_same(on_dask(cluster.url, folder), alone)
    cluster.add_workers(1)
    assert_same(on_dask(cluster.url, folder), alone)
    assert_same(on_dask(cluster.url, folder, **in_mid_pass(cluster.workers[0].kill)), alone)
    assert cluster.workers[0].wait() == -signal.SIGKILL


def test_a_workers_error_reaches_the_caller(cluster, tmp_path):
    NOISE.drop("column_1").write_parquet(write_parts(tmp_path, NOISE) / "part-09.parquet")
    with pytest.raises(InvalidData, match=r"part-09\.parquet"):
        on_dask(cluster.url, tmp_path)


def test_the_service_has_dask_read_a_bucket(cluster, s3, tmp_path):
    frame = pl.concat([NOISE] * 8)
    for file in write_parts(tmp_path / "parts", frame).iterdir():
        s3.put(f"noise/{file.name}", file.read_bytes())
    settings = {"sources": s3.url("noise"), "max_worker_bytes": "32MiB", "dask_url": cluster.url}
    request = {"json": {"source": "s3://bucket/noise", "k": 9}}
    with Service(tmp_path, settings=settings | {"dask_timeout_seconds": 10}) as service:
        expected = run_on(tmp_path / "parts", k=9, memory=32 * 2**20).outcome.result
        assert service.run(**request)["result"]["metrics"] == expected.metrics.model_dump()
        cluster.scheduler.send_signal(signal.SIGSTOP)
        try:
            assert "DRIFTMEANS_DASK_URL" in service.run(**request)["error"]["detail"]
        finally:
            cluster.scheduler.send_signal(signal.SIGCONT)


def test_no_scheduler_is_a_clear_failure(folder):
    with pytest.raises(Unavailable, match=r"DRIFTMEANS_DASK_URL.* has not answered"):
        on_dask(f"tcp://127.0.0.1:{free_port()}", folder, timeout=0.5)


def test_a_cancel_need_not_wait_for_the_scheduler(folder):
    control = Control()
    control.cancel.set()
    with pytest.raises(Canceled):
        on_dask(f"tcp://127.0.0.1:{free_port()}", folder, timeout=2, control=control)


def test_a_scheduler_without_workers_or_one_that_dies_fails_the_job(folder, tmp_path):
    with DaskCluster(tmp_path, workers=0) as empty:
        with pytest.raises(Unavailable, match="DRIFTMEANS_DASK_URL"):
            on_dask(empty.url, folder, timeout=2)
        empty.add_workers(1)
        with pytest.raises(Unavailable, match="DRIFTMEANS_DASK_URL"):
            on_dask(empty.url, folder, timeout=5, **in_mid_pass(empty.scheduler.kill))
        assert empty.scheduler.wait() == -signal.SIGKILL
