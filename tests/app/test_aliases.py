"""Aliases, their history, and the moves that jobs make."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.problems import problem
from tests.support.service import ENDLESS, STEP, table


@pytest.fixture(scope="module")
def models(train):
    return [train(STEP)["id"] for _ in range(3)]


def put(client, alias, model):
    response = client.put(f"/aliases/{alias}", json={"model": model})
    assert response.status_code == 200, response.text
    return response.json()


def test_an_alias_keeps_its_history_and_rolls_back_through_it(service, client, models):
    for model in [*models, models[-1]]:
        alias = put(client, "历史", model)
        assert service.predict("历史", {"x": 1})["model"] == model
    assert [move["model"] for move in alias["history"]] == models[::-1]
    assert alias == client.get("/aliases/历史").json() == client.get("/aliases?limit=1").json()["items"][0]
    for model in models[1::-1]:
        assert client.post("/aliases/历史/rollback").json()["model"] == model
        assert service.predict("历史", {"x": 1})["model"] == model
    problem(client.post("/aliases/历史/rollback"), 409)
    assert client.delete("/aliases/历史").status_code == 204
    problem(client.post("/models/历史/predict", json={"x": 1}), 404)


def test_a_rollback_passes_over_a_deleted_model(client, train, models):
    doomed = train(STEP)["id"]
    for model in (models[0], doomed, models[1]):
        put(client, "gap", model)
    client.delete(f"/models/{doomed}")
    assert client.post("/aliases/gap/rollback").json()["model"] == models[0]


def test_a_model_with_an_alias_is_deleted_only_by_force(client, train):
    model = train(STEP, alias="held")["id"]
    assert "force=true" in problem(client.delete(f"/models/{model}"), 409)
    assert client.delete(f"/models/{model}?force=true").status_code == 204
    problem(client.get("/aliases/held"), 404)


def test_put_takes_curls_default_content_type_and_refuses_what_is_not_a_model(client, models):
    as_curl = {"content-type": "application/x-www-form-urlencoded"}
    assert client.put("/aliases/curl", content=f'{{"model": "{models[0]}"}}', headers=as_curl).status_code == 200
    problem(client.put("/aliases/curl", json={"model": "nobody"}), 404)
    problem(client.put("/aliases/curl", content="{"), 422)
    problem(client.put(f"/aliases/{models[1]}", json={"model": models[0]}), 422)


@pytest.mark.parametrize(
    ("change", "word"),
    [
        ({"data": table(x=[1, 2], y=[False, True])}, "classes"),
        ({"data": table(x=[1, 2], z=[0, 1]), "target": "z"}, "target"),
        ({"data": table(x=[1, 2], y=[0, 1]), "task": "regression"}, "task"),
    ],
)
def test_a_job_does_not_move_an_alias_to_a_model_that_answers_differently(client, train, change, word):
    first = train(table(x=[1, 2], y=[0, 1]), alias=word)
    second = train(**change, alias=word)
    assert any(f"its {word} would change" in warning for warning in second["warnings"])
    assert client.get(f"/aliases/{word}").json()["model"] == first["id"]
    assert put(client, word, second["id"])["model"] == second["id"]


def test_jobs_move_an_alias_in_order_but_never_undo_a_later_move(service, client, models):
    blocker = service.submit(**ENDLESS).json()["id"]
    overtaken, _, last = (service.submit(STEP, alias=alias).json()["id"] for alias in ("raced", "queue", "queue"))
    assert overtaken in problem(client.get("/models/raced"), 404)
    problem(client.put("/aliases/raced", json={"model": overtaken}), 409)
    put(client, "raced", models[0])
    client.delete(f"/models/{blocker}")
    assert any("later request" in warning for warning in service.ended(overtaken)["warnings"])
    assert client.get("/aliases/raced").json()["model"] == models[0]
    assert service.ended(last)["aliases"] == ["queue"]


def test_every_answer_is_wholly_from_one_model_while_the_alias_moves_and_the_old_one_is_deleted(service, client):
    labels = {service.train(table(x=[1, 2, 8, 9], y=[f"low{n}"] * 2 + ["z"] * 2))["id"]: f"low{n}" for n in range(6)}
    put(client, "moving", next(iter(labels)))

    def move():
        for old, new in zip(labels, list(labels)[1:], strict=False):
            put(client, "moving", new)
            assert client.delete(f"/models/{old}").status_code == 204

    with ThreadPoolExecutor() as pool:
        moving = pool.submit(move)
        while not moving.done():
            answer = service.predict("moving", {"x": 1})
            assert answer["predictions"] == [answer["classes"][0]] == [labels[answer["model"]]]
        moving.result()
