"""What survives a kill, a restart, an upgrade and damaged files."""

import json
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

from app.storage.tables import metadata
from tests.support.problems import problem
from tests.support.service import ENDLESS, SLOW, STEP, Command, Service, eventually, have_ended, table
from tests.support.soak import footprint, live_one_life

GAPS = table(x=[0.1, 0.3, None, None, 0.5, 0.7, 0.9], y="aaaabbb")
ROWS = [{"x": None}, {"x": 0.4}, {"x": 0.4000000001}]


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    running = Service(tmp_path_factory.mktemp("durable")).start()
    yield running
    running.stop()


def test_after_kill_9_every_model_predicts_the_same_every_job_finishes_and_no_process_is_left(own):
    own.train(GAPS, alias="kept")
    before = own.predict("kept", ROWS)
    own.client.post("/datasets", content="x\n" + "1\n" * 600_000)  # large enough to start a helper process
    jobs = [own.submit(**SLOW).json()["id"]]
    own.wait_until_running(jobs[0])
    jobs += [own.submit(STEP, alias="late").json()["id"] for _ in range(2)]
    children = own.descendants()
    own.kill()
    eventually(lambda: have_ended(children))

    own.start()
    assert own.predict("kept", ROWS) == before
    assert [own.ended(job)["status"] for job in jobs] == ["ready"] * 3
    assert own.predict("late", {"x": 1})["model"] == jobs[-1]


def test_a_job_outlives_its_worker_and_its_supervisor(own):
    for depth in (2, 1):
        job = own.submit(**SLOW).json()["id"]
        own.wait_until_running(job)
        for process in own.spawned(depth):
            process.kill()
        assert own.ended(job)["status"] == "ready"


def test_a_stop_releases_waiting_requests_and_the_next_start_mends_or_reports_damaged_files(own):
    upgraded, scratched, corrupt = (own.train(GAPS)["id"] for _ in range(3))
    before = {model: own.predict(model, ROWS) for model in (upgraded, scratched)}
    job = own.submit(**ENDLESS).json()["id"]
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(own.ended, job)
        own.wait_until_running(job)
        children = own.descendants()
        assert own.stop() == 0
        assert waiting.result()["status"] == "running"
    eventually(lambda: have_ended(children))

    (of_another_release,) = (own.data_dir / "predictors" / upgraded).iterdir()
    of_another_release = of_another_release.rename(of_another_release.with_name(f"old{of_another_release.name}"))
    for path in [*(own.data_dir / "predictors" / scratched).iterdir(), *(own.data_dir / "models" / corrupt).iterdir()]:
        path.write_bytes(path.read_bytes()[:-20] + bytes(20))

    own.start()
    assert {model: own.predict(model, ROWS) for model in before} == before
    assert not of_another_release.exists()
    assert "corrupt" in problem(own.client.post(f"/models/{corrupt}/predict", json=ROWS), 503)
    assert own.client.get("/ready").status_code == 200
    assert own.client.post(f"/models/{job}/cancel").json()["status"] == "cancelled"


def test_the_data_folder_of_the_first_release_opens_whole(tmp_path, start_service):
    """The archive is never made again: a later format comes with a migration, and an archive of its own."""
    with tarfile.open(Path(__file__).with_name("release_0.1.0.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    service = start_service(data_dir=tmp_path / "data")
    for route, body, expected in json.loads((tmp_path / "answers.json").read_text()):
        assert service.client.request("POST" if body else "GET", route, json=body).json() == expected, route


def test_a_full_disk_is_a_507_and_ready_models_go_on_predicting(service, client):
    model = service.train(STEP)
    with service.disk_full():
        assert "disk is full" in problem(client.post("/datasets", content="x,y\n1,a\n"), 507)
        assert service.predict(model, {"x": 1})["predictions"] == ["a"]
    assert service.train(STEP)["status"] == "ready"


def test_the_migrations_make_the_tables_that_the_code_declares(service):
    with create_engine(f"sqlite:///{service.data_dir}/treeserve.db").connect() as connection:
        ours = {"include_name": lambda name, kind, _: kind != "table" or name in metadata.tables}
        assert compare_metadata(MigrationContext.configure(connection, opts=ours), metadata) == []


@pytest.mark.parametrize(
    ("arguments", "settings", "hint"),
    [
        (["serve", "--host", "0.0.0.0"], {}, "TREESERVE_API_KEYS"),
        (["serve"], {"max_trees": "many"}, "TREESERVE_MAX_TREES"),
        (["scheduler", "--host", "0.0.0.0"], {}, "TREESERVE_CLUSTER_CERTIFICATE"),
    ],
)
def test_unsafe_or_wrong_settings_stop_the_start_with_the_fix(tmp_path, arguments, settings, hint):
    command = Command(tmp_path, *arguments, **settings).launch()
    try:
        assert command.process.wait(120) == 1
    finally:
        command.stop()
    assert hint in command.log
    assert "Traceback" not in command.log


def test_training_predicting_and_deleting_leave_no_file_and_no_open_file_behind(own):
    for _ in range(5):
        live_one_life(own)
    before = footprint(own)
    for _ in range(25):
        live_one_life(own)
    after = footprint(own)
    assert after.files <= before.files + 1  # The last request's scratch folder may still be there.
    assert after.open_files <= before.open_files + 20  # Pools of connections fill.
