"""Rows sent for prediction are understood as the training table was."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.data.encoder import Encoder
from core.data.options import ReadOptions
from core.data.prepare import prepare
from core.data.raw import RawTable
from core.errors import InputError
from core.spec import TrainingSpec
from tests.support.files import raw_file, typed_file
from tests.support.typed import typed_table

ENGLISH = "n,d,c,k,y\n1.5,01/25/2024,red,7,a\n2,01/26/2024,blue,12,b\n"
GERMAN = "n;d;c;k;y\n1,5;25.01.2024;red;007;a\n2;26.01.2024;blue;7;b\n"


def encoder(typed, used=None, **spec):
    schema = prepare(typed, TrainingSpec(target="y", **spec)).sample.table.schema
    return Encoder(schema, range(len(schema.features)) if used is None else used)


def codes(labels, cells):
    trained = encoder(typed_table({"c": labels, "y": labels}), types={"c": "category"})
    encoded = trained.records([{"c": cell} for cell in cells], refuse_unseen=True)
    return encoded.columns[0].tolist()


def test_columns_match_by_name_and_extra_ones_are_ignored():
    trained = encoder(typed_table({"note": [*"uv"], "p": [1, 2], "Q 1": [9, 8], "y": [*"ab"]}), ignore=["note"])
    assert trained.table(raw_file("q_1,extra,p\n9,x,1\n")).columns.tolist() == [[1], [9]]
    assert trained.records([{"q1": 9, "p": 1, "extra": [{}]}]).columns.tolist() == [[1], [9]]
    assert trained.records([[1, 9]]).columns.tolist() == [[1], [9]]
    with pytest.raises(InputError, match="Row 1 has 1 cells, not 2"):
        trained.records([[1]])


def test_only_the_features_that_the_model_uses_are_required():
    trained = encoder(typed_table({"age": [1, 2], "q": [9, 8], "y": [*"ab"]}), used=[0])
    np.testing.assert_array_equal(trained.records([{"age": 1}, {}]).columns, [[1, np.nan], [np.nan, np.nan]])
    with pytest.raises(InputError, match=r"needs 'age'.*'agee'.*allow_absent"):
        trained.records([{"agee": 1}])
    assert np.isnan(trained.records([{}], allow_absent=True).columns).all()


@pytest.mark.parametrize(
    ("labels", "cells", "expected"),
    [
        (["ash", "elm", "oak"], ["oak", " ELM", "ash."], [2, 1, 0]),
        ([-4, 7, 5000000000], [7, "7", "7.0", 7.0, "5,000,000,000"], [1, 1, 1, 1, 2]),
        (["007", "7"], ["007", "7", 7], [0, 1, 1]),
        (["01067", "80331"], [1067, 80331], [0, 1]),
        (["yes", "no"], [True, "FALSE", 1], [0, 1, 0]),
        ([1, "1", True], [True, "1", 1], [2, 1, 0]),
    ],
)
def test_a_category_is_found_however_it_is_written(labels, cells, expected):
    assert codes(labels, cells) == expected


def test_an_unseen_category_is_unknown_and_reported_or_refused():
    trained = encoder(typed_table({"c": ["red", "blue"], "y": [*"ab"]}))
    encoded = trained.records([{"c": "teal"}, {"c": "NA"}, {"c": ""}])
    assert np.isnan(encoded.columns).all()
    assert encoded.warnings[0].startswith("Column 'c'")
    assert encoded.warnings[0].endswith(": 'teal'.")
    with pytest.raises(InputError, match="'c', row 2: 'teal'"):
        trained.records([{"c": "red"}, {"c": "teal"}], refuse_unseen=True)


def test_the_training_file_settles_what_one_row_leaves_open():
    row = "n;d;c;k\n1.234;01/02/2024;red;7\n"
    january_2, february_1 = 1704153600, 1706745600
    assert encoder(typed_file(ENGLISH)).table(raw_file(row)).columns[:2, 0].tolist() == [1.234, january_2]
    assert encoder(typed_file(GERMAN)).table(raw_file(row)).columns[:2, 0].tolist() == [1234, february_1]
    assert encoder(typed_file(GERMAN)).table(raw_file(row, decimal=".")).columns[0, 0] == 1.234
    with pytest.raises(InputError, match="date_order"):
        encoder(typed_file("d,y\n2024-01-25,a\n")).records([{"d": "01/02/2024"}])


def test_the_training_request_s_missing_markers_are_remembered():
    trained = encoder(typed_file(ENGLISH, missing=["n/k", "-1"]))
    assert np.isnan(trained.records([{"n": -1, "d": "n/k", "c": "N/K", "k": "-1.0"}], refuse_unseen=True).columns).all()


def test_scoring_reads_the_target_and_numbers_new_classes_after_the_model_s():
    encoded = encoder(typed_file(ENGLISH), used=[]).table(raw_file("y,w\nB,1\nz,2\n,0\n"), scoring=True, weight="w")
    np.testing.assert_array_equal(encoded.target, [1, 2, np.nan])
    assert (encoded.new_classes, encoded.weights.tolist()) == (("z",), [1, 2, 0])


CELLS = st.sampled_from(
    [
        *(None, True, 0, 7, 7.0, -1, 2.5, 45316, 2**53 + 1, 10**30, math.nan, math.inf, [1], {}),
        *("", " ", "NA", "7", "007", "7.0", "1.234", "1,234", "2,5", "2.5", "3%", "$1,200.50", "1e999", "08:30"),
        *("2024-01-25", "2024-01-25 10:00:00.25", "01/02/2024", "25/01/2024", "01/25/2024", "01.02.2024"),
        *("red", " RED", "teal", "nan"),
    ]
)
ENCODERS = [encoder(typed_file(ENGLISH, missing=["-1"]), [0], types={"k": "category"}), encoder(typed_file(GERMAN), [])]


def outcome(encode):
    try:
        encoded = encode()
    except InputError as refusal:
        return str(refusal)
    return repr(encoded.columns.tolist()), encoded.warnings


@given(
    st.sampled_from(ENCODERS),
    st.lists(st.dictionaries(st.sampled_from("ndckN"), CELLS, max_size=2), min_size=1, max_size=3),
    st.fixed_dictionaries({"allow_absent": st.booleans(), "refuse_unseen": st.booleans()}),
)
@settings(derandomize=True, max_examples=600, deadline=None)
def test_a_few_records_are_coded_exactly_as_a_table_of_them(trained, records, options):
    as_table = outcome(lambda: trained.table(RawTable.of_records(records, ReadOptions()), **options))
    assert outcome(lambda: trained.records(records, **options)) == as_table
