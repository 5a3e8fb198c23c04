"""Metrics and logs, on a service of two serving processes."""

import json
import logging
import sys

import pytest
from prometheus_client.parser import text_string_to_metric_families

from app.monitoring.logs import JsonFormatter
from tests.support.problems import problem
from tests.support.service import ENDLESS, STEP, Service, eventually, table

ANY_PROCESS = {"connection": "close"}
PREDICTED = {"method": "POST", "route": "/models/{model}/predict", "status": "200"}
SECRET = "Zebediah"


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    running = Service(tmp_path_factory.mktemp("watched"), workers=2, allowed_hosts="*.Example.com,one.test").start()
    yield running
    running.stop()


def scrape(service):
    text = service.client.get("/metrics", headers=ANY_PROCESS).text
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def value(service, name, **labels):
    return sum(each.value for each in scrape(service) if each.name == f"treeserve_{name}" and each.labels == labels)


def log_lines(service):
    return [json.loads(line) for line in service.log.splitlines()]


def test_requests_rows_and_unknown_values_add_up_over_processes_and_never_fall(watched):
    model = watched.train(table(x=[1, 2, 8, 9], c=["r", "r", "g", "g"], y=["a", "a", "b", "b"]))["id"]
    url, before = f"/models/{model}/predict", value(watched, "requests_total", **PREDICTED)
    seen = []
    for _ in range(30):
        watched.client.post(url, json=[{"x": None, "c": "new"}, {"x": 1, "c": "r"}], headers=ANY_PROCESS)
        seen.append(value(watched, "requests_total", **PREDICTED))
    assert seen == sorted(seen)
    watched.client.post(url, content="x,c\n" + ",green\n" * 200_000, headers={"content-type": "text/csv"})
    watched.client.post(f"/models/{model}/invocations", json={"inputs": {"x": 1, "c": None}})
    eventually(lambda: value(watched, "predicted_rows_total", model=model) == 60 + 200_000 + 1, 10)
    assert value(watched, "unknown_values_total", model=model) == 60 + 400_000 + 1
    eventually(lambda: value(watched, "requests_total", **PREDICTED) == before + 31, 10)
    assert value(watched, "request_duration_seconds_bucket", **PREDICTED, le="+Inf") == before + 31
    assert value(watched, "request_duration_seconds_sum", **PREDICTED) > 0

    watched.client.delete(f"/models/{model}")
    assert not any(model in each.labels.values() for each in scrape(watched))


def test_the_queue_and_the_jobs_are_shown(watched):
    ready = value(watched, "models", status="ready")
    running = watched.submit(**ENDLESS).json()["id"]
    watched.wait_until_running(running)
    waiting = watched.submit(STEP).json()["id"]
    assert (value(watched, "queued_jobs"), value(watched, "models", status="running")) == (1, 1)
    assert value(watched, "queue_wait_seconds") > 0
    watched.client.post(f"/models/{running}/cancel")
    watched.ended(waiting)
    assert (value(watched, "queued_jobs"), value(watched, "models", status="ready")) == (0, ready + 1)
    assert value(watched, "job_duration_seconds_count", outcome="stopped") == 1
    eventually(lambda: any(line.get("model") == waiting and line["outcome"] == "ready" for line in log_lines(watched)))


def test_each_request_has_an_id_that_its_log_line_holds(watched):
    given = watched.client.get("/models", headers={"x-request-id": "trace-7"})
    made = watched.client.get("/models/absent", headers={"x-request-id": 'no "good"'}).headers["x-request-id"]
    assert given.headers["x-request-id"] == "trace-7"
    assert made not in ('no "good"', watched.client.get("/health").headers["x-request-id"])
    lines = {line.get("request_id"): line for line in log_lines(watched)}
    assert lines["trace-7"].items() >= {"method": "GET", "path": "/models", "status": 200}.items()
    assert lines[made].items() >= {"route": "/models/{model}", "status": 404}.items()


def test_neither_logs_nor_metrics_hold_what_users_sent(watched):
    model = watched.train(table(**{SECRET: [SECRET, SECRET, "b", "b"]}, y=[SECRET, SECRET, "b", "b"]))["id"]
    watched.predict(model, {SECRET: f"{SECRET}s"}, keep=SECRET)
    problem(watched.client.post(f"/models/{model}/predict?unseen=error", json={SECRET: f"{SECRET}s"}), 422)
    problem(watched.submit(table(x=[1, 2], y=[SECRET, "b"]), task="regression", wait=500), 422)
    problem(watched.client.get(f"/{SECRET}"), 404)
    problem(watched.client.get(f"/models/{SECRET}"), 404)
    problem(watched.client.get(f"/models?{SECRET}=1"), 422)
    assert SECRET not in json.dumps([log_lines(watched), scrape(watched)])


def test_a_traceback_shows_where_but_not_the_value():
    try:
        try:
            float(SECRET)
        except ValueError as error:
            raise KeyError(SECRET) from error
    except KeyError:
        record = logging.LogRecord("library", logging.ERROR, "", 0, "Failed on %r", (SECRET,), sys.exc_info())
    line = JsonFormatter().format(record)
    assert SECRET not in line
    outer, cause = json.loads(line)["exceptions"]
    assert (outer["type"], cause["type"]) == ("KeyError", "ValueError")
    assert __file__ in cause["at"][0]


@pytest.mark.parametrize(
    ("host", "status"), [("a.example.com:443", 200), ("ONE.test", 200), ("localhost", 200), ("a.example.com.test", 403)]
)
def test_allowed_hosts_are_served_beside_the_usual_ones(watched, host, status):
    assert watched.client.get("/metrics", headers={"host": host}).status_code == status
