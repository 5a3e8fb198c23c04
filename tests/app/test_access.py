"""Keys, and the guards of a service that has none."""

import re

import pytest

from tests.support.problems import problem
from tests.support.service import STEP, Service

FULL, SPARE, PREDICT = "full-4f1c9a", "spare-77b2e0", "predict-c03d51"
PREDICTING = re.compile(r"/v2.*|.*/(predict|invocations)")


def bearer(key):
    return {"authorization": f"Bearer {key}"}


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    running = Service(tmp_path_factory.mktemp("locked"), api_keys=f"{FULL}, {SPARE}", predict_keys=PREDICT).start()
    running.client.headers.update(bearer(FULL))
    running.train(STEP, alias="step")
    running.predict("step", {"x": 1})  # From now on the short cut answers.
    yield running
    running.stop()


def ask(service, method, path, headers, **request):
    """With these headers, and not the client's own key."""
    built = service.client.build_request(method, path, **request)
    built.headers.pop("authorization")
    built.headers.update(headers)
    return service.client.send(built)


def guarded_routes(service):
    paths = service.client.get("/openapi.json").json()["paths"]
    return [
        (method, re.sub(r"\{\w+\}", "step", path))
        for path in paths.keys() - {"/health", "/ready"}
        for method in paths[path]
    ]


@pytest.mark.parametrize(
    "headers", [{}, bearer(FULL[:-1]), bearer(FULL + "0"), {"authorization": "Bearer"}, {"authorization": FULL}]
)
def test_every_route_refuses_a_request_without_a_right_key(locked, headers):
    for method, path in guarded_routes(locked):
        response = ask(locked, method, path, headers, json={"x": 1})
        assert "Authorization: Bearer" in problem(response, 401), path
        assert response.headers["www-authenticate"] == "Bearer"


def test_a_predict_key_predicts_and_does_nothing_else(locked):
    for method, path in guarded_routes(locked):
        status = ask(locked, method, path, bearer(PREDICT), json={"x": 1}).status_code
        assert status in ((200, 400) if PREDICTING.fullmatch(path) else (403,)), path
    assert ask(locked, "POST", "/models/step/predict", bearer(PREDICT), json={"x": 9}).json()["predictions"] == ["b"]


def test_a_predict_key_cannot_read_a_dataset_through_a_prediction(locked):
    body = {"dataset": locked.client.post("/datasets", json={"data": STEP}).json()["id"]}
    problem(ask(locked, "POST", "/models/step/predict?keep=y", bearer(PREDICT), json=body), 403)
    assert ask(locked, "POST", "/models/step/predict?keep=y", bearer(SPARE), json=body).status_code == 200


@pytest.mark.parametrize("path", ["/health", "/ready", "/docs", "/docs/static/swagger-ui.css", "/openapi.json"])
def test_probes_and_pages_need_no_key(locked, path):
    assert ask(locked, "GET", path, {}).status_code == 200


def test_the_api_browser_is_told_to_ask_for_a_key(locked):
    document = locked.client.get("/openapi.json").json()
    assert document["security"] == [{"key": []}]
    assert document["components"]["securitySchemes"]["key"]["scheme"] == "bearer"


def test_a_key_lets_any_host_and_any_site_in(locked):
    headers = {"authorization": f"bearer {FULL}", "host": "trees.example.com", "sec-fetch-site": "cross-site"}
    assert ask(locked, "GET", "/models", headers).status_code == 200


def test_no_key_reaches_the_log_or_the_metrics(locked):
    ask(locked, "GET", f"/{FULL}?key={FULL}", bearer(f"{SPARE}x"))
    ask(locked, "GET", "/models", bearer(PREDICT))
    shown = locked.client.get("/metrics").text + locked.log
    assert not any(key in shown for key in (FULL, SPARE, PREDICT))


@pytest.fixture(scope="module")
def predict(service):
    model = service.train(STEP)
    service.predict(model, {"x": 1})
    return lambda headers: service.client.post(f"/models/{model['id']}/predict", json={"x": 1}, headers=headers)


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "localhost:8000"},
        {"host": "treeserve"},
        {"host": "192.0.2.7:80"},
        {"host": "[::1]:8000"},
        {"host": "localhost:8000", "origin": "http://localhost:8000"},
        {"sec-fetch-site": "same-origin", "origin": "https://proxy.example.com"},
        {"sec-fetch-site": "none"},
    ],
)
def test_with_no_key_addresses_short_names_and_the_own_page_are_served(predict, headers):
    assert predict(headers).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "trees.example.com"},
        {"host": "127.0.0.1.example.com:8000"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"},
        {"sec-fetch-site": "same-site"},
        {"origin": "https://example.com"},
        {"host": "localhost:8000", "origin": "http://localhost:3000"},
        {"origin": "null"},
    ],
)
def test_with_no_key_other_names_and_other_sites_reach_only_the_probes(client, predict, headers):
    assert "TREESERVE_" in problem(predict(headers), 403)
    problem(client.get("/models", headers=headers), 403)
    assert [client.get(path, headers=headers).status_code for path in ("/health", "/ready")] == [200, 200]


def test_a_link_from_another_site_opens_a_page(client):
    link = {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}
    assert client.get("/docs", headers=link).status_code == 200
    problem(client.get("/docs", headers=link | {"sec-fetch-dest": "iframe"}), 403)
