"""Files of every kind are read whole and right, or refused with their cause; results are written back safely."""

import csv
import gzip
import io
import json
import random
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import xlwt

from app.tables import delimited
from app.tables.limits import TableLimits, TooLargeError
from app.tables.write import label_column, write_csv, write_parquet
from core.data import spool
from core.data.encoder import Encoder
from core.data.prepare import prepare
from core.errors import InputError
from core.spec import TrainingSpec
from tests.support.files import columns_of, raw_file, typed_file

TABLE = {"city": ["Köln", "a, b", "Köln", "Bonn"], "size": [1.5, None, 3, 4], "rooms": [1, 2, 2, 3]}
FRAME = pd.DataFrame(TABLE)
CSV = FRAME.to_csv(index=False)


def saved(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


def old_workbook():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Sheet1")
    for column, (name, cells) in enumerate(TABLE.items()):
        for row, cell in enumerate([name, *cells]):
            sheet.write(row + 2, column + 1, cell)
    return saved(book.save)


FORMS = {
    "carriage returns": lambda: CSV.replace("\n", "\r"),
    "space before quotes": lambda: 'city, size, rooms\nKöln, "1.5", 1\n"a, b", , 2\nKöln, 3, 2\nBonn, 4, 3',
    "trailing separators": lambda: CSV.replace("\n", ",\n").replace(",\n", "\n", 1),
    "remarks": lambda: f"# made by hand, twice\nExported,2024\n\n{CSV}  \n",
    "pipes": lambda: FRAME.to_csv(index=False, sep="|"),
    "utf-16 without a mark": lambda: CSV.encode("utf-16-le"),
    "xlsx": lambda: saved(lambda file: FRAME.to_excel(file, index=False, startrow=3, startcol=2)),
    "xls": old_workbook,
    "ods": lambda: saved(lambda file: FRAME.to_excel(file, index=False, engine="odf")),
    "parquet": lambda: saved(FRAME.astype({"city": "category", "size": "float32"}).to_parquet),
    "gzipped parquet": lambda: gzip.compress(saved(FRAME.to_parquet)),
    "arrow": lambda: saved(FRAME.to_feather),
    "json with NaN": lambda: json.dumps(FRAME.to_dict("records")),
    "json lines": lambda: FRAME.to_json(orient="records", lines=True),
    "json split": lambda: FRAME.to_json(orient="split"),
    "json columns": FRAME.to_json,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_table(form):
    assert columns_of(typed_file(FORMS[form]())) == TABLE


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("Größe", "cp1252"),
        ("São João", "cp1252"),
        ("男", "gbk"),
        ("北京", "gbk"),
        ("臺北市", "big5"),
        ("北京", "utf-16"),
    ],
)
def test_one_word_is_enough_to_tell_the_encoding(word, encoding):
    content = "x,y\n" + "a,1\n" * 30_000 + f"{word},2\n"
    assert typed_file(content.encode(encoding)).records(30_000) == [{"x": word, "y": 2}]


def test_overrides_replace_what_was_detected():
    content = "Москва 1\nТверь 2\n".encode("cp1251")
    typed = typed_file(content, encoding="cp1251", separator="space", header_row=0)
    assert columns_of(typed) == {"column 1": ["Москва", "Тверь"], "column 2": [1, 2]}


def test_a_single_column_keeps_its_decimal_commas_and_its_empty_rows():
    assert columns_of(typed_file("x\n1,5\n\n2,25\n")) == {"x": [1.5, None, 2.25]}


def test_a_row_of_units_is_left_out_with_a_warning():
    description = typed_file(CSV.replace("\n", "\n,m²,-\n", 1)).describe()
    assert description.rows == 4
    assert "Row 2 holds only units" in description.warnings[0]


def test_a_workbook_s_first_table_is_read_unless_another_sheet_is_named():
    times = [["day", "at"], [date(2024, 1, 25), time(8, 30)], [datetime(2024, 1, 26, 12), "#N/A"]]
    content = workbook(Notes=[["Read me"]], Times=times, Other=[["a", "b"], [1, 2]])
    typed = typed_file(content)
    assert columns_of(typed) == {"day": ["2024-01-25", "2024-01-26T12:00:00"], "at": [8.5, None]}
    assert "'Other'" in typed.describe().warnings[0]
    assert typed_file(content, sheet="other").names == typed_file(content, sheet=3).names == ["a", "b"]
    with pytest.raises(InputError, match="no sheet 'Nope'"):
        typed_file(content, sheet="Nope")


