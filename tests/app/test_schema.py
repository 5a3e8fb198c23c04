"""Schemathesis finds no 500, and no answer that the OpenAPI document does not describe."""

import os
import subprocess
import sys

from app.examples import CUSTOMERS

EXAMPLES = os.environ.get("FUZZ_EXAMPLES", "8")  # for each route
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"

# Most requests go to a real model and dataset, which must outlast the run; and none may wait for a long job.
CONFIG = """
[parameters]
"query.wait" = 0
"path.model" = {{ dictionary = "models", probability = 0.9 }}
"path.id" = {{ dictionary = "datasets", probability = 0.9 }}

[dictionaries]
models = {{ values = ["churn", "months"] }}
datasets = {{ values = ["{dataset}"] }}

[[operations]]
include-method = "DELETE"
parameters = {{ model = "absent", id = "absent", alias = "absent" }}
"""


def test_generated_requests_get_only_the_answers_that_are_described(start_service, tmp_path):
    service = start_service(max_job_seconds=60)
    service.train(CUSTOMERS, "churned", alias="churn", search={"grid": {"max_depth": [1, 2]}})
    service.train(CUSTOMERS, "months", alias="months", algorithm="random_forest", params={"n_estimators": 3})
    dataset = service.client.post("/datasets", json={"data": CUSTOMERS}).json()["id"]
    (tmp_path / "schemathesis.toml").write_text(CONFIG.format(dataset=dataset))
    options = ["--checks", CHECKS, "--phases", "examples,fuzzing", "--max-examples", EXAMPLES, "--seed", "1"]
    options += ["--request-timeout", "300", "--suppress-health-check", "all", "--no-shrink"]
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json", *options]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert service.client.get("/models/churn").status_code == 200
    assert "Unexpected error" not in service.log
