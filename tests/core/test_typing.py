"""Cells become the numbers, dates and categories that their writer meant."""

import math
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.data.counting import count_distinct
from core.data.dates import format_date, parse_date
from core.data.detect import type_table
from core.data.notation import DATE, NUMBER, Conventions
from core.data.numbers import parse_number
from core.data.options import ReadOptions
from core.data.typed import TypedTable
from core.errors import InputError
from tests.support.files import columns_of, typed_file
from tests.support.typed import raw_table, typed_table


def column(*cells, name="x", types=None, **read):
    """The type and the values of a column in a file."""
    lines = [f"{name}\tother", *(f"{cell}\tu" for cell in cells)]
    typed = typed_file("\n".join(lines), types, **read)
    return typed.describe().columns[0].type, columns_of(typed)[name]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,5", "2", "-0,25"], [1.5, 2, -0.25]),
        (["1,234.5", "12,345,678", "7"], [1234.5, 12345678, 7]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1 234,5", "1\u202f000"], [1234.5, 1000]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["3.4%", "8 %", "-0.7%"], [0.034, 0.08, -0.007]),
        (["$1,200.50", "-$3", "($4.00)", "5-"], [1200.5, -3, -4, -5]),
        (["12,50 €", "3 EUR"], [12.5, 3]),
        (["１２．５", "−3", "1.2万"], [12.5, -3, 12000]),
        (["1e3", "+2", ".5", "$1e2"], [1000, 2, 0.5, 100]),
        (["08:30", "1:15 PM", "00:00:36"], [8.5, 13.25, 0.01]),
        ([" 1 ", "NA", "?", "null", "#N/A", "-", ""], [1, *[None] * 6]),
    ],
)
def test_numbers_are_read_as_written(cells, values):
    assert column(*cells) == ("number", values)


@pytest.mark.parametrize(
    "written",
    [
        *("2024-01-25", "2024/1/25", "25.01.2024", "25/01/24", "1/25/2024", "2024年1月25日", "25 Jan 2024"),
        *("January 25, 2024", "25-Jan-24", "Thu, 25 Jan 2024", "25. Januar 2024", "2024-01-25T01:00:00+01:00"),
        "1/25/2024 12:00 AM",
    ],
)
def test_dates_are_read_as_written(written):
    assert column(written, "") == ("date", ["2024-01-25", None])


def test_the_ends_of_the_calendar_can_be_printed():
    assert column("9999-12-31 23:59:59.999999", "0001-01-01") == ("date", ["9999-12-31T23:59:59", "0001-01-01"])


@given(st.datetimes(datetime(1800, 1, 1), datetime(2200, 1, 1)))
@settings(derandomize=True)
def test_a_printed_date_reads_back_as_the_same_number(moment):
    seconds = (moment - datetime(1970, 1, 1)).total_seconds()
    assert parse_date(format_date(seconds), "dmy") == seconds


def test_day_numbers_under_a_date_header_are_dates_with_a_warning():
    assert column("45316", "45317", name="signed_on") == ("date", ["2024-01-25", "2024-01-26"])
    assert column("20240125", "20240126", name="OrderDate")[0] == "date"
    assert column("45316", "45317", name="sales_to_date")[0] == "number"
    assert "make it a number" in typed_file("date\n45316\n").describe().warnings[0]


def test_what_could_be_read_in_two_ways_is_refused_until_the_user_settles_it():
    with pytest.raises(InputError, match=r"'x', row 3: '01/02/2024'.*read\.date_order"):
        column("01/01/2024", "01/02/2024")
    assert column("01/02/2024", date_order="mdy")[1] == ["2024-01-02"]
    assert column("24/01/02", date_order="ymd")[1] == ["2024-01-02"]
    assert column("01.02.2024")[1] == ["2024-02-01"]
    with pytest.raises(InputError, match=r"'x', row 2: '1\.234'.*read\.decimal"):
        typed_file("x;y\n1.234;a\n")
    assert columns_of(typed_file("x;y\n1.234;a\n", decimal=","))["x"] == [1234]
    assert columns_of(typed_file('x,y\n1.234,"1,234"\n')) == {"x": [1.234], "y": [1234]}


def test_other_columns_settle_what_one_column_leaves_open():
    typed = typed_file("a;b;c;d\n1.234;2,5;01/02/2024;25/02/2024\n")
    assert typed.records() == [{"a": 1234, "b": 2.5, "c": "2024-02-01", "d": "2024-02-25"}]
    assert (typed.describe().read.decimal, typed.describe().read.date_order) == (",", "dmy")


@pytest.mark.parametrize("cells", [["25/01/2024", "01/25/2024"], ["1.5", "2,5"]])
def test_a_column_written_in_two_ways_is_refused(cells):
    with pytest.raises(InputError, match=r"row 3.*in one way"):
        column(*cells)


def test_a_stray_word_is_refused_with_fixes_that_work():
    cells = [*map(str, range(30)), "pending"]
    with pytest.raises(InputError, match=r"'x', row 32: 'pending' is not a number.*read\.missing.*types"):
        column(*cells)
    assert column(*cells, missing=["pending"])[1][-1] is None
    assert column(*cells, types={"x": "category"}) == ("category", cells)


