"""Prometheus metrics. The counts live in Redis, so every replica reports the whole service."""

import itertools
from collections.abc import Iterator, Mapping

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from driftmeans.worker.store.queues import SIZES, Size
from driftmeans.worker.store.records import FINAL
from driftmeans.worker.store.upkeep import BUCKETS, Census


class CensusCollector(Collector):
    def __init__(self, census: Census) -> None:
        self._census = census

    def collect(self) -> Iterator[Metric]:
        census = self._census
        yield _gauge("queue_depth", "Jobs that wait for a worker.", census.queued)
        yield _gauge("workers", "Warmed-up workers that are alive.", census.workers)
        yield GaugeMetricFamily("driftmeans_jobs_running", "Jobs under way.", census.running)
        yield CounterMetricFamily(
            "driftmeans_jobs_submitted", "Jobs accepted.", self._count("submitted")
        )
        yield CounterMetricFamily(
            "driftmeans_attempts_lost", "Attempts whose worker fell silent.", self._count("lost")
        )
        finished = CounterMetricFamily("driftmeans_jobs_finished", "Jobs ended.", labels=["status"])
        for status in FINAL:
            finished.add_metric([status], self._count(f"finished:{status}"))
        yield finished
        webhooks = CounterMetricFamily("driftmeans_webhooks", "Webhook tries.", labels=["outcome"])
        for outcome in ("delivered", "retried", "abandoned"):
            webhooks.add_metric([outcome], self._count(f"webhooks:{outcome}"))
        yield webhooks
        yield self._histogram("wait", "From submission to the first attempt.")
        yield self._histogram("run", "From the last attempt's start to its success or failure.")

    def _count(self, name: str) -> float:
        return self._census.stats.get(name, 0)

    def _histogram(self, name: str, meaning: str) -> Metric:
        family = HistogramMetricFamily(f"driftmeans_job_{name}_seconds", meaning, labels=["queue"])
        bounds = [*BUCKETS, "+Inf"]
        for size in SIZES:
            counts = itertools.accumulate(self._count(f"{name}:{size}:{bound}") for bound in bounds)
            buckets = list(zip(bounds, counts, strict=True))
            family.add_metric([size], buckets, self._count(f"{name}:{size}:sum"))
        return family


def _gauge(name: str, meaning: str, by_queue: Mapping[Size, int]) -> Metric:
    family = GaugeMetricFamily(f"driftmeans_{name}", meaning, labels=["queue"])
    for size in SIZES:
        family.add_metric([size], by_queue[size])
    return family
