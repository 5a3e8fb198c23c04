"""Starting, watching, stopping and removing training jobs."""

import hashlib
import json

import pytest

from tests.support.problems import problem
from tests.support.service import ENDLESS, STEP, eventually, table
from tests.support.shared import shared_file


def test_the_first_minute_works_on_titanic_as_it_is(client, train):
    path = shared_file("data/titanic.csv")
    model = train(path, "Survived", alias="titanic", params={"max_depth": 4})
    assert (model["status"], model["aliases"], model["classes"], model["rows"]) == ("ready", ["titanic"], [0, 1], 891)
    assert {column["name"] for column in model["excluded"]} == {"PassengerId", "Name", "Ticket", "Cabin"}
    assert 0.75 < model["scores"]["validation"]["accuracy"] < model["scores"]["train"]["accuracy"]
    assert model["table_sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
    assert model["size"]["bytes"] > 0
    assert {"queue_s", "read_s", "fit_s", "total_s"} <= model["timings"].keys()
    assert client.get("/models/titanic").json() == model

    row = '{"Pclass":1,"Sex":"female","Age":null,"SibSp":0,"Parch":0,"Fare":70,"Embarked":"S"}'
    as_curl = {"content-type": "application/x-www-form-urlencoded"}
    assert client.post("/models/titanic/predict", content=row, headers=as_curl).json()["predictions"] == [1]


@pytest.mark.parametrize("name", ["iris", "adult", "california_housing"])
def test_public_tables_train_and_predict(client, train, name):
    path = shared_file(f"data/{name}.csv")
    target = path.read_text().partition("\n")[0].split(",")[-1].strip('"')
    model = train(path, target, params={"max_depth": 6}, validation="none")
    answer = client.post(f"/models/{model['id']}/predict", content=path.read_bytes()).json()
    assert len(answer["predictions"]) == model["rows"]


def test_a_job_is_accepted_at_once_and_can_be_waited_for(service):
    response = service.submit(STEP)
    assert response.status_code == 202
    assert response.headers["location"] == f"/models/{response.json()['id']}"
    ready = service.ended(response.json()["id"])
    assert ready["status"] == "ready"
    assert ready.keys() == response.json().keys()


def test_inline_data_is_deleted_when_the_job_ends(service):
    upload = service.data_dir / "uploads" / service.train(STEP)["id"]
    eventually(lambda: not upload.exists())


def test_a_failed_job_holds_its_problem_and_leaves_the_service_ready(service, client):
    response = service.submit(STEP, wait=500, alias="never", params={"class_weight": {"z": 1}})
    assert "'z'" in problem(response, 422)
    model = client.get(response.headers["location"]).json()
    assert (model["status"], model["error"]) == ("failed", response.json())
    assert "'z'" in problem(client.post(f"/models/{model['id']}/predict", json={"x": 1}), 409)
    problem(client.get("/aliases/never"), 404)
    assert client.get("/ready").status_code == 200


@pytest.mark.parametrize(
    ("fields", "hint"),
    [
        ({"target": "why"}, "'why'"),
        ({"algorithm": "carts"}, "'cart'"),
        ({"params": {"max_dept": 2}}, "'max_depth'"),
        ({"params": {"min_impurity_decrease": "NaN"}}, "min_impurity_decrease"),
        ({"alais": "a"}, "'alias'"),
        ({"alias": "a/b"}, "letters"),
        ({"alias": "import"}, "another alias"),
        ({"dataset": "d_1"}, "not both"),
    ],
)
def test_what_can_be_refused_is_refused_before_a_job_starts(service, client, fields, hint):
    newest = client.get("/models?limit=1").json()["items"]
    assert hint in problem(service.submit(STEP, **fields), 422)
    assert [model["id"] for model in client.get("/models?limit=1").json()["items"]] == [each["id"] for each in newest]


def test_models_are_listed_newest_first_a_page_at_a_time(client, train):
    ids = [train(STEP)["id"] for _ in range(3)]
    first = client.get("/models?limit=2").json()
    second = client.get("/models", params={"limit": 1, "cursor": first["next"]}).json()
    assert [model["id"] for model in first["items"] + second["items"]] == ids[::-1]
    assert client.get("/models?limit=1000").json()["next"] is None
    problem(client.get("/models?cursor=soon"), 422)


def test_a_repeat_with_the_same_idempotency_key_gives_the_same_model(client):
    def post(**fields):
        files = {"data": ("t.csv", "x,y\n1,a\n2,b\n")}  # Each form gets a boundary of its own.
        return client.post(
            "/models?wait=500", data={"target": "y", **fields}, files=files, headers={"Idempotency-Key": "k"}
        )

    assert post().json()["id"] == post().json()["id"]
    assert "Idempotency-Key" in problem(post(params=json.dumps({"max_depth": 1})), 422)


def test_a_repeat_gives_the_same_model_after_its_dataset_is_deleted(client):
    dataset = client.post("/datasets", json={"data": STEP}).json()["id"]
    request = {"json": {"dataset": dataset, "target": "y"}, "headers": {"Idempotency-Key": dataset}}
    first = client.post("/models?wait=500", **request).json()
    assert client.delete(f"/datasets/{dataset}").status_code == 204
    assert client.post("/models", **request).json()["id"] == first["id"]


@pytest.mark.parametrize("validation", ["auto", "none", {"holdout": 0.2}, {"time": "x"}, {"folds": 3}])
def test_weights_that_are_all_zero_are_refused(service, validation):
    data = table(x=range(8), z=range(8), w=[0] * 8, y=["a", "b"] * 4)
    detail = problem(service.submit(data, wait=500, weight="w", validation=validation), 422)
    assert "'w' gives every row a weight of zero" in detail


def test_a_deleted_model_is_gone_with_its_files(service, client):
    model = service.train(STEP)
    service.predict(model, {"x": 1})
    assert client.delete(f"/models/{model['id']}").status_code == 204
    for method, route in [
        ("GET", ""),
        ("DELETE", ""),
        ("POST", "/predict"),
        ("POST", "/evaluate"),
        ("POST", "/cancel"),
    ]:
        problem(client.request(method, f"/models/{model['id']}{route}", json={"x": 1}), 404)
    eventually(lambda: not list(service.data_dir.rglob(model["id"])))


def test_cancel_and_delete_stop_a_job_for_good_and_the_next_one_runs(service, client):
    running, queued = (service.submit(**ENDLESS, alias="endless").json()["id"] for _ in range(2))
    service.wait_until_running(running)
    assert "still running" in problem(client.post(f"/models/{running}/predict", json={"x": 1}), 409)
    assert client.get(f"/models/{queued}?wait=0.05").json()["status"] == "queued"
    assert client.delete(f"/models/{queued}").status_code == 204
    assert client.post(f"/models/{running}/cancel").json()["status"] == "cancelled"

    following = service.train(STEP)
    assert client.post(f"/models/{running}/cancel").json()["status"] == "cancelled"
    problem(client.get(f"/models/{queued}"), 404)
    problem(client.get("/aliases/endless"), 404)
    problem(client.post(f"/models/{following['id']}/cancel"), 409)
    assert not list(service.data_dir.rglob(running))


def test_an_undefined_score_is_null_in_strict_json(client, train):
    model = train(table(x=[1, 2, 3, 4], y=[2.5] * 4), task="regression")
    for route in (f"/models/{model['id']}", "/models"):
        json.loads(client.get(route).text, parse_constant=pytest.fail)


def test_algorithms_give_the_schema_of_their_parameters(client):
    cart = next(each for each in client.get("/algorithms").json()["items"] if each["name"] == "cart")
    assert cart["tasks"] == ["classification", "regression"]
    assert cart["params"]["properties"]["min_samples_leaf"]["default"] == 1


@pytest.mark.parametrize("path", ["/models/%00", "/models/nobody", "/datasets/%00", "/aliases/%00", "/nowhere"])
def test_an_unknown_name_is_a_404_problem(client, path):
    problem(client.get(path), 404)
