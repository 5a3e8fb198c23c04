"""The Open Inference Protocol, with Triton's own client, and MLflow's scoring format."""

import json
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from threading import Event

import numpy as np
import pandas as pd
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.support.problems import problem
from tests.support.service import ENDLESS, STEP, eventually, table

CROSSED = table(note=["u", "v", "u", "v"], p=[1, 2, 8, 9], q=[9, 8, 2, 1], y=["a", "a", "b", "b"])


def tensor(name, data, datatype="FP64", **members):
    return {"name": name, "shape": [len(data)], "datatype": datatype, "data": data, **members}


@pytest.fixture(scope="module")
def crossed(train):
    return train(CROSSED, ignore=["note"])["id"]


@pytest.fixture(scope="module")
def tritons(service):
    with triton.InferenceServerClient(service.url.removeprefix("http://"), network_timeout=500) as client:
        yield client


def triton_inputs(binary=True, **arrays):
    return [
        triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype)).set_data_from_numpy(array, binary)
        for name, array in arrays.items()
    ]


@pytest.mark.parametrize("binary", [True, False])
def test_tritons_client_gets_what_predict_gives(service, tritons, binary):
    model = service.train(
        table(age=[1, 2, 8, 9] * 2, town=["北"] * 4 + ["s"] * 4, y=["低", "低", "b", "b"] + ["c"] * 4)
    )
    inputs = triton_inputs(binary, town=np.array(["北", "s", "北", "w"], object), age=np.float32([1, 9, np.nan, 8]))
    outputs = None if binary else [triton.InferRequestedOutput(name, False) for name in ("predict", "predict_proba")]
    result = tritons.infer(model["id"], inputs, outputs=outputs, request_id="r1", request_compression_algorithm="gzip")
    expected = service.predict(model, [[1, "北"], [9, "s"], [None, "北"], [8, "w"]])
    labels = [label.encode() if binary else label for label in expected["predictions"]]
    assert result.as_numpy("predict").tolist() == [[label] for label in labels]
    assert result.as_numpy("predict_proba").tolist() == expected["probabilities"]
    answer = result.get_response()
    assert answer["id"] == "r1"
    assert {name: json.loads(text) for name, text in answer["parameters"].items()}.items() <= expected.items()
    assert "'w'" in answer["parameters"]["warnings"]


def test_tritons_client_reads_health_metadata_and_errors(tritons, crossed):
    assert tritons.is_server_live()
    assert tritons.is_server_ready()
    assert tritons.get_server_metadata()["name"] == "treeserve"
    assert [tritons.is_model_ready(crossed, version) for version in ("", crossed, "1")] == [True, True, False]
    metadata = tritons.get_model_metadata(crossed, crossed)
    assert metadata["inputs"] == [{"name": name, "datatype": "FP64", "shape": [-1, 1]} for name in "pq"]
    assert [(each["name"], each["shape"]) for each in metadata["outputs"]] == [
        ("predict", [-1, 1]),
        ("predict_proba", [-1, 2]),
    ]
    matrix = triton_inputs(rows=np.int64([[1, 9], [9, 1]]))
    assert tritons.infer(crossed, matrix, crossed).as_numpy("predict").tolist() == [[b"a"], [b"b"]]
    with pytest.raises(InferenceServerException, match="The model needs"):
        tritons.infer(crossed, triton_inputs(other=np.ones(1)))


@pytest.mark.parametrize(
    ("low", "high", "datatype"), [(10, 2, "INT64"), ("10", "2", "BYTES"), (True, False, "BOOL"), (0.5, 2.5, "FP64")]
)
def test_labels_keep_their_type(client, tritons, train, low, high, datatype):
    model = train(table(x=[1, 2, 8, 9], y=[low, low, high, high]))["id"]
    outputs = client.post(f"/v2/models/{model}/infer", json={"inputs": [tensor("x", [1, 9])]}).json()["outputs"]
    assert outputs[0] == {"name": "predict", "datatype": datatype, "shape": [2, 1], "data": [low, high]}
    assert len(outputs) == (1 if datatype == "FP64" else 2)
    packed = tritons.infer(model, triton_inputs(x=np.float64([1]))).as_numpy("predict").item()
    assert packed == (low.encode() if datatype == "BYTES" else low)
    scored = client.post(f"/models/{model}/invocations", json={"inputs": {"x": [1, 9]}})
    assert json.dumps(scored.json()) == json.dumps({"predictions": [low, high]})


@pytest.mark.parametrize("extra", [[], [tensor("note", ["u"], "BYTES")]])
def test_tensors_match_by_name(client, crossed, extra):
    body = {"inputs": [*extra, tensor("q", [[9]], shape=[1, 1]), tensor("p", [1])], "outputs": [{"name": "predict"}]}
    answer = client.post(f"/v2/models/{crossed}/infer", json=body).json()
    assert [output["data"] for output in answer["outputs"]] == [["a"]]
    assert answer["id"]


