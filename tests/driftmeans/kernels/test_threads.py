import multiprocessing
import threading
import time

import pytest

from driftmeans.kernels.chunks import ChunkRunner
from driftmeans.kernels.control import Control
from driftmeans.kernels.threads import run_parallel


def test_each_task_runs_once():
    done = []
    run_parallel(done.append, 500, threads=8)
    assert sorted(done) == list(range(500))


def test_an_error_on_any_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        run_parallel(lambda task: 1 / (task - 300), 500, threads=8)


def test_ctrl_c_stops_the_other_threads_within_a_slice():
    slices, helper_started = [], threading.Event()

    def kernel(chunk, start, stop):
        if threading.current_thread() is threading.main_thread():
            helper_started.wait()
            raise KeyboardInterrupt
        helper_started.set()
        slices.append(start)
        time.sleep(0.01)

    with pytest.raises(KeyboardInterrupt):
        ChunkRunner(Control(threads=2)).run(kernel, (), 32_000, work_each=1e9, chunks=4)
    assert len(slices) < 100  # of 250 in a chunk


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_has_threads_of_its_own():
    def meet():
        both = threading.Barrier(2)
        run_parallel(lambda task: both.wait(timeout=10), 2, threads=2)

    meet()
    child = multiprocessing.get_context("fork").Process(target=meet)
    child.start()
    child.join()
    assert child.exitcode == 0
