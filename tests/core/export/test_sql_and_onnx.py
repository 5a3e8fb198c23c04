"""Exports run in the programs that they are for, and agree with prediction."""

from dataclasses import replace

import numpy as np
import pytest

from core.errors import InputError
from core.export.onnx.file import to_onnx
from core.export.sql.dialects import DIALECTS
from core.export.sql.select import to_sql
from core.model.forest import Forest
from tests.support.engines import check_onnx, check_sql, encode
from tests.support.rules import records_of
from tests.support.trees import FEATURES, SHAPES, edge_rows, ladder, model_of, predict, random_model, trained


@pytest.fixture(params=["sqlite", "duckdb", "postgres", "onnx"])
def check(request, databases):
    if request.param == "onnx":
        return check_onnx
    return lambda *arguments, **options: check_sql(databases(request.param), *arguments, **options)


def edge_records(model, seed, n_rows=150):
    records = records_of(model.schema, edge_rows(model, seed, n_rows))
    for record in records[::9]:
        record |= {"颜色": "mauve", "floor": 8}
    return records


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if shape != "median"])
def test_every_kind_of_split_combiner_and_link(check, shape):
    for seed in range(3):
        model = random_model(seed, shape)
        check(model, edge_records(model, seed))


@pytest.mark.parametrize("shape", ["tree", "lone voter", "forest", "vote", "median", "softmax"])
def test_sql_blends_and_takes_medians(database, shape):
    for seed in range(3):
        model = random_model(seed, shape, blends=seed > 0, n_splits=8)
        check_sql(database, model, edge_records(model, seed))


@pytest.mark.parametrize(("shape", "blends"), [("tree", True), ("median", False)])
def test_onnx_refuses_to_blend_or_take_a_median(shape, blends):
    with pytest.raises(InputError, match="Use format=sql"):
        to_onnx(random_model(0, shape, blends))


def test_a_threshold_and_costs_decide_as_in_prediction(check):
    for positive in "ab":
        model, _ = trained({"x": [1] * 10 + [2] * 10, "y": list("aaabbbbbbb" + "aaaaaaabbb")}, positive_class=positive)
        check(model, [{"x": 1.0}, {"x": 2.0}], threshold=0.3)
        check(model, [{"x": 1.0}, {"x": 2.0}], threshold=0.31)
    model = random_model(0, "forest")
    costs = np.array([[0, 5, 1], [1, 0, 1], [3, 0.5, 0]])
    check(replace(model, estimator=replace(model.estimator, costs=costs)), edge_records(model, 0))


def test_unknown_values_and_ties_keep_their_side(check):
    model, _ = trained({"x": [0.1, 0.3, None, None, 0.5, 0.7, 0.9], "y": list("aaaabbb")})
    records = [{"x": None}, {"x": 0.4}, {"x": 0.4000000001}, {"x": float("nan")}]
    assert predict(model, encode(model, records))[0] == list("aaba")
    check(model, records)


@pytest.mark.parametrize("case_sensitive", [False, True])
def test_merged_spellings(check, case_sensitive):
    words = ["Teal", "Éclair", "ΟΔΟΣ", "İzmir", "Straße", "Съешь же ещё этих мягких французских булок", "a.c", "50%"]
    table = {"c": [*words, *["other"] * 3], "y": np.arange(11.0).clip(max=8) + 0.5}
    model, _ = trained(table, {"case_sensitive": case_sensitive})
    spelled = [spell(word) for word in words for spell in (str, str.upper, str.lower, " \t{}\u3000".format)]
    check(model, [{"c": text} for text in [*spelled, "E\u0301clair", "abc", "tea", "", None]])


@pytest.mark.parametrize(
    ("levels", "cells"),
    [
        ([-4, 7, 5000000000], [-4.0, 7.0, 5000000000.0, 7.5, None]),
        (["007", "7", "08"], ["007", "7", "7.0", "8", "08", "9"]),
        ([0.383881, 0.30000000000000004, 2.0], [0.383881, 0.30000000000000004, 0.3, 2.0]),
        ([False, True], ["TRUE", "false", "yes", "0", "maybe"]),
        (["no", "yes"], [True, False, None]),
    ],
)
def test_categories_in_a_column_of_another_type(check, levels, cells):
    targets = np.arange(len(levels)) + 0.5
    model, _ = trained({"k": [*levels, None, None], "y": [*targets.tolist(), 9.5, 9.5]}, types={"k": "category"})
    check(model, [{"k": cell} for cell in cells])


def test_a_number_that_marks_a_missing_value(check):
    model, _ = trained({"x": [1, 2, -999, 8, 9], "y": list("aabbb")}, {"missing": ["-999"]})
    check(model, [{"x": -999.0}, {"x": -998.0}])


