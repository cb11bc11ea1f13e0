from benchmarks.traffic import long_job, small_job, start, submit


def test_the_counts_follow_the_jobs(service, client):
    before = service.metrics()
    service.run(**small_job())
    paths = [start(service, long_job()), submit(service, long_job())]
    during = service.metrics()
    for path in reversed(paths):
        client.post(f"{path}/cancel")
    change = {name: value - before[name] for name, value in service.metrics().items()}

    assert during["queue_depth", "large"] == during[("jobs_running",)] == 1
    assert during["workers", "small"] == during["workers", "large"] == 1
    assert change[("jobs_submitted_total",)] == 3
    assert change["jobs_finished_total", "succeeded"] == 1
    assert change["jobs_finished_total", "canceled"] == 2
    assert change["job_wait_seconds_count", "large"] == 1
    assert change["job_run_seconds_bucket", "+Inf", "small"] == 1
    assert change["job_run_seconds_sum", "small"] > 0
