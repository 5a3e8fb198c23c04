import gzip
import io
import json
import shutil
import subprocess

import joblib
import numpy as np
import pytest

from app.exports.schemas import Explanations, TermRules, TreeRules, VoteRules
from core.model.artifact import load_model
from tests.support.engines import run_onnx
from tests.support.problems import problem
from tests.support.rules import rules_that_hold
from tests.support.service import ROOT, STEP, table
from tests.support.trees import predict

CHURN = ROOT / "examples" / "churn.csv"
ROWS = [{"x": None}, {"x": 0.4}, {"x": 0.4000000001}]


@pytest.fixture(scope="module")
def gaps(train):
    return train(table(x=[0.1, 0.3, None, None, 0.5, 0.7, 0.9], y=list("aaaabbb")))["id"]


@pytest.fixture(scope="module")
def boosted(train):
    return train(CHURN, "churned", algorithm="gradient_boosting", params={"n_estimators": 5}, validation="none")["id"]


@pytest.fixture(scope="module")
def get(client):
    def get(model, route, **params):
        response = client.get(f"/models/{model}/{route}", params=params)
        assert response.status_code == 200, response.text
        return response

    return get


def test_rules_sql_onnx_and_explain_all_agree_with_predict(service, client, get, gaps, database):
    answer = service.predict(gaps, ROWS, rule=True)
    assert answer["predictions"] == list("aab")
    rules = get(gaps, "rules").json()
    fired = [rule for row in ROWS for rule in rules_that_hold(rules["rules"], row)]
    assert [(rule["id"], rule["prediction"]) for rule in fired] == list(zip(answer["rules"], "aab", strict=True))
    explained = client.post(f"/models/{gaps}/explain", json=ROWS).json()["explanations"]
    assert [each["rule"] for each in explained] == fired
    result = database.run(get(gaps, "export", format="sql", dialect=database.dialect).text, ROWS)
    assert (list(result["prediction"]), list(result["rule"])) == (list("aab"), answer["rules"])
    assert run_onnx(get(gaps, "export", format="onnx").content, ROWS)["prediction"].tolist() == list("aab")


def test_rules_have_their_documented_shapes(train, get, gaps, boosted):
    assert TreeRules.model_validate(get(gaps, "rules").json()).splits[0].feature == "x"
    assert TreeRules.model_validate(get(boosted, "rules", tree=4).json()).ensemble.score_class == "yes"
    mars = train(CHURN, "churned", algorithm="mars", validation="none")["id"]
    assert TermRules.model_validate(get(mars, "rules").json()).terms[0].factors == []
    voting = train(CHURN, "churned", algorithm="c50", params={"rules": True}, validation="none")["id"]
    assert VoteRules.model_validate(get(voting, "rules").json()).rules[0].conditions
    text = get(boosted, "rules", format="text")
    assert text.headers["content-type"] == "text/plain; charset=utf-8"
    assert text.text.startswith("# Tree 0 of 5")


def test_graphviz_accepts_awkward_names(train, get):
    if not shutil.which("dot"):
        pytest.skip("Graphviz is not installed")
    model = train(table(**{'w "net" <kg> & {a|b}': ["C:\\N\\", "红, 绿"] * 2, "y": ["<b>", "it's"] * 2}))["id"]
    svg = subprocess.run(["dot", "-Tsvg"], input=get(model, "dot").content, capture_output=True, check=True).stdout
    for text in ("w &quot;net&quot; &lt;kg&gt; &amp; {a|b}", "C:\\N\\", "红, 绿", "&lt;b&gt;"):
        assert f">{text}" in svg.decode()


def test_a_server_without_the_libraries_of_graphviz_says_so(start_service, tmp_path):
    (tmp_path / "pygraphviz.py").write_text("raise ImportError('libX11.so.6: cannot open shared object file')")
    service = start_service(environment={"PYTHONPATH": str(tmp_path)})
    assert "libX11" in problem(service.client.get(f"/models/{service.train(STEP)['id']}/svg"), 503)


def test_everything_works_on_a_model_with_no_split(train, client, get):
    model = train(table(x=[5, 5, 5, 5], y=list("aaab")))["id"]
    assert get(model, "rules").json()["rules"][0]["conditions"] == []
    svg, png = get(model, "svg"), get(model, "png")
    assert (svg.headers["content-type"], png.headers["content-type"]) == ("image/svg+xml", "image/png")
    assert "a (75%)" in svg.text
    assert png.content.startswith(b"\x89PNG")
    [explanation] = client.post(f"/models/{model}/explain", json={}).json()["explanations"]
    assert (explanation["output"], explanation["contributions"], explanation["rule"]["id"]) == (0.25, {"x": 0}, 0)
    for name in ("json", "joblib", "sql", "onnx"):
        assert f"{model}.{name}" in get(model, "export", format=name).headers["content-disposition"]


def test_everything_works_on_a_tree_3000_deep(service, train, client, get, databases):
    model = train(table(x=range(1, 3001), y=["a", "b"] * 1500), validation="none")["id"]
    rows = [{"x": x} for x in (1, 2, 1500, 2999, 3000)]
    assert len(get(model, "rules").json()["rules"]) == 3000
    assert get(model, "dot").text.count(" · rule ") == 3000
    assert "Cut at depth" in get(model, "svg").text
    explained = client.post(f"/models/{model}/explain", params={"class": "b"}, json=rows).json()["explanations"]
    assert [each["base"] + each["contributions"]["x"] for each in explained] == pytest.approx([0, 1, 1, 0, 1], abs=1e-9)
    assert databases("sqlite").run(get(model, "export", format="sql").text, rows)["prediction"] == tuple("abbab")
    imported = client.post("/models/import", content=get(model, "export").content).json()
    assert service.predict(imported, rows)["predictions"] == list("abbab")


