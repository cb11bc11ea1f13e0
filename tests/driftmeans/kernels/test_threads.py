import pytest

from driftmeans.kernels.threads import run_parallel


def test_each_task_runs_once():
    done = []
    run_parallel(done.append, 500, threads=8)
    assert sorted(done) == list(range(500))


def test_an_error_on_any_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        run_parallel(lambda task: 1 / (task - 300), 500, threads=8)
