"""What Prometheus scrapes. Labels come from our own routes and tasks, never from a caller."""

import os
from functools import cache

from prometheus_client import (
    REGISTRY,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    Summary,
    multiprocess,
)
from prometheus_client.exposition import generate_latest

SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"

_requests = Histogram(
    "overtone_request_seconds",
    "Time to answer a request.",
    ["route", "code"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5),
)
_predictions = Counter("overtone_predictions", "Results stored.", ["task", "status"])
commit_size = Summary("overtone_commit_requests", "Requests that shared one commit.")
_models = Gauge(
    "overtone_models",
    "Tasks by the state of their model.",
    ["state"],
    multiprocess_mode="mostrecent",
)


@cache
def request_seconds(route: str, code: int) -> Histogram:
    return _requests.labels(route, code)


@cache
def predictions(task: str, status: str) -> Counter:
    return _predictions.labels(task, status)


def exposition(*, serving: int, broken: int) -> bytes:
    _models.labels("serving").set(serving)
    _models.labels("broken").set(broken)
    if SHARED_FOLDER_VARIABLE not in os.environ:
        return generate_latest(REGISTRY)
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)
