"""Publish the replica's counts and the state of the queue to Prometheus."""

import time
from collections.abc import Container, Iterator
from itertools import accumulate

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, SummaryMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from sqlalchemy.exc import SQLAlchemyError

from app.monitoring.tally import LATENCY_BOUNDS, Series, tally
from app.storage.database import Record, fetch
from app.storage.tables import ACTIVE, models

router = APIRouter(tags=["Service"])

_STATUSES = (*ACTIVE, "ready", "failed", "cancelled")


@router.get("/metrics", response_class=PlainTextResponse)
def metrics() -> Response:
    """Requests, latency, rows, unknown values, jobs and the queue, in Prometheus's text format."""
    return Response(generate_latest(_Replica()), media_type=CONTENT_TYPE_PLAIN_0_0_4)


class _Replica(Collector):
    def collect(self) -> Iterator[Metric]:
        total = tally.of_replica()
        yield from _requests(total.requests)
        yield from _jobs(total.jobs)
        try:
            by_status = fetch(select(models.c.status, func.count(), func.min(models.c.created_at)).group_by("status"))
            counted = models.c.id.in_([model_id for (model_id,) in total.models])
            existing = {(model.id,) for model in fetch(select(models.c.id).where(counted))}
        except SQLAlchemyError:
            yield from _predictions(total.models, total.models)
            yield _database(is_up=False)
        else:
            yield from _predictions(total.models, existing)
            yield from _records(by_status)
            yield _database(is_up=True)


def _requests(series: Series) -> Iterator[Metric]:
    names, bounds = ["method", "route", "status"], [*map(str, map(float, LATENCY_BOUNDS)), "+Inf"]
    requests = CounterMetricFamily("treeserve_requests", "Requests answered.", labels=names)
    latency = HistogramMetricFamily("treeserve_request_duration_seconds", "Time to answer.", labels=names)
    for labels, (*counts, seconds) in series.items():
        values = list(map(str, labels))
        requests.add_metric(values, sum(counts))
        latency.add_metric(values, list(zip(bounds, accumulate(counts), strict=True)), seconds)
    yield from (requests, latency)


def _jobs(series: Series) -> Iterator[Metric]:
    jobs = SummaryMetricFamily("treeserve_job_duration_seconds", "Jobs that this replica ran.", labels=["outcome"])
    for outcome in ("ready", "failed", "stopped"):
        count, seconds = series.get((outcome,), (0, 0))
        jobs.add_metric([outcome], int(count), seconds)
    yield jobs


def _predictions(series: Series, shown: Container[object]) -> Iterator[Metric]:
    rows = CounterMetricFamily("treeserve_predicted_rows", "Rows predicted.", labels=["model"])
    unknown = CounterMetricFamily("treeserve_unknown_values", "Missing or unseen values in them.", labels=["model"])
    for labels, (n_rows, n_unknown) in series.items():
        if labels in shown:
            rows.add_metric([str(*labels)], n_rows)
            unknown.add_metric([str(*labels)], n_unknown)
    yield from (rows, unknown)


def _records(by_status: list[Record]) -> Iterator[Metric]:
    counts = dict.fromkeys(_STATUSES, 0) | {status: count for status, count, _ in by_status}
    stored = GaugeMetricFamily("treeserve_models", "Models on all replicas.", labels=["status"])
    for status, count in counts.items():
        stored.add_metric([status], count)
    yield stored
    yield GaugeMetricFamily("treeserve_queued_jobs", "Jobs that wait for a worker.", counts["queued"])
    waited = next((time.time() - oldest for status, _, oldest in by_status if status == "queued"), 0)
    yield GaugeMetricFamily("treeserve_queue_wait_seconds", "How long the oldest of them has waited.", waited)


def _database(is_up: bool) -> Metric:
    return GaugeMetricFamily("treeserve_database_up", "Whether the database answered this scrape.", is_up)
