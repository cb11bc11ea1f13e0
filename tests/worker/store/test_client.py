"""A Redis that fails over, and one whose user has fewer rights."""

from contextlib import contextmanager

from benchmarks.harness import OutsideRedis, Service, eventually
from benchmarks.servers import redis_pair
from benchmarks.traffic import finish, long_job, small_job, start


def test_a_failover_behind_one_address_is_followed(tmp_path):
    with (
        redis_pair(tmp_path) as redis,
        Service(tmp_path, settings={"redis_url": redis.url}) as service,
    ):
        for _ in range(2):
            path = start(service, long_job(1))
            redis.fail_over()
            job = finish(service, path)
            assert (job["status"], job["attempts"]) == ("succeeded", 1)
            assert service.run(**small_job())["status"] == "succeeded"
            eventually(lambda: redis.primary.client.pubsub_numsub("dm:events")[0][1] == 1)


@contextmanager
def redis_with_user(folder, rights):
    with OutsideRedis(folder / "redis", "--appendfsync", "always") as redis:
        redis.client.execute_command("ACL", "SETUSER", "app", "on", ">word", *rights.split())
        yield redis, {"redis_url": f"redis://app:word@127.0.0.1:{redis.port}"}


def test_a_user_without_channels_is_served_by_polling(tmp_path):
    with (
        redis_with_user(tmp_path, "~dm:* ~rq:* +@all -@admin +config|get") as (_, settings),
        Service(tmp_path, settings=settings) as service,
    ):
        reply = service.client.post("/v1/jobs", **long_job(0.3, wait=500), timeout=30)
        assert reply.json()["status"] == "succeeded"
        said = service.log.read_text()
        assert "may not use channels" in said
        assert "power cut" not in said
        assert '"level": "error"' not in said


def test_a_missing_right_is_named_before_anything_is_half_written(tmp_path):
    with (
        redis_with_user(tmp_path, "~* &* +@all -sadd -zrem") as (redis, settings),
        Service(tmp_path, role="api", settings=settings) as api,
    ):
        refused = api.client.post("/v1/jobs", **small_job())
        assert refused.status_code == 503
        assert "SADD, ZREM" in refused.json()["detail"]
        assert redis.client.keys() == []
        redis.client.execute_command("ACL", "SETUSER", "app", "+@all")
        assert api.client.post("/v1/jobs", **small_job()).status_code == 202