def test_a_word_among_a_few_numbers_is_a_category_with_a_warning():
    typed = typed_file("children\n" + "0\n1\n2\n3+\n" * 10)
    assert typed.describe().columns[0].type == "category"
    assert "'3+'" in typed.describe().warnings[0]


def test_a_number_given_as_missing_is_missing_however_it_is_written():
    assert column("-999", "-999.0", "1", missing=[-999])[1] == [None, None, 1]
    assert columns_of(type_table(raw_table({"x": [-999.0, 1.5]}, missing=["-999"])))["x"] == [None, 1.5]


@pytest.mark.parametrize("cell", [math.inf, -math.inf, "inf", "1e999", 10**400])
def test_infinity_is_refused_by_column_and_row(cell):
    with pytest.raises(InputError, match=r"'x', row 2: .* is infinite"):
        typed_table({"x": [1, cell, None]})


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["01067", "80331"], ["01067", "80331"]),
        (["NA", "None", "Attached", "#N/A"], ["NA", "None", "Attached", None]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["Yes", " yes", "yes", "ＹＥＳ", "no"], ["yes", "yes", "yes", "yes", "no"]),
        (["110101199003077777", "110101199003077778"], [110101199003077777, 110101199003077778]),
    ],
)
def test_categories_keep_what_tells_them_apart(cells, labels):
    assert column(*cells) == ("category", labels)


def test_numbers_as_categories_are_whole_where_they_can_be():
    as_category = {"x": "category"}
    assert repr(column("7", "7.0", "-4", types=as_category)[1]) == "[7, 7, -4]"
    assert column("1.1", "1.10", types=as_category)[1] == ["1.1", "1.10"]


def test_merged_spellings_are_listed_and_can_be_kept_apart():
    assert "'Yes', 'yes' as 'yes'" in typed_file("x\nYes\nyes\nyes\n").describe().warnings[0]
    assert column("a", "A", case_sensitive=True)[1] == ["a", "A"]
    assert "'male.'" in typed_file("x\nmale\nmale.\n").describe().warnings[0]


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("note", [f"n{row}" for row in range(21)], "identifier"),
        ("note", [f"n{row}" for row in range(20)], "category"),
        ("note", [f"n{row % 21}" for row in range(42)], "category"),
        ("note", [f"n{row}" for row in range(12_000)], "identifier"),
        *((name, [3, 1, 2], "identifier") for name in ("id", "PassengerId", "customer_id", "编号", "")),
        *((name, [3, 1, 2], "number") for name in ("paid", "VALID", "width", "x")),
        ("store_id", [1, 1, 2], "number"),
    ],
)
def test_identifiers_are_as_the_contract_says(name, cells, expected):
    assert typed_table({name: cells}).describe().columns[0].type == expected


def test_a_stored_table_is_the_table(tmp_path):
    typed = typed_table(
        {"n": [1, None, 300], "d": ["2024-01-25", None, "2024-02-01"], "c": [1, "1", True], "t": [*"789"]}
    )
    typed.save(tmp_path / "table")
    stored = TypedTable.load(tmp_path / "table")
    stored.release()
    assert stored.describe() == typed.describe()
    assert repr(stored.records(0, 1) + stored.records(1)) == repr(typed.records())
    assert repr(columns_of(stored)["c"]) == "[1, '1', True]"
    assert [(each.min, each.max, each.missing) for each in stored.describe().columns[:2]] == [
        (1, 300, 1),
        ("2024-01-25", "2024-02-01", 1),
    ]


@given(st.lists(st.none() | st.text("ab北", max_size=3)), st.integers(0, 3))
@settings(derandomize=True)
def test_texts_are_counted_as_a_set_counts_them(texts, start):
    assert count_distinct(pa.array(texts, pa.string())[start:]) == len(set(texts[start:]) - {None})


NUMBER_STYLES = ["{:.0f}", "{:.3f}", "{:,.2f}", "${:,.0f}", "{:.1f}%", "({:,.2f} €)", "{:.2e}", " {:+.1f}"]
DATE_STYLES = ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%m/%d/%y %I:%M:%S %p", "%d.%m.%Y", "%d %b %Y"]


@pytest.mark.parametrize("decimal", ".,")
@pytest.mark.parametrize("style", NUMBER_STYLES)
def test_a_whole_column_of_numbers_reads_as_its_cells_do(style, decimal):
    rng = np.random.default_rng(0)
    marks = str.maketrans(".,", ",." if decimal == "," else ".,")
    cells = [style.format(value).translate(marks) for value in rng.normal(size=200) * 10.0 ** rng.integers(8, size=200)]
    reading = Conventions(ReadOptions(decimal=decimal)).read_column(pa.array([None, *cells, None])[1:], NUMBER)
    np.testing.assert_array_equal(reading.values, [*(parse_number(cell, decimal) for cell in cells), np.nan])


@pytest.mark.parametrize("style", DATE_STYLES)
def test_a_whole_column_of_dates_reads_as_strptime_does(style):
    moments = [datetime(2020, 1, 1) + timedelta(seconds=987_653 * step) for step in range(200)]
    cells = [moment.strftime(style) for moment in moments]
    reading = Conventions(ReadOptions()).read_column(pa.array([*cells, None]), DATE)
    expected = [(datetime.strptime(cell, style) - datetime(1970, 1, 1)).total_seconds() for cell in cells]
    np.testing.assert_array_equal(reading.values, [*expected, np.nan])
