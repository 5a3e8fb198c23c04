"""Several replicas on one PostgreSQL, one bucket and one Dask cluster."""

import gc
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import Client, Security

from tests.support.cluster import running_cluster
from tests.support.faults import run_faults
from tests.support.service import SLOW, STEP, eventually, table
from tests.support.soak import move_an_alias_under_load
from tests.support.tables import random_table


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


def connect(cluster, certificate):
    security = Security(tls_ca_file=str(cluster.scheduler.settings["cluster_certificate"]), tls_client_cert=certificate)
    return Client(cluster.scheduler.settings["scheduler"], security=security, set_as_default=False, timeout=2)


@pytest.fixture
def dask(cluster):
    with connect(cluster, str(cluster.scheduler.settings["cluster_certificate"])) as client:
        client.wait_for_workers(2)
        yield client


def test_a_model_a_move_and_a_delete_on_one_replica_reach_the_other(cluster):
    one, other = cluster.replicas
    dataset = other.client.post("/datasets", json=STEP).json()["id"]
    old = one.train(dataset, alias="shared")["id"]
    assert other.predict("shared", {"x": 1})["model"] == old
    new = one.train(STEP, alias="shared")["id"]
    eventually(lambda: other.predict("shared", {"x": 1})["model"] == new)
    assert one.client.delete(f"/models/{old}").status_code == 204
    eventually(lambda: other.client.post(f"/models/{old}/predict", json={"x": 1}).status_code == 404)
    eventually(lambda: not list(other.data_dir.rglob(old)))
    assert cluster.bucket.list(f"models/{old}").collect() == cluster.bucket.list("uploads").collect() == []


def test_a_model_first_used_amid_other_changes_predicts_while_the_database_is_down(cluster):
    replica = cluster.replicas[0]
    other = replica.train(STEP)["id"]
    names = [f"amid-{number}" for number in range(12)]
    for name in names:
        replica.train(STEP, alias=name)

    def predict_with_each():
        return [replica.predict(name, {"x": 1}) for name in names]

    with ThreadPoolExecutor() as pool:
        first_use = pool.submit(predict_with_each)
        while not first_use.done():
            replica.client.put("/aliases/restless", json={"model": other})
            replica.client.delete("/aliases/restless")
    with cluster.postgres.down():
        assert predict_with_each() == first_use.result()


def test_the_scheduler_forgets_finished_jobs(cluster, dask):
    def groups_of_tasks():
        gc.collect()
        return sum(type(held).__name__ == "TaskGroup" for held in gc.get_objects())

    for _ in range(5):
        cluster.replicas[0].train(STEP)
    eventually(lambda: dask.run_on_scheduler(groups_of_tasks) <= 1)


@pytest.mark.parametrize(
    "fields",
    [
        {"algorithm": "random_forest", "params": {"n_estimators": 60}, "validation": {"folds": 2}},
        {"search": {"grid": {"min_samples_leaf": [1, 5, 20], "criterion": ["gini", "entropy"]}}},
    ],
)
def test_a_job_spreads_over_the_workers_and_gives_the_model_of_one_machine(service, cluster, dask, fields):
    coded = random_table(0, 2000, 3, missing=0)
    data = table(**{f"x{j}": column.tolist() for j, column in enumerate(coded.columns)}, y=coded.labels.tolist())
    alone = service.train(data, **fields)
    before = dask.run(lambda dask_worker: dask_worker.state.executed_count)
    spread = cluster.replicas[0].train(data, **fields)
    after = dask.run(lambda dask_worker: dask_worker.state.executed_count)
    assert all(after[worker] > count for worker, count in before.items())
    for part in ("params", "size", "scores", "features"):
        assert spread[part] == alone[part]
    assert cluster.replicas[1].predict(spread, data)["probabilities"] == service.predict(alone, data)["probabilities"]


def test_the_scheduler_refuses_a_client_without_the_clusters_key(cluster, dask, tmp_path):
    stranger = Security.temporary()
    (tmp_path / "stranger.pem").write_text(stranger.tls_client_key + stranger.tls_client_cert)
    with pytest.raises(OSError, match=r"(?i)connect|tls|ssl"):
        connect(cluster, str(tmp_path / "stranger.pem"))


def test_a_thousand_alias_moves_under_load_fail_no_request(cluster):
    assert move_an_alias_under_load(cluster.replicas[0], cluster.replicas, moves=1000) > 0


def test_a_dead_replicas_job_is_taken_over(cluster):
    one, other = cluster.replicas
    jobs = [one.submit(**SLOW).json()["id"] for _ in range(2)]  # Each replica takes one at a time.
    for job in jobs:
        other.wait_until_running(job)
    one.kill()
    try:
        assert [other.ended(job)["status"] for job in jobs] == ["ready"] * 2
    finally:
        one.start()


def test_faults_lose_no_job_and_no_model_and_give_no_wrong_answer(cluster):
    assert run_faults(cluster, rounds=1)[200] > 0
