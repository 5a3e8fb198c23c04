"""Every way of saving a table gives the table, for training and for prediction."""

import json
from functools import cache

import numpy as np
import pytest

from app.tables.limits import TableLimits
from app.tables.read import read_table
from core.data.detect import type_for_training, type_table
from core.data.encoder import Encoder
from core.data.options import ReadOptions
from core.data.prepare import prepare
from core.spec import TrainingSpec
from tests.support.problems import problem
from tests.support.shared import SHARED, shared_file

MANIFEST_PATH = SHARED / "inputs/manifest.json"
MANIFEST = json.loads(MANIFEST_PATH.read_text(encoding="utf-8")) if MANIFEST_PATH.exists() else {}


def having(key):
    return [name for name, entry in MANIFEST.items() if key in entry]


def read(name):
    return read_table(shared_file(f"inputs/{name}"), ReadOptions(), TableLimits())


def coded(name):
    spec = TrainingSpec(target=MANIFEST[name]["target"])
    return prepare(type_for_training(read(name), spec), spec).sample.table


def encoder_of(table):
    return Encoder(table.schema, range(table.n_features))


@pytest.mark.parametrize("name", having("columns"))
def test_a_clean_file_is_described_as_its_manifest_says(name):
    entry, description = MANIFEST[name], type_table(read(name)).describe()
    assert description.rows == entry["rows"]
    assert coded(name).schema.target.task == entry["task"]
    for column, expected in zip(description.columns, entry["columns"], strict=True):
        assert column.model_dump(include=set(expected)) == expected


@pytest.mark.parametrize("name", having("clean"))
def test_a_saved_form_trains_and_predicts_as_its_clean_file(name):
    table, clean = coded(name), coded(MANIFEST[name]["clean"])
    assert (table.schema.features, table.schema.target) == (clean.schema.features, clean.schema.target)
    np.testing.assert_array_equal(table.columns, clean.columns)
    np.testing.assert_array_equal(table.target, clean.target)
    for trained, sent in ((clean, name), (table, MANIFEST[name]["clean"])):
        encoded = encoder_of(trained).table(read(sent), scoring=True, refuse_unseen=True)
        np.testing.assert_array_equal(encoded.columns, clean.columns)
        np.testing.assert_array_equal(encoded.target, clean.target)


@pytest.fixture(scope="module")
def model_of(train):
    return cache(lambda name: train(shared_file(f"inputs/{name}"), MANIFEST[name]["target"], validation="none"))


def posted(client, url, name):
    return client.post(url, content=shared_file(f"inputs/{name}").read_bytes())


@pytest.mark.parametrize("name", having("clean"))
def test_the_service_gives_a_saved_form_the_model_and_predictions_of_its_clean_file(client, model_of, name):
    clean = MANIFEST[name]["clean"]
    for part in ("features", "classes", "scores"):
        assert model_of(name).get(part) == model_of(clean).get(part)
    answers = [
        posted(client, f"/models/{model_of(trained)['id']}/predict", sent).raise_for_status().json() | {"model": None}
        for trained, sent in ((clean, clean), (clean, name), (name, clean))
    ]
    assert answers[0] == answers[1] == answers[2]


@pytest.mark.parametrize("name", having("refuse"))
def test_the_service_refuses_an_ambiguous_file_with_its_cause(service, client, model_of, name):
    entry = MANIFEST[name]
    model = model_of("houses.csv" if entry["target"] == "Price" else "loans.csv")["id"]
    training = service.submit(shared_file(f"inputs/{name}"), entry["target"], wait=60)
    for response in (training, posted(client, "/datasets", name), posted(client, f"/models/{model}/predict", name)):
        detail = problem(response, 422).lower()
        assert all(word.lower() in detail for word in entry["refuse"])
