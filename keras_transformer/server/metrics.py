"""What the server counts, for Prometheus. No label holds anything that a client chose."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 60)
_ROWS = (1, 2, 4, 8, 16, 32, 48)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        own: dict = {"namespace": "translator", "registry": self.registry}
        self.requests = Counter("requests", "Requests.", ["route", "code"], **own)
        self.latency = Histogram(
            "request_seconds", "The time to answer.", ["route"], buckets=_SECONDS, **own
        )
        self.characters = Counter("characters", "Characters of translated sources.", **own)
        self.texts = Counter("texts", "Translated texts.", ["status"], **own)
        self.queue = Gauge("queue_characters", "Work that waits for a call.", ["lane"], **own)
        self.call_seconds = Histogram(
            "call_seconds", "The time of a call.", buckets=_SECONDS, **own
        )
        self.batch_rows = Histogram("batch_rows", "Rows in a call.", buckets=_ROWS, **own)
