from prometheus_client.parser import text_string_to_metric_families

from benchmarks.traffic import long_job, small_job, start, submit


def scrape(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {
        (sample.name.removeprefix("driftmeans_"), *sorted(sample.labels.values())): sample.value
        for family in families
        for sample in family.samples
    }


def test_the_counts_follow_the_jobs(service, client):
    before = scrape(client)
    service.run(**small_job())
    paths = [start(service, long_job()), submit(service, long_job())]
    during = scrape(client)
    for path in reversed(paths):
        client.post(f"{path}/cancel")
    change = {name: value - before[name] for name, value in scrape(client).items()}

    assert during["queue_depth", "large"] == during[("jobs_running",)] == 1
    assert during["workers", "small"] == during["workers", "large"] == 1
    assert change[("jobs_submitted_total",)] == 3
    assert change["jobs_finished_total", "succeeded"] == 1
    assert change["jobs_finished_total", "canceled"] == 2
    assert change["job_wait_seconds_count", "large"] == 1
    assert change["job_run_seconds_bucket", "+Inf", "small"] == 1
    assert change["job_run_seconds_sum", "small"] > 0