def test_explain_takes_a_file_and_speaks_of_the_class_asked_for(client, boosted):
    def post(route, **params):
        return client.post(f"/models/{boosted}/{route}", content=CHURN.read_bytes(), params=params).json()

    predicted = post("predict", threshold=0.3)
    for params, label, column in ({}, "yes", 1), ({"class": "NO"}, "no", 0):
        explained = Explanations.model_validate(post("explain", threshold=0.3, **params)).explanations
        assert [each.prediction for each in explained] == predicted["predictions"]
        assert {(each.explained_class, each.rule) for each in explained} == {(label, None)}
        scores = np.array([each.base + sum(each.contributions.values()) for each in explained])
        assert scores == pytest.approx([each.output for each in explained], abs=1e-12)
        assert 1 / (1 + np.exp(-scores)) == pytest.approx(np.array(predicted["probabilities"])[:, column])


def test_explain_treats_rows_as_predict_does(train, client):
    url = f"/models/{train(table(c=['red', 'red', 'blue'], y=[1.5, 1.5, 3]))['id']}/explain"
    assert "teal" in client.post(url, json={"c": "teal"}).json()["warnings"][0]
    assert "teal" in problem(client.post(url, params={"unseen": "error"}, json={"c": "teal"}), 422)
    assert "'c'" in problem(client.post(url, json={"d": 1}), 422)
    assert "regression" in problem(client.post(url, params={"class": "a"}, json={"c": "red"}), 422)
    assert client.post(url, json=[]).json()["explanations"] == []


@pytest.mark.parametrize("how", ["body", "form", "gzip"])
def test_an_imported_model_is_the_same_model(client, get, boosted, how):
    file = get(boosted, "export", format="json").content
    sent = {
        "body": {"content": file},
        "form": {"files": {"data": ("model.json", file)}},
        "gzip": {"content": gzip.compress(file), "headers": {"Content-Encoding": "gzip"}},
    }
    response = client.post("/models/import", params={"alias": f"imported-{how}"}, **sent[how])
    assert response.status_code == 201, response.text
    imported, original = response.json(), client.get(f"/models/{boosted}").json()
    assert (imported["status"], response.headers["location"]) == ("ready", f"/models/{imported['id']}")
    assert all(imported[name] == original[name] for name in ("features", "params", "scores", "classes", "rows"))
    answers = [
        client.post(f"/models/{name}/predict", content=CHURN.read_bytes()) for name in (boosted, f"imported-{how}")
    ]
    assert answers[0].json()["probabilities"] == answers[1].json()["probabilities"]
    assert get(imported["id"], "export").json()["body"] == json.loads(file)["body"]


def test_a_joblib_export_loads_with_no_server_and_is_never_imported(client, get, gaps, tmp_path):
    file = get(gaps, "export", format="joblib").content
    (tmp_path / "model.joblib").write_bytes(file)
    assert predict(load_model(tmp_path / "model.joblib"), np.array([[np.nan, 0.4, 0.5]]))[0] == list("aab")
    assert type(joblib.load(io.BytesIO(file))) is dict
    assert "never a pickle" in problem(client.post("/models/import", content=file), 422)


def test_import_refuses_a_bad_file_and_stores_nothing(client, get, gaps):
    content = get(gaps, "export").json()
    tree = content["body"]["trees"][0]
    for file, complaint in [
        (content | {"format_version": 99}, "version 99"),
        (content | {"body": content["body"] | {"trees": [tree | {"feature": [5, 0, 0]}]}}, "body.trees.0.feature"),
        (content | {"body": content["body"] | {"trees": [tree] * 10_001, "weights": [1] * 10_001}}, "MAX_TREES"),
        ([1, 2], "format=json"),
    ]:
        assert complaint in problem(client.post("/models/import?alias=never-imported", json=file), 422)
    assert client.get("/models/never-imported").status_code == 404


@pytest.mark.parametrize(
    ("query", "complaint"),
    [
        ("rules?tree=1", "no tree 1"),
        ("png?tree=7", "no tree 7"),
        ("dot?max_depth=-1", "max_depth"),
        ("rules?format=xml", "'json' or 'text'"),
        ("export?format=pmml", "'onnx'"),
        ("export?format=sql&dialect=oracle", "'duckdb'"),
        ("export?format=json&threshold=0.3", "format=sql or format=onnx"),
        ("export?format=sql&threshold=nan", "threshold"),
    ],
)
def test_a_bad_option_is_refused(client, gaps, query, complaint):
    assert complaint in problem(client.get(f"/models/{gaps}/{query}"), 422)


def test_what_cannot_be_exact_is_refused_with_what_to_use(train, client):
    model = train(STEP, algorithm="c45")["id"]
    assert "format=sql" in problem(client.get(f"/models/{model}/export?format=onnx"), 422)
    problem(client.get("/models/no-such-model/svg"), 404)
