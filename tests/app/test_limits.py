"""The limits on requests, jobs and memory, on a service of two serving processes."""

import gzip
import json

import numpy as np
import pytest

from tests.support.problems import problem
from tests.support.service import ENDLESS, STEP, Service, eventually, table

LIMITS = {"max_upload_bytes": "2MB", "max_json_bytes": "100kB", "max_columns": 5, "max_queued_jobs": 2}


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limited")
    running = Service(folder, workers=2, max_loaded_models=2, max_job_memory_bytes="700MiB", **LIMITS).start()
    yield running
    running.stop()


def predict_on_a_new_connection(service, model):
    """So that either process may answer."""
    return service.client.post(f"/models/{model}/predict", json={"x": 1}, headers={"connection": "close"})


@pytest.mark.parametrize(
    ("request_", "setting"),
    [
        ({"content": b"x\n" * 1_000_001}, "UPLOAD"),
        ({"content": iter([b"x\n" * 500_000] * 3)}, "UPLOAD"),
        ({"content": gzip.compress(b"x\n" * 1_000_001)}, "UPLOAD"),
        ({"content": gzip.compress(b"x\n" * 1_000_001), "headers": {"content-encoding": "gzip"}}, "UPLOAD"),
        ({"json": [{"x": 1}] * 20_000}, "JSON"),
        ({"content": json.dumps([{"x": 1}] * 20_000)}, "JSON"),
        ({"files": {"data": ("t.json", json.dumps([{"x": 1}] * 20_000))}}, "JSON"),
    ],
)
def test_a_body_past_its_limit_is_a_413_that_names_the_setting(limited, request_, setting):
    assert f"TREESERVE_MAX_{setting}_BYTES" in problem(limited.client.post("/datasets", **request_), 413)
    eventually(lambda: not list(limited.data_dir.glob("scratch/*")))


def test_too_many_columns_or_trees_are_refused(limited):
    assert "TREESERVE_MAX_COLUMNS" in problem(limited.submit(table(**dict.fromkeys("abcdey", (1, 2)))), 422)
    assert "10,000" in problem(limited.submit(STEP, algorithm="bagging", params={"n_estimators": 10_001}), 422)


def test_a_full_queue_is_a_429(limited):
    running = limited.submit(**ENDLESS).json()["id"]
    limited.wait_until_running(running)
    queued = [limited.submit(STEP).json()["id"] for _ in range(2)]
    refused = limited.submit(STEP)
    problem(refused, 429)
    assert int(refused.headers["retry-after"]) > 0
    limited.client.delete(f"/models/{running}")
    assert [limited.ended(job)["status"] for job in queued] == ["ready"] * 2
    eventually(lambda: not list(limited.data_dir.glob("uploads/*")))


def test_a_job_that_outgrows_its_memory_fails_alone_and_says_what_to_lower(limited):
    rows = "".join(f"{x},c{y}\n" for x, y in np.random.default_rng(0).integers(1000, size=(150_000, 2)))
    dataset = limited.client.post("/datasets", content=f"x,y\n{rows}").json()["id"]
    greedy = limited.submit(dataset, algorithm="gradient_boosting").json()["id"]
    innocent = limited.submit(STEP).json()["id"]
    detail = limited.ended(greedy)["error"]["detail"]
    assert "memory" in detail
    assert "n_estimators" in detail
    assert limited.ended(innocent)["status"] == "ready"


def test_a_job_that_runs_too_long_fails_and_names_the_setting(start_service):
    hurried = start_service(max_job_seconds=0.5)
    assert "TREESERVE_MAX_JOB_SECONDS" in problem(hurried.submit(**ENDLESS, wait=500), 422)


def test_every_process_sees_a_move_or_a_delete_at_once(limited):
    old, new = limited.train(STEP, alias="shared")["id"], limited.train(STEP)["id"]
    assert {predict_on_a_new_connection(limited, "shared").json()["model"] for _ in range(20)} == {old}
    limited.client.put("/aliases/shared", json={"model": new})
    assert {predict_on_a_new_connection(limited, "shared").json()["model"] for _ in range(20)} == {new}
    limited.client.delete(f"/models/{old}")
    assert {predict_on_a_new_connection(limited, old).status_code for _ in range(20)} == {404}


def test_processes_map_one_file_for_each_model_and_keep_only_the_latest(limited):
    models = [limited.train(STEP)["id"] for _ in range(4)]

    def mapped(process):
        return {region.path for region in process.memory_maps() if "/predictors/" in region.path}

    def is_mapped_by_both(model):
        assert predict_on_a_new_connection(limited, model).json()["predictions"] == ["a"]
        paths = [path for process in limited.spawned(1) for path in mapped(process) if model in path]
        return len(paths) == 2 and len(set(paths)) == 1

    for model in models:
        eventually(lambda model=model: is_mapped_by_both(model))
    assert not any(models[0] in path for process in limited.spawned(1) for path in mapped(process))
    assert predict_on_a_new_connection(limited, models[0]).status_code == 200