@pytest.mark.parametrize("labels", [(2, 10), (False, True), (0.383881, 2.5), ("1", "it's")])
def test_labels_keep_their_type(check, labels):
    model, _ = trained({"x": [1, 2], "y": list(labels)}, task="classification")
    check(model, [{"x": 1.0}, {"x": 2.0}])


def test_a_tie_goes_to_the_first_class_in_a_tree_with_no_split(check):
    check(trained({"x": [5, 5, 5, 5], "y": list("abba")})[0], [{"x": 1.0}, {"x": None}])


def test_a_tree_3000_deep(check):
    check(ladder(3000, 2), [{"x0": x, "x1": x} for x in (0.0, 200.0, 201.0, 2998.0, 2999.0, 3000.0, None)])


def test_more_trees_than_an_expression_can_be_deep(check):
    trees = random_model(0, "vote", n_splits=1).estimator.body.trees * 220
    model = model_of(Forest(trees, np.ones(1100), "mean", np.zeros(3)), FEATURES, ["a", "b", "c"])
    check(model, edge_records(model, 0, 20))


def test_hundreds_of_categories_and_classes(check):
    levels = [f"Level {level}" for level in range(600)]
    model, _ = trained({"c": levels * 3, "y": [f"y{level % 130}" for level in range(600)] * 3}, algorithm="id3")
    check(model, [{"c": level.upper()} for level in [*levels[::5], *levels[250:260], "new"]])


@pytest.mark.parametrize("column_type", ["TEXT", "DATE", "TIMESTAMP"])
def test_sql_reads_dates_of_any_type(database, column_type):
    model, _ = trained({"day": ["2024-01-01", "2024-01-09", "2024-01-10"], "y": list("abb")})
    cells = ["2024-01-05", "2024-01-06", None] + ["2024-01-05 00:00:01"] * (column_type != "DATE")
    cells += ["2024-01-05T01:00:00+01:00", "2024-01-04T23:30:00-01:00", ""] * (column_type == "TEXT")
    check_sql(database, model, [{"day": cell} for cell in cells], types={"day": column_type})


def test_sqlite_reads_an_empty_text_as_missing(databases):
    model, _ = trained({"x": [1, 2, 7, 8, 9], "y": list("aabbb")})
    check_sql(databases("sqlite"), model, [{"x": text} for text in ("", "NA", "1", "7.5")])


def test_every_double_is_written_exactly(database):
    rng = np.random.default_rng(0)
    short = [round(value, digits) for value in rng.random(100).tolist() for digits in (1, 6, 12)]
    wide = rng.normal(size=200) * 10.0 ** rng.integers(-300, 300, 200)
    values = [0.383881, 0.0, 1e22, 1e23, -1.7e308, 3e-308, *short, *wide.tolist()]
    columns = ", ".join(f"{DIALECTS[database.dialect].exact(value)} AS v{index}" for index, value in enumerate(values))
    assert [value for (value,) in database.run(f"SELECT {columns}", [{"x": 1}]).values()] == values


def test_sql_copies_kept_columns_and_names_stay_names(database):
    model, _ = trained({"x": [1, 2], "y": list("ab")})
    awkward = 'id"; DROP TABLE data; --'
    result = database.run(to_sql(model, database.dialect, keep=[awkward, "x"]), [{awkward: "k1", "x": 2.0}])
    expected = {awkward: "k1", "x": 2, "prediction": "b", "probability_a": 0, "probability_b": 1, "rule": 2}
    assert [(name, value) for name, (value,) in result.items()] == list(expected.items())


def test_sql_fails_on_a_table_that_lacks_a_feature(database):
    with pytest.raises(Exception, match=r"(?i)column"):
        database.run(to_sql(trained({"x": [1, 2], "y": list("ab")})[0], database.dialect), [{"z": 1}])


@pytest.mark.parametrize(
    ("export", "message"),
    [
        (lambda: to_sql(random_model(0, "tree"), keep=["rule"]), "of its own"),
        (lambda: to_sql(random_model(0, "tree"), table="a..b"), "empty"),
        (lambda: to_sql(random_model(0, "tree"), table="a\0"), "NUL"),
        (lambda: to_sql(trained({"x": [1, 1, 2, 2], "X": [1, 2, 1, 2], "y": list("abcd")})[0]), "dialect=postgres"),
        (lambda: to_onnx(trained({"prediction": [1, 2], "y": list("ab")})[0]), "format=sql"),
    ],
)
def test_names_that_cannot_work_are_refused(export, message):
    with pytest.raises(InputError, match=message):
        export()


def test_a_model_too_large_for_a_database_is_refused():
    trees = random_model(0, "median").estimator.body.trees * 400
    with pytest.raises(InputError, match="too large for a database"):
        to_sql(model_of(Forest(trees, np.ones(2000), "median", np.zeros(1)), FEATURES, []))
