"""A request picks its target, features and weights from a typed table, and hears of the usual mistakes."""

import numpy as np
import pytest

from core.data.detect import type_for_training
from core.data.prepare import prepare
from core.errors import InputError
from core.spec import TrainingSpec
from tests.support.files import raw_file, typed_file
from tests.support.shared import shared_file
from tests.support.typed import typed_table


def prepared(columns, task=None, **spec):
    return prepare(typed_table(columns), TrainingSpec(target="y", **spec), task)


def target_of(labels, **spec):
    return prepared({"x": range(len(labels)), "y": labels}, **spec).sample.table.schema.target


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([10, 10, 2], (2, 10)),
        (["2", "2", "10"], ("10", "2")),
        ([True, True, False], (False, True)),
        ([1, "1", True], (True, 1, "1")),
        ([1.0, 0.0, None], (0, 1)),
    ],
)
def test_classes_are_sorted_and_keep_their_types(labels, classes):
    assert repr(target_of(labels).classes) == repr(classes)


def test_a_csv_target_of_zeros_and_ones_gives_integers():
    target = prepare(typed_file("x,y\n1,0\n2,1.0\n"), TrainingSpec(target="y")).sample.table.schema.target
    assert repr(target.classes) == "(0, 1)"


@pytest.mark.parametrize(
    ("labels", "settled", "task"),
    [
        (range(20), None, "classification"),
        (range(21), None, "regression"),
        ([0.5, 1], None, "regression"),
        ([0, 1], "regression", "regression"),
        ([0.5, 1], "classification", "classification"),
    ],
)
def test_the_task_is_inferred_unless_it_is_settled(labels, settled, task):
    assert target_of(labels, task=settled).task == task


@pytest.mark.parametrize(
    ("labels", "asked", "positive"),
    [
        ([1, 1, 0], None, 1),
        (["Yes", "Yes", "No"], None, "Yes"),
        (["是", "是", "否"], None, "是"),
        (["bad", "good", "good"], None, "bad"),
        ([1, 1, 0], "0", 0),
    ],
)
def test_the_positive_class_says_yes_or_is_the_rarer(labels, asked, positive):
    target = target_of(labels, positive_class=asked)
    assert target.classes[target.positive] == positive


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"target": "yy"}, "Did you mean 'y'"),
        ({"features": ["x", "y"]}, "cannot be a feature"),
        ({"ignore": ["x", "w", "d"]}, "no column to learn from"),
        ({"task": "regression"}, "'y', row 1: 'a' is not a number"),
        ({"positive_class": "c"}, "names 'c'"),
        ({"weight": "w"}, "'w', row 2: the weight is negative"),
        ({"weight": "x"}, "'x', row 2: the weight is missing"),
        ({"target": "d"}, "holds dates"),
    ],
)
def test_a_request_that_does_not_fit_the_table_is_refused(spec, message):
    typed = typed_table({"x": [1, None], "w": [1, -1], "d": ["2024-01-25"] * 2, "y": ["a", "b"]})
    with pytest.raises(InputError, match=message):
        prepare(typed, TrainingSpec(**{"target": "y", **spec}))


def test_too_many_classes_are_refused():
    with pytest.raises(InputError, match="1,001 classes"):
        target_of(range(1001), task="classification")


def test_rows_with_no_target_are_left_out_with_their_categories():
    result = prepared({"c": ["only here", "b", None, "a"], "w": [None, 1, 2, 3], "y": [None, 1, 0, 1]}, weight="w")
    table = result.sample.table
    assert table.schema.features[0].categories == ("b", "a")
    np.testing.assert_array_equal(table.columns, [[0, np.nan, 1]])
    assert (result.sample.weights.tolist(), result.missing) == ([1, 2, 3], [1])
    assert "missing in 1 of the rows" in result.warnings[0]


def test_identifiers_and_helper_columns_are_left_out_unless_features_names_them():
    columns = {"id": [1, 2], "x": [1, 2], "w": [1, 2], "g": [*"ab"], "note": [*"uv"], "y": [0, 1]}
    spec = {"weight": "w", "validation": {"folds": 2, "group": "g"}}
    result = prepared(columns, ignore=["note"], **spec)
    assert dict(result.excluded) == {"id": "identifier", "w": "weight", "g": "group", "note": "ignored"}
    assert result.groups.tolist() == [0, 1]
    features = prepared(columns, features=["w", "id"], **spec).sample.table.schema.features
    assert [(feature.name, feature.type) for feature in features] == [("w", "number"), ("id", "number")]


def test_types_give_the_same_on_a_stored_table_as_on_a_file():
    content = "k,code,day,when,y\n-4,007,20240125,2024-01-25,a\n5000000000,12,,2024-01-26,b\n,7,20240201,,a\n"
    spec = TrainingSpec(target="y", types={"k": "category", "code": "number", "day": "date", "when": "category"})
    stored, inline = (
        prepare(typed, spec).sample.table for typed in (typed_file(content), type_for_training(raw_file(content), spec))
    )
    assert stored.schema == inline.schema
    assert stored.schema.features[0].categories == (-4, 5000000000)
    np.testing.assert_array_equal(stored.columns, inline.columns)
    assert stored.columns[1].tolist() == [7, 12, 7]


@pytest.mark.parametrize("spec", [{"ignore": ["x"]}, {"features": ["z"]}, {"types": {"x": "category"}}])
def test_a_stray_word_does_not_block_a_training_that_needs_no_number_there(spec):
    content = "x,z,y\n" + "".join(f"{row},{row},a\n" for row in range(30)) + "pending,1,b\n"
    spec = TrainingSpec(target="y", **spec)
    assert prepare(type_for_training(raw_file(content), spec), spec).sample.table.n_rows == 31


def test_the_usual_mistakes_are_warned_of():
    rng = np.random.default_rng(0)
    y = (rng.random(3000) < 0.01).astype(int)
    leaks = {"refund": y * rng.uniform(1, 9, 3000), "status": np.array(["open", "closed"])[y]}
    constant, leak = prepared({"noise": rng.random(3000), "same": [5] * 3000, **leaks, "y": y}).warnings
    assert constant.endswith(": 'same'.")
    assert ": 'refund', 'status'." in leak
    price = rng.random(100)
    assert ": 'with_tax'." in prepared({"x": rng.random(100), "with_tax": price * 1.2, "y": price}).warnings[0]
    assert ": 'b'." in prepared({"x": range(10), "y": [*"aaaaaaaaab"]}).warnings[0]


def test_numbers_that_many_remarks_turn_into_an_identifier_are_warned_of():
    result = prepared({"x": range(200), "income": [*range(185), *"abcdefghijklmno"], "y": [0, 1] * 100})
    assert result.excluded == [("income", "identifier")]
    assert "'income' holds mostly numbers" in result.warnings[0]


@pytest.mark.parametrize(("name", "target"), [("iris", "class"), ("titanic", "Survived"), ("soybean", "class")])
def test_an_ordinary_table_has_no_warnings(name, target):
    assert prepare(typed_file(shared_file(f"data/{name}.csv")), TrainingSpec(target=target)).warnings == []
