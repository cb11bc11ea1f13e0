"""Blobs behave the same in Redis, in a folder and in S3."""

import random

import pytest

from benchmarks.harness import OutsideRedis
from driftmeans.errors import DataLost, NotFound, Unavailable
from driftmeans.worker.settings import Settings
from driftmeans.worker.store import Store, migration
from driftmeans.worker.store.blobs import CHUNK_BYTES
from driftmeans.worker.store.folders import FILE_BYTES

SIZES = [0, 1, 70_000, CHUNK_BYTES, FILE_BYTES, FILE_BYTES + CHUNK_BYTES + 3]
CONTENT = random.Random(0).randbytes(max(SIZES))


@pytest.fixture
def redis(tmp_path):
    with OutsideRedis(tmp_path / "redis") as server:
        yield server


@pytest.fixture
def open_store(redis):
    opened = []

    def open_store(storage_url=None):
        opened.append(Store(Settings(redis_url=redis.url, storage_url=storage_url)))
        return opened[-1]

    yield open_store
    for store in opened:
        store.connection.redis.connection_pool.disconnect()


@pytest.fixture
def storage(request, tmp_path):
    """Its URL, and a function that lists its files."""
    if request.param == "redis":
        return None, list
    if request.param == "folder":
        return str(tmp_path / "files"), lambda: list(tmp_path.glob("files/*/*/*"))
    s3 = request.getfixturevalue("s3")
    return s3.url(tmp_path.name), lambda: s3.files(tmp_path.name)


def every(*kinds):
    return pytest.mark.parametrize("storage", kinds, indirect=True)


def attach(store, blob):
    record = {"version": 2, "id": blob.id, "owner": "me", "blob": blob.id}
    store.connection.run("add_dataset", blob.tail, record=record, blob=blob.ticket, retention=99)


def keep(store, content):
    with store.blobs.stage({"table": [content[:5], content[5:]]}, is_upload=True) as blob:
        attach(store, blob)
    return store.blobs.part(blob.id, "table")


def erase(store, part):
    store.connection.run("delete_dataset", id=part.blob_id, owner="me")
    if store.folders:
        store.folders.delete_unused()


@every("redis", "folder", "s3")
def test_any_range_reads_as_a_slice_until_the_blob_is_erased(open_store, storage):
    url, files = storage
    store, chance = open_store(url), random.Random(1)
    for size in SIZES:
        content = CONTENT[:size]
        part = keep(store, content)
        assert bool(files()) == bool(url and size > 2**16)
        assert (part.size, b"".join(part.chunks())) == (size, content)
        edges = [max(edge + step, 0) for edge in SIZES for step in (-1, 0, 1)]
        for start, stop in (chance.choices(edges, k=2) for _ in range(20)):
            assert part.read(start, stop) == content[start:stop]
        erase(store, part)
        assert files() == []
        with pytest.raises(NotFound):
            part.read(0, 1)


@every("folder", "s3")
def test_a_writer_that_falls_silent_loses_its_files_and_cannot_attach(open_store, storage, redis):
    url, files = storage
    store = open_store(url)
    with store.blobs.stage({"table": [CONTENT]}, is_upload=True) as blob:
        store.folders.mark_unknown()
        store.folders.delete_unused()
        assert len(files()) == 2
        redis.client.zincrby("dm:folders", -61, blob.folder)
        store.folders.delete_unused()
        assert files() == []
        with pytest.raises(Unavailable):
            attach(store, blob)


@every("folder", "s3")
def test_files_that_redis_forgot_are_deleted_but_not_by_a_new_redis(open_store, storage, redis):
    url, files = storage
    store = open_store(url)
    kept = keep(store, CONTENT[:70_000])
    with store.blobs.stage({"table": [CONTENT[:70_000]]}, is_upload=True) as blob:
        redis.client.zrem("dm:folders", blob.folder)
    store.folders.mark_unknown()
    store.folders.delete_unused()
    assert (len(files()), kept.read()) == (1, CONTENT[:70_000])

    redis.client.flushall()
    keep(store, CONTENT[:70_000])
    store.folders.mark_unknown()
    store.folders.delete_unused()
    assert len(files()) == 2


@every("folder")
def test_a_file_that_is_cut_short_or_missing_is_reported(open_store, storage):
    url, files = storage
    part = keep(open_store(url), CONTENT[:70_000])
    (file,) = files()
    for damage in (lambda: file.write_bytes(CONTENT[:69_999]), file.unlink):
        damage()
        with pytest.raises(DataLost, match="missing from the storage"):
            part.read()


@every("folder", "s3")
def test_a_migration_is_invisible_to_a_reader_half_way_through(open_store, storage, redis):
    url, files = storage
    blob_id, store = keep(open_store(), CONTENT).blob_id, open_store(url)
    reader = store.blobs.chunks(blob_id, "table")
    first = next(reader)
    for _ in range(2):
        migration.move_bulk_data(store)
    assert first + b"".join(reader) == CONTENT
    assert (len(files()), redis.client.hlen(f"dm:blob:{blob_id}")) == (2, 2)
