"""`treeserve train` and `treeserve predict`, against a real service."""

import csv
import io
import subprocess

import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from app.cli import cli
from tests.support.service import ROOT, Service, free_port

CHURN = ROOT / "examples/churn.csv"


@pytest.fixture
def run(service):
    def invoke(*arguments):
        return CliRunner().invoke(cli, list(map(str, arguments)), env={"TREESERVE_URL": service.url})

    return invoke


def test_train_sums_up_a_model_that_predict_then_uses(run, service, tmp_path):
    params = "--param", "max_depth=3", "--param", "criterion=entropy"
    trained = run("train", CHURN, "--target", "churned", "--alias", "typed", "--ignore", "region", *params)
    model = service.client.get("/models/typed").json()
    assert (trained.exit_code, model["params"]["max_depth"], model["params"]["criterion"]) == (0, 3, "entropy")
    for fact in model["id"], f"{model['scores']['validation']['accuracy']:.3f}", "region (":
        assert fact in trained.stdout

    expected = service.client.post("/models/typed/predict", content=CHURN.read_bytes()).json()["predictions"]
    rows = list(csv.DictReader(io.StringIO(run("predict", "typed", CHURN, "--keep", "customer_id").stdout)))
    assert [row["prediction"] for row in rows] == expected
    assert rows[0]["customer_id"] == "C1001"
    assert run("predict", "typed", CHURN, "--output", tmp_path / "out.parquet").exit_code == 0
    assert pq.read_table(tmp_path / "out.parquet")["prediction"].to_pylist() == expected


def test_a_table_may_come_through_a_pipe(run, train):
    model = train(CHURN, "churned")["id"]
    with subprocess.Popen(["cat", CHURN], stdout=subprocess.PIPE) as writer:
        piped = run("predict", model, f"/dev/fd/{writer.stdout.fileno()}")
    assert (piped.exit_code, piped.stdout) == (0, run("predict", model, CHURN).stdout)


def test_read_options_settle_a_file_and_warnings_stay_out_of_the_csv(run, tmp_path):
    file = tmp_path / "table.csv"
    file.write_text("day,kind,y\n01/02/2024,p,a\n02/02/2024,q,b\n")
    assert "date_order" in run("train", file, "--target", "y").output
    assert run("train", file, "--target", "y", "--read", "date_order=dmy", "--alias", "dated").exit_code == 0
    file.write_text("day,kind,y\n01/02/2024,p,a\n01/02/2024,q,b\n")
    assert run("train", file, "--target", "y", "--ignore", "day", "--alias", "dated").exit_code == 0
    file.write_text("kind\nnew\n")
    predicted = run("predict", "dated", file)
    assert len(predicted.stdout.splitlines()) == 2
    assert "Warning" in predicted.stderr


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["train", CHURN, "--target", "churn"], "churned"),
        (["train", CHURN, "--target", "churned", "--param", "max_dept=3"], "max_depth"),
        (["train", CHURN, "--target", "churned", "--param", "3"], "NAME=VALUE"),
        (["train", CHURN, "--target", "churned", "--task", "regression"], "churned"),
        (["predict", "no-such-model", CHURN], "no-such-model"),
        (["predict", "any", CHURN, "--output", CHURN], "overwrite"),
        (["predict", "any", CHURN, "--output", "answers.xlsx"], ".parquet"),
        (["train", CHURN, "--target", "churned", "--read", "sep=;"], "separator"),
    ],
)
def test_a_mistake_ends_in_one_line_that_names_it(run, arguments, said):
    result = run(*arguments)
    assert (result.exit_code, type(result.exception)) == (1, SystemExit)
    [line] = result.output.splitlines()
    assert said in line


def test_a_file_that_lacks_a_feature_is_predicted_only_on_request(run, train, tmp_path):
    model = train(CHURN, "churned")["id"]
    (file := tmp_path / "table.csv").write_text("months\n5\n")
    assert run("predict", model, file).exit_code == 1
    assert len(run("predict", model, file, "--allow-absent").stdout.splitlines()) == 2


def test_a_port_that_is_taken_is_named(service, tmp_path):
    second = Service(tmp_path, port=service.settings["port"]).launch()
    assert second.process.wait(120) != 0
    assert f"{service.settings['port']}): address already in use" in second.log


def test_a_service_that_is_not_running_is_named(run):
    assert "treeserve serve" in run("predict", "any", CHURN, "--url", f"127.0.0.1:{free_port()}").output


def test_a_key_is_sent(run, start_service):
    key = "a-key-for-the-command-line"
    arguments = "train", CHURN, "--target", "churned", "--url", start_service(api_keys=key).url
    assert "--key" in run(*arguments).output
    assert run(*arguments, "--key", key).exit_code == 0