def test_parquet_s_types_become_numbers_dates_and_categories():
    table = pa.table(
        {
            "money": [Decimal("0.10")],
            "short": pa.array([0.1], pa.float32()),
            "moment": pa.array([3600 * 10**9], pa.timestamp("ns", "Europe/Berlin")),
            "clock": [time(8, 30)],
            "code": pa.array(["7"]).dictionary_encode(),
            "list": [[1]],
            "nothing": [None],
        }
    )
    records = typed_file(saved(lambda file: pyarrow.parquet.write_table(table, file))).records()
    assert list(records[0].values()) == [0.1, 0.1, "1970-01-01T01:00:00", 8.5, "7", "[1]", None]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,b1,23,4", "--data-binary"),
        ('a,b\n1,"x\n2,y\n', "Row 2 opens a quote"),
        ("a,b\n1,2\n\nSource: us\n", "Row 4 has 1 cell, .*'Source: us'"),
        ("a,b\nx,1\ny,2\n合计,3\n", "Row 4 begins with '合计'"),
        ('[{"a": 1}, 2]', "Row 2 is 2"),
        ('[{"a": [1]}]', "'a', row 1: .* not a single value"),
        ('{"a": 1}\n{"a": }\n', "line 2"),
        ('[{"a": ' + "[" * 1000 + "]" * 1000 + "}]", "not a single value"),
        ("[" * 100_000, "nested too deeply"),
        (gzip.compress(b"a,b\n1,2\n")[:-9], "cannot be read as gzip"),
        (b"PK\x03\x04 cut short", "cannot be read as xlsx"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_file_is_refused_with_its_cause(content, message):
    with pytest.raises(InputError, match=message):
        typed_file(content)


def test_a_file_past_a_limit_is_refused_before_it_is_laid_out():
    limits = TableLimits(max_bytes=1 << 20, max_json_bytes=1000, max_columns=5)
    far = openpyxl.Workbook()
    far.active["A1"] = far.active["XFD1048576"] = 1
    constant = pd.DataFrame({"x": np.zeros(1 << 20, np.int8)})
    for content in (
        gzip.compress(b"0" * (2 << 20)),
        json.dumps([{"a": 1}] * 500),
        saved(far.save),
        saved(constant.to_parquet),
    ):
        with pytest.raises(TooLargeError):
            raw_file(content, limits)
    for content in ("a,b,c,d,e,f\n1,2,3,4,5,6\n", json.dumps([{name: 1} for name in "abcdef"])):
        with pytest.raises(InputError, match="the limit is 5"):
            raw_file(content, limits)


def test_a_file_read_in_small_blocks_through_the_disk_is_the_same_table(monkeypatch):
    rows = [f'{row},{28 - row % 28}/03/2024,"line\n""{row % 3}"""\n{"" if row % 9 else chr(10)}' for row in range(600)]
    content = "n,day,text\n" + "".join(rows)
    whole = typed_file(content)
    table = prepare(whole, TrainingSpec(target="text")).sample.table
    monkeypatch.setattr(delimited, "_SMALLEST_BLOCK", 400)
    monkeypatch.setattr(delimited, "_BLOCK_PER_COLUMN", 1)
    monkeypatch.setattr(spool, "_BYTES_IN_MEMORY", 2000)
    pieced = typed_file(content)
    assert (pieced.records(), pieced.row_numbers.tolist()) == (whole.records(), whole.row_numbers.tolist())
    encoded = Encoder(table.schema, []).table(raw_file(content), keep=["n"], scoring=True)
    np.testing.assert_array_equal(encoded.columns, table.columns)
    assert encoded.kept["n"].to_pylist() == [str(row) for row in range(600)]


SCRAPS = [*',;\t"\n\r\0-.%e', "", "1", "007", "1,5", "1.234", "inf", "NA", "true", "北", "1/2/2024", "9" * 30, "Total"]


def damaged(rng, content):
    position = rng.randrange(len(content))
    return content[:position] + rng.choice([rng.randbytes(1), rng.choice(SCRAPS).encode()]) + content[position + 1 :]


def fuzzed_files(count):
    """Damaged files of every form, and small tables of scraps."""
    rng = random.Random(0)
    forms = [content.encode() if isinstance(content := form(), str) else content for form in FORMS.values()]
    for _ in range(count):
        cells = ["".join(rng.choices(SCRAPS, k=rng.randint(1, 2))) for _ in range(2 * rng.randint(1, 4))]
        rows = list(zip(cells[::2], cells[1::2], strict=True))
        as_csv = "\n".join(["city,rooms", *map(",".join, rows)])
        as_json = json.dumps({"columns": ["city", "rooms"], "rows": rows})
        yield rng.choice([as_csv.encode(), as_json.encode(), damaged(rng, rng.choice(forms))])


def test_no_file_ends_in_anything_but_a_table_or_a_refusal():
    n_read = 0
    for content in fuzzed_files(500):
        with suppress(InputError):
            typed = typed_file(content)
            json.dumps([typed.describe().model_dump(), typed.records()], allow_nan=False)
            table = prepare(typed, TrainingSpec(target="rooms")).sample.table
            assert not np.isinf(Encoder(table.schema, []).table(raw_file(content)).columns).any()
            n_read += 1
    assert n_read > 100


def test_no_upload_ends_in_a_server_error(client):
    assert {client.post("/datasets", content=content).status_code for content in fuzzed_files(150)} == {201, 422}


def test_csv_results_keep_text_as_text_and_numbers_as_numbers():
    kept = ["-5", "-1.5e3", "007", "=1+1", "@SUM(A1)", "-2+3", 'say "a, b"', None]
    batch = {"=id": pa.array(kept), "prediction": label_column(["北", "+cmd"], np.arange(8) % 2), "p": np.full(8, -0.1)}
    text = b"".join(write_csv([batch, batch])).decode()
    header, *rows = csv.reader(io.StringIO(text.removeprefix("\ufeff")))
    assert text.startswith("\ufeff")
    assert header == ["'=id", "prediction", "p"]
    assert [row[0] for row in rows] == ["-5", "-1.5e3", "007", "'=1+1", "'@SUM(A1)", "'-2+3", 'say "a, b"', ""] * 2
    assert [row[1:] for row in rows[:2]] == [["北", "-0.1"], ["'+cmd", "-0.1"]]
    assert b"".join(write_csv([{"id": pa.array(["892"]), "prediction": np.array([1])}])) == b"id,prediction\n892,1\n"


def test_parquet_results_keep_the_type_of_their_labels():
    batches = [{"prediction": label_column([False, True], np.array([index]))} for index in (1, 0)]
    written = pyarrow.parquet.read_table(io.BytesIO(b"".join(write_parquet(batches))))
    assert written.to_pydict() == {"prediction": [True, False]}
