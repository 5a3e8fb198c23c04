"""A service that is busy goes on answering."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.support.service import STEP, eventually, table

COLUMNS = {"p": [1, 2, 3, 4, 5, 6], "q": [6, 1, 5, 2, 4, 3], "y": [0.1, 0.7, 0.2, 1.3, 0.3, 2.9]}
MANY_ROWS = table(**{name: values * 50_000 for name, values in COLUMNS.items()})


@contextmanager
def children_paused(service):
    """Work that was handed to them now never ends, which shows where it runs without timing anything."""
    children = service.descendants()
    for child in children:
        child.suspend()
    try:
        yield
    finally:
        for child in children:
            child.resume()


@pytest.fixture(scope="module")
def model(service):
    model = service.train(table(**COLUMNS))
    service.client.get(f"/models/{model['id']}/png").raise_for_status()  # starts a helper
    service.predict(model, {"p": 1, "q": 6})
    return model["id"]


@pytest.mark.parametrize(
    ("method", "route", "body"),
    [
        ("POST", "/datasets", json.dumps({"data": MANY_ROWS}).encode()),
        ("POST", "/models/{}/predict", json.dumps(MANY_ROWS).encode()),
        ("POST", "/models/{}/predict", gzip.compress(json.dumps(MANY_ROWS).encode())),
        ("GET", "/models/{}/png", None),
    ],
    ids=["upload", "prediction", "gzipped prediction", "picture"],
)
def test_large_work_is_done_outside_the_serving_process(service, client, model, method, route, body):
    with ThreadPoolExecutor() as pool:
        with children_paused(service):
            large = pool.submit(client.request, method, route.format(model), content=body)
            with pytest.raises(TimeoutError):
                large.result(1)
            assert client.get("/health").status_code == 200
            assert service.predict(model, {"p": 1, "q": 6})["predictions"] == [0.1]
        assert large.result().is_success


def test_a_large_forest_is_accepted_at_once_and_predictions_go_on_while_it_trains(service, client):
    model = service.train(STEP)
    accepted = service.submit(MANY_ROWS, algorithm="random_forest", params={"n_estimators": 5000})
    assert accepted.status_code == 202
    job = f"/models/{accepted.json()['id']}"
    eventually(lambda: client.get(job).json()["status"] == "running")
    for _ in range(50):
        assert client.get("/health").status_code == 200
        assert service.predict(model, {"x": 9})["predictions"] == ["b"]
    assert client.post(f"{job}/cancel").json()["status"] == "cancelled"
