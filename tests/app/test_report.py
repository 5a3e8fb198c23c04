"""GET /models/{model}/report, read as text."""

import html
import re
import shutil
import subprocess

import numpy as np
import pytest

from core.learners.registry import LEARNERS
from tests.support.problems import problem
from tests.support.service import ROOT, STEP, table

EXAMPLES = {"classification": ("churn.csv", "churned"), "regression": ("rents.csv", "rent")}


@pytest.fixture
def report(client):
    def read(model, **options):
        response = client.get(f"/models/{model['id']}/report", params=options)
        assert response.status_code == 200, response.text
        return response.text

    return read


@pytest.mark.parametrize(
    ("algorithm", "task", "params"),
    [
        *((name, task, {}) for name, learner in LEARNERS.items() for task in learner.tasks),
        ("c50", "classification", {"rules": True}),
    ],
)
def test_every_algorithm_has_a_report(train, report, algorithm, task, params):
    file, target = EXAMPLES[task]
    if "n_estimators" in LEARNERS[algorithm].params.model_fields:
        params = {"n_estimators": 5}
    model = train(ROOT / "examples" / file, target, algorithm=algorithm, params=params, validation={"holdout": 0.3})
    page = report(model)
    expected = {"scores", "rules", "importances", "usage"}
    expected |= {"confusion", "cutoffs"} if task == "classification" else {"residuals"}
    expected |= set() if algorithm == "mars" or "rules" in params else {"tree"}
    assert set(re.findall(r'<section id="(\w+)"', page)) == expected
    metric, scores = "roc_auc" if task == "classification" else "r2", model["scores"]["validation"]
    assert f'"figure">{scores[metric]:.3f}' in page
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)"', page))


@pytest.mark.parametrize("y", [["a", "a", "a", "b"], [0.5] * 4, [1e100, -1e100, 0.5, 0.5]])
def test_a_tree_of_one_leaf_has_a_report(train, report, y):
    assert ">always<" in report(train(table(x=[1, 2, 3, 4], y=y), params={"min_samples_split": 9}))


@pytest.mark.parametrize(
    "columns",
    [
        {"x": range(20_000), "y": np.random.default_rng(0).random(20_000).tolist()},
        {"x": range(1500), "y": ["a", "b"] * 750},
        {"x": range(2000), "y": [f"class {row // 4}" for row in range(2000)]},
    ],
    ids=["many leaves", "very deep", "many classes"],
)
def test_a_huge_tree_is_cut_and_says_so(train, report, columns):
    model = train(table(**columns), validation="none")
    page = report(model)
    assert len(page) < 700_000
    assert f"of the tree's {2 * model['size']['leaves'] - 1:,} nodes" in html.unescape(page)
    assert f"300 with the most rows, of {model['size']['leaves']:,}" in page


def test_any_tree_of_an_ensemble_can_be_shown(client, train, report):
    model = train(STEP, algorithm="bagging", params={"n_estimators": 3})
    assert "Tree 2 of 3" in report(model, tree=2, rule=10**30)
    problem(client.get(f"/models/{model['id']}/report?tree=3"), 422)


@pytest.mark.skipif(not shutil.which("curl"), reason="There is no curl on PATH.")
def test_the_curl_lines_run_as_they_stand(train, report, tmp_path):
    file = tmp_path / "table.csv"
    file.write_text("it's $(x),`颜色`,y\n" + "1,红,a\n2,绿,a\n8,红,b\n9,绿,b\n" * 2, "utf-8")
    lines = re.findall(r"<code>(curl .*?)</code>", report(train(file)))
    assert len(lines) == 5
    for line in lines:
        subprocess.run(f"{html.unescape(line)} --fail --silent --noproxy '*'", shell=True, cwd=tmp_path, check=True)


def test_residuals_show_where_a_model_errs(client, train):
    model = train(table(x=[0, 1], y=[0.5, 100.5]), validation="none")
    data = table(x=[0] * 10 + [1] * 10, y=[0.5] * 10 + [100.5 + error for error in range(1, 11)])
    assert client.post(f"/models/{model['id']}/evaluate", json={"data": data}).json()["residuals"] == [
        {"predicted": 0.5, "low": 0, "median": 0, "high": 0},
        {"predicted": 100.5, "low": 1, "median": 5, "high": 9},
    ]


def test_pages_allow_nothing_by_default_and_serve_only_their_own_files(client, train):
    for path in "/", f"/models/{train(STEP)['id']}/report":
        policy = client.get(path).headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'")
        assert "unsafe" not in policy
    problem(client.get("/static/routes.py"), 404)