@pytest.mark.parametrize(
    ("body", "hint"),
    [
        ({"inputs": []}, "inputs"),
        ({"inputs": [tensor("p", [1], "FP99")]}, "datatype"),
        ({"inputs": [tensor("p", [1, 2]), tensor("q", [1])]}, "'q' has the shape [1]"),
        ({"inputs": [tensor("p", [1], shape=[2**60])]}, "do not fill"),
        ({"inputs": [tensor("p", ["many"], "BYTES"), tensor("q", [1])]}, "'many'"),
        ({"inputs": [tensor("p", [1], parameters={"binary_data_size": 8})]}, "do not follow"),
        ({"inputs": [tensor("p", [1])], "outputs": [{"name": "score"}]}, "'predict_proba'"),
        ({"inputs": [tensor("p", [1])], "parameters": {"threshold": 2}}, "threshold"),
    ],
)
def test_bad_tensors_are_a_400_with_an_error_member(client, crossed, body, hint):
    response = client.post(f"/v2/models/{crossed}/infer", json=body)
    assert hint in problem(response, 400) == response.json()["error"]


@pytest.mark.parametrize("packed", [b"\x09\0\0\0ab", b"\x01\0", b"\x01\0\0\0\xff"])
def test_broken_binary_text_is_a_400(client, crossed, packed):
    head = json.dumps({"inputs": [tensor("p", [0], "BYTES", parameters={"binary_data_size": len(packed)})]}).encode()
    headers = {"inference-header-content-length": str(len(head))}
    assert "binary" in problem(client.post(f"/v2/models/{crossed}/infer", content=head + packed, headers=headers), 400)


def parquet(**columns):
    pd.DataFrame(columns).to_parquet(file := BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "request_",
    [
        {"json": {"dataframe_split": {"columns": ["q", "p"], "data": [[9, 1]], "index": [0]}}},
        {"json": {"dataframe_split": {"data": [[1, 9]]}, "other": 1}},
        {"json": {"dataframe_records": [{"note": "u", "q": 9, "p": 1}]}},
        {"json": {"instances": [{"q": 9, "p": 1}]}},
        {"json": {"inputs": {"q": [9], "p": [1]}}},
        {"json": {"inputs": {"q": 9, "p": 1}}},
        {"json": {"inputs": [{"other": 1}], "params": {"allow_absent": True, "unheard_of": 1}}},
        {"content": '{"instances": [[1, 9]]}'},
        {"content": "q,p\n9,1\n", "headers": {"content-type": "text/csv; charset=UTF-8"}},
        {"content": "q,note,p\n9,u,1\n", "headers": {"content-type": "text/csv"}},
        {"content": parquet(q=[9], p=[1]), "headers": {"content-type": "application/vnd.apache.parquet"}},
    ],
)
def test_invocations_take_each_of_mlflows_forms_and_match_by_name(client, crossed, request_):
    assert client.post(f"/models/{crossed}/invocations", **request_).json() == {"predictions": ["a"]}


@pytest.mark.parametrize(
    ("request_", "status", "code"),
    [
        ({"json": [{"p": 1, "q": 9}]}, 400, "BAD_REQUEST"),
        ({"json": {"inputs": [[1, 9]], "instances": [[1, 9]]}}, 400, "BAD_REQUEST"),
        ({"json": {"instances": [{"other": 1}]}}, 400, "INVALID_PARAMETER_VALUE"),
        ({"json": {"dataframe_split": {"data": [[1, 9]], "names": []}}}, 400, "INVALID_PARAMETER_VALUE"),
        ({"content": "<p/>", "headers": {"content-type": "text/xml"}}, 415, "BAD_REQUEST"),
        ({"content": "p,q\n1,9", "headers": {"content-type": "text/csv; charset=utf-16"}}, 415, "BAD_REQUEST"),
    ],
)
def test_bad_invocations_have_mlflows_error_members(client, crossed, request_, status, code):
    response = client.post(f"/models/{crossed}/invocations", **request_)
    assert (problem(response, status), code) == (response.json()["message"], response.json()["error_code"])


def test_a_model_that_is_not_ready_is_a_400(service, client):
    model = service.submit(**ENDLESS).json()["id"]
    client.post(f"/models/{model}/cancel")
    problem(client.get(f"/v2/models/{model}/ready"), 400)
    assert client.get("/v2/health/ready").json() == {"live": True, "ready": True}


def test_through_a_move_and_a_delete_each_answer_is_wholly_from_the_model_that_it_names(client, train):
    old = train(STEP, alias="protocols")["id"]
    new = train(table(x=[1, 2, 8, 9], y=["e", "e", "f", "f"]))["id"]
    tensors, records = {"inputs": [tensor("x", [1])]}, {"instances": [{"x": 1}]}
    answers, done = set(), Event()

    def keep_asking():
        while not done.is_set():
            inferred = client.post("/v2/models/protocols/infer", json=tensors).raise_for_status().json()
            scored = client.post("/models/protocols/invocations", json=records).raise_for_status()
            answers.add((inferred["model_version"], *inferred["outputs"][0]["data"]))
            answers.add((scored.headers["treeserve-model"], *scored.json()["predictions"]))

    with ThreadPoolExecutor() as pool:
        asking = pool.submit(keep_asking)
        try:
            eventually(lambda: answers or asking.done())
            client.put("/aliases/protocols", json={"model": new})
            client.delete(f"/models/{old}")
            eventually(lambda: (new, "e") in answers or asking.done())
        finally:
            done.set()
    asking.result()
    assert answers == {(old, "a"), (new, "e")}
    problem(client.get(f"/v2/models/{old}"), 404)
    problem(client.get(f"/v2/models/{old}/ready"), 404)
    problem(client.post(f"/v2/models/{old}/infer", json=tensors), 404)
    assert client.post(f"/models/{old}/invocations", json=records).json()["error_code"] == "RESOURCE_DOES_NOT_EXIST"
