"""Prometheus metrics. They name sources but no tool or caller, since any key may read them."""

from collections.abc import Callable, Iterator

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from spanway.audit import Record
from spanway.catalog.catalog import Catalog
from spanway.dispatch.ledger import Ledger

_SECONDS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30)


class Metrics(Collector):
    content_type = CONTENT_TYPE_LATEST

    def __init__(self, ledger: Ledger, catalog: Callable[[], Catalog]) -> None:
        self._ledger = ledger
        self._catalog = catalog
        registry = self._registry = CollectorRegistry()
        self._calls = Counter("spanway_calls", "Calls that ended.", ["method", "source", "verdict"], registry=registry)
        self._seconds = Histogram(
            "spanway_call_seconds", "How long calls took.", ["source"], buckets=_SECONDS, registry=registry
        )
        self._series: dict[tuple[str, str, str], tuple[Counter, Histogram]] = {}
        ProcessCollector(registry=registry)
        registry.register(self)
        ledger.observers.append(self._observe)

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        ledger, catalog = self._ledger, self._catalog()
        up = GaugeMetricFamily("spanway_source_up", "Whether a source's tools are being served.", labels=["source"])
        for name in catalog.loaded.config.sources:
            up.add_metric([name], name in catalog.found)
        yield up
        yield GaugeMetricFamily("spanway_calls_in_flight", "Calls that have not ended.", len(ledger.in_flight))
        yield GaugeMetricFamily("spanway_audit_waiting", "Audit records not yet stored.", ledger.audit.waiting)
        yield CounterMetricFamily("spanway_audit_lost", "Audit records that were dropped.", ledger.audit.lost)

    def _observe(self, record: Record) -> None:
        labels = (record.method, record.source or "", record.verdict)
        if labels not in self._series:
            self._series[labels] = self._calls.labels(*labels), self._seconds.labels(labels[1])
        calls, seconds = self._series[labels]
        calls.inc()
        seconds.observe(record.duration_ms / 1000)
