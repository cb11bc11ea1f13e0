"""Prometheus metrics. The counts live in Redis, so every replica reports the whole service."""

import itertools
from collections.abc import Iterable, Iterator, Mapping

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from driftmeans.worker.store.connection import BUCKETS
from driftmeans.worker.store.queues import SIZES
from driftmeans.worker.store.records import FINAL
from driftmeans.worker.store.space import Place, Room
from driftmeans.worker.store.status import ServiceStatus

# Each metric's name, the field of a queue's status that it shows, and its meaning.
_QUEUE_GAUGES = (
    ("queue_depth", "waiting", "Jobs that wait for a worker."),
    ("queue_oldest_seconds", "oldest_seconds", "How long the oldest queued job has waited."),
    ("queue_stalled", "is_stalled", "1 if jobs wait and no worker has been busy for a while."),
    ("workers", "workers", "Warmed-up workers that are alive."),
)
# Likewise for the counters in Redis.
_COUNTERS = (
    ("jobs_submitted", "submitted", "Jobs accepted."),
    ("jobs_moved", "moved", "Jobs that ran too long for their queue, and went to the next."),
    ("attempts_lost", "lost", "Attempts whose worker fell silent."),
)


class StatusCollector(Collector):
    def __init__(self, status: ServiceStatus, rooms: Mapping[Place, Room]) -> None:
        self._status = status
        self._rooms = rooms

    def collect(self) -> Iterator[Metric]:
        status, rooms = self._status, self._rooms.items()
        for name, field, meaning in _QUEUE_GAUGES:
            values = [(size, getattr(status.queues[size], field)) for size in SIZES]
            yield _gauge(name, meaning, "queue", values)
        yield GaugeMetricFamily("driftmeans_jobs_running", "Jobs under way.", status.running)
        yield GaugeMetricFamily(
            "driftmeans_jobs_postponed",
            "Queued jobs that need a newer version, or a storage that is away.",
            status.postponed,
        )
        free = [(place, max(room.for_uploads, 0)) for place, room in rooms]
        yield _gauge("free_bytes", "The room that is left for uploads.", "place", free)
        low = [(place, room.is_low) for place, room in rooms]
        yield _gauge("space_low", "1 if uploads will soon be refused.", "place", low)
        for name, counter, meaning in _COUNTERS:
            yield CounterMetricFamily(f"driftmeans_{name}", meaning, self._count(counter))
        yield self._counters("jobs_finished", "Jobs ended.", "finished", "status", FINAL)
        outcomes = ("delivered", "retried", "abandoned")
        yield self._counters("webhooks", "Webhook tries.", "webhooks", "outcome", outcomes)
        yield self._histogram("wait", "From submission to the first attempt.")
        yield self._histogram("run", "From the last attempt's start to its success or failure.")

    def _count(self, name: str) -> float:
        return self._status.stats.get(name, 0)

    def _counters(
        self, name: str, meaning: str, prefix: str, label: str, kinds: Iterable[str]
    ) -> Metric:
        family = CounterMetricFamily(f"driftmeans_{name}", meaning, labels=[label])
        for kind in kinds:
            family.add_metric([kind], self._count(f"{prefix}:{kind}"))
        return family

    def _histogram(self, name: str, meaning: str) -> Metric:
        family = HistogramMetricFamily(f"driftmeans_job_{name}_seconds", meaning, labels=["queue"])
        bounds = [*BUCKETS, "+Inf"]
        for size in SIZES:
            counts = itertools.accumulate(self._count(f"{name}:{size}:{bound}") for bound in bounds)
            buckets = list(zip(bounds, counts, strict=True))
            family.add_metric([size], buckets, self._count(f"{name}:{size}:sum"))
        return family


def _gauge(name: str, meaning: str, label: str, values: Iterable[tuple[str, float]]) -> Metric:
    family = GaugeMetricFamily(f"driftmeans_{name}", meaning, labels=[label])
    for labelled, value in values:
        family.add_metric([labelled], value)
    return family
