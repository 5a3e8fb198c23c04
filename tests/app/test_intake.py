"""Every way to send a table, and datasets."""

import gzip
import hashlib
import json

import pytest

from tests.support.problems import problem
from tests.support.service import ENDLESS, table

AS_CURL = {"content-type": "application/x-www-form-urlencoded"}
CSV = "x,y\n1,a\n2,a\n8,b\n"
RECORDS = [{"x": 1, "y": "a"}, {"x": 2, "y": "a"}, {"x": 8, "y": "b"}]
FILE = {"data": ("table.csv", CSV)}


@pytest.mark.parametrize(
    "request_",
    [
        {"json": {"data": RECORDS}},
        {"json": RECORDS},
        {"json": {"data": table(x=[1, 2, 8], y="aab")}},
        {"content": json.dumps({"data": RECORDS}, indent=1), "headers": AS_CURL},
        {"content": b"\xef\xbb\xbf" + json.dumps(RECORDS).encode()},
        {"content": gzip.compress(json.dumps({"data": RECORDS}).encode()), "headers": {"content-encoding": "gzip"}},
        {"content": CSV, "headers": AS_CURL},
        {"content": iter([CSV[:5].encode(), CSV[5:].encode()])},
        {"content": gzip.compress(CSV.encode()), "headers": AS_CURL},
        {"content": "x,y\n1,a\n2,a\n8,b\n".replace(",", "!"), "params": {"separator": "!"}},
        {"files": FILE},
        {"files": {"data": (None, json.dumps(RECORDS))}},
        {"files": {"data": ("t", CSV.replace(",", "!")), "read": (None, '{"separator": "!"}'), "dataset": (None, "")}},
    ],
)
def test_a_table_reads_the_same_however_it_is_sent(client, request_):
    response = client.post("/datasets", **request_)
    assert response.status_code == 201, response.text
    assert client.get(f"{response.headers['location']}/rows").json() == RECORDS


@pytest.mark.parametrize(
    ("route", "request_", "hint"),
    [
        ("/datasets", {"content": CSV.replace("\n", ""), "headers": AS_CURL}, "--data-binary"),
        ("/datasets", {"content": "".join(map(json.dumps, RECORDS)), "headers": AS_CURL}, "--data-binary"),
        ("/datasets", {"files": FILE, "data": {"read": '{"separator": "'}}, "--form-string"),
        ("/datasets", {"files": {"data": (None, "table.csv")}}, "data=@"),
        ("/datasets", {"files": {"file": ("table.csv", CSV)}}, "data"),
        ("/datasets", {"files": [("data", ("a", CSV)), ("data", ("b", CSV))]}, "one table"),
        ("/datasets", {"content": "--x\r\nnonsense", "headers": {"content-type": "multipart/form-data"}}, "form"),
        ("/datasets", {"content": CSV, "headers": {"content-encoding": "gzip"}}, "gzip"),
        ("/datasets", {"content": CSV, "params": {"header_row": "top"}}, "header_row"),
        ("/datasets", {"content": '{"data": [{"x": 1}'}, "line 1"),
        ("/datasets", {"content": b'{"data": "\xff"}'}, "JSON"),
        ("/datasets", {"json": {"data": RECORDS, "read": 7}}, "read"),
        ("/datasets", {}, "no table"),
        ("/datasets", {"content": CSV, "params": {"sep": ","}}, "Did you mean 'separator'?"),
        ("/models", {"files": FILE, "data": {"target": "y"}, "params": {"wiat": 5}}, "Did you mean 'wait'?"),
        ("/models/any/predict", {"json": RECORDS, "params": {"treshold": 0.1}}, "Did you mean 'threshold'?"),
        ("/models", {"content": CSV}, "-F target="),
        ("/models", {"files": FILE}, "target"),
        ("/models", {"json": {"target": "y"}}, "no table"),
    ],
)
def test_a_mistake_in_sending_is_named_with_its_fix(client, route, request_, hint):
    assert hint in problem(client.post(route, **request_), 422)


def test_a_form_cut_short_is_refused(client):
    body = f'--x\r\nContent-Disposition: form-data; name="data"; filename="t"\r\n\r\n{CSV}'
    problem(client.post("/datasets", content=body, headers={"content-type": "multipart/form-data; boundary=x"}), 422)


def test_form_fields_take_the_types_that_they_are_declared_with(client):
    files = {"data": ("t.csv", "a,b,c,2019\n1,1,1,0\n2,2,2,0\n3,3,3,1\n4,4,4,1\n")}
    fields = {"target": "2019", "validation": "none", "positive_class": "0", "params": '{"max_depth": 1}', "weight": ""}
    for ignore, left in [("a", ["b", "c"]), (["a", "b"], ["c"]), ('["b", "c"]', ["a"])]:
        model = client.post("/models?wait=500", files=files, data=fields | {"ignore": ignore}).json()
        assert [feature["name"] for feature in model["features"]] == left
        assert (model["positive_class"], model["params"]["max_depth"], model["scores"]["validation"]) == (0, 1, None)


def test_a_dataset_is_described_listed_trained_on_and_deleted(service, client):
    dataset = client.post("/datasets", files=FILE, data={"types": '{"x": "category"}'}).json()
    url = f"/datasets/{dataset['id']}"
    assert [(column["name"], column["type"]) for column in dataset["columns"]] == [("x", "category"), ("y", "category")]
    assert dataset == client.get(url).json() == client.get("/datasets?limit=1").json()["items"][0]
    assert client.get(f"{url}/rows?offset=1&limit=1").json() == RECORDS[1:2]
    assert "'why'" in problem(service.submit(dataset["id"], "why"), 422)

    model = client.post("/models?wait=500", data={"dataset": dataset["id"], "target": "y"}).json()
    assert model["table_sha256"] == dataset["sha256"] == hashlib.sha256(CSV.encode()).hexdigest()
    assert client.delete(url).status_code == 204
    problem(client.get(url), 404)
    problem(service.submit(dataset["id"]), 404)
    assert service.predict(model, {"x": 8})["predictions"] == ["b"]
    assert not list(service.data_dir.rglob(dataset["id"]))


def test_a_dataset_stays_while_a_job_needs_it(service, client):
    dataset = client.post("/datasets", json=ENDLESS["data"]).json()["id"]
    job = service.submit(**ENDLESS | {"data": dataset}).json()["id"]
    assert job in problem(client.delete(f"/datasets/{dataset}"), 409)
    client.post(f"/models/{job}/cancel")
    assert client.delete(f"/datasets/{dataset}").status_code == 204


def test_a_large_form_is_read_whole(client):
    body = "x,y\n" + "".join(f"{row},{row / 7}\n" for row in range(100_000))
    url = client.post("/datasets", files={"data": ("t.csv", body)}).headers["location"]
    assert client.get(f"{url}/rows").json() == [{"x": row, "y": row / 7} for row in range(100_000)]
