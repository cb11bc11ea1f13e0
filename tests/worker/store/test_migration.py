import signal
import subprocess
import sys

from benchmarks.harness import OutsideRedis, Service, environment, eventually
from benchmarks.traffic import blobs, npy

KILLED_BEFORE_ITS_SECOND_BLOB_IS_DONE = """
import os, signal
from driftmeans.worker.settings import Settings
from driftmeans.worker.store import Store, migration

store = Store(Settings())
run, moves = store.connection.run, []

def run_or_die(op, *fields, **arguments):
    moves.extend([op] * (op == "move_to_files"))
    if len(moves) == 2:
        os.kill(os.getpid(), signal.SIGKILL)
    return run(op, *fields, **arguments)

store.connection.run = run_or_die
migration.move_bulk_data(store)
"""


def test_a_migration_that_was_killed_goes_on_and_loses_nothing(tmp_path):
    storage = tmp_path / "files"
    with OutsideRedis(tmp_path / "redis") as redis:
        in_redis = {"redis_url": redis.url}
        with Service(tmp_path, settings=in_redis) as service:
            rows = [npy(blobs(140_000, 2, 2, seed=seed)) for seed in range(2)]
            jobs = [service.run(content=content, params={"k": 2}) for content in rows]
            paths = [job["links"]["table"] for job in jobs]
            before = [service.client.get(path).content for path in paths]
        assert not storage.exists()

        in_files = in_redis | {"storage_url": storage}
        program = [sys.executable, "-c", KILLED_BEFORE_ITS_SECOND_BLOB_IS_DONE]
        assert subprocess.run(program, env=environment(in_files)).returncode == -signal.SIGKILL
        (abandoned,) = redis.client.zrangebyscore("dm:folders", 0, 2**40)
        redis.client.zincrby("dm:folders", -61, abandoned)

        with Service(tmp_path, role="api", settings=in_files) as service:
            eventually(lambda: redis.client.zcount("dm:folders", "inf", "inf") == 4)
            eventually(lambda: len(list(storage.glob("*/*"))) == 4)
            assert [service.client.get(path).content for path in paths] == before
