"""Run exported SQL and ONNX in the programs that they are for, on records."""

import sqlite3
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from functools import cache

import duckdb
import numpy as np
import onnx
import onnxruntime
import psycopg
import pyarrow as pa
import pytest

from core.data.encoder import Encoder
from core.export.onnx.file import to_onnx
from core.export.sql.select import to_sql
from core.predict.rules import lone_tree, rules_met
from tests.support.trees import predict

_TYPES = {bool: "BOOLEAN", int: "BIGINT", float: "FLOAT8"}


class Database:
    def __init__(self, dialect, connection):
        self.dialect, self._connection = dialect, connection

    def run(self, sql, records, types=None):
        """The query's result by column, over a table `data` whose types are the records' own unless given."""
        columns = {name: [record[name] for record in records] for name in records[0]}
        types = {name: _TYPES.get(_type_of(values), "TEXT") for name, values in columns.items()} | (types or {})
        declared = ", ".join('"{}" {}'.format(name.replace('"', '""'), types[name]) for name in columns)
        self._connection.execute("DROP TABLE IF EXISTS data")
        self._connection.execute(f"CREATE TEMPORARY TABLE data ({declared})")
        self._insert(columns)
        cursor = self._connection.execute(sql)
        return dict(
            zip([column[0] for column in cursor.description], zip(*cursor.fetchall(), strict=True), strict=True)
        )

    def _insert(self, columns):
        rows = zip(*columns.values(), strict=True)
        if self.dialect == "duckdb":
            self._connection.from_arrow(pa.table(columns)).insert_into("data")
        elif self.dialect == "sqlite":
            self._connection.executemany(f"INSERT INTO data VALUES ({', '.join('?' * len(columns))})", rows)
        else:
            with self._connection.cursor().copy("COPY data FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)


def _type_of(values):
    return next((type(value) for value in values if value is not None), str)


@pytest.fixture(scope="session")
def databases(request):
    """From a dialect to its database, which is started on first use."""
    connect = {
        "sqlite": lambda: sqlite3.connect(":memory:"),
        "duckdb": lambda: duckdb.connect(config={"threads": 1}),
        "postgres": lambda: psycopg.connect(request.getfixturevalue("postgres_url"), autocommit=True),
    }
    with ExitStack() as stack:
        yield cache(lambda dialect: Database(dialect, stack.enter_context(closing(connect[dialect]()))))


@pytest.fixture(params=["sqlite", "duckdb", "postgres"])
def database(request, databases):
    return databases(request.param)


def run_onnx(file, records):
    """The graph's outputs by name. In a record, a date is ISO text."""
    onnx.checker.check_model(file, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    feeds = {}
    for port in session.get_inputs():
        cells = [record[port.name] for record in records]
        if port.type == "tensor(string)":
            feeds[port.name] = np.array([["" if cell is None else str(cell)] for cell in cells], object)
        else:
            feeds[port.name] = np.array([[_seconds(cell) if isinstance(cell, str) else cell] for cell in cells], float)
    return dict(zip([port.name for port in session.get_outputs()], session.run(None, feeds), strict=True))


def _seconds(date):
    return datetime.fromisoformat(date).replace(tzinfo=UTC).timestamp()


def check_sql(database, model, records, threshold=None, types=None):
    result = database.run(to_sql(model, database.dialect, threshold=threshold), records, types)
    probabilities = [values for name, values in result.items() if name.startswith("probability_")]
    _assert_agrees(model, records, result["prediction"], probabilities, threshold)
    if tree := lone_tree(model.estimator.body):
        assert list(result["rule"]) == rules_met(tree, encode(model, records))


def check_onnx(model, records, threshold=None):
    result = run_onnx(to_onnx(model, threshold), records)
    probabilities = list(result["probabilities"].T) if "probabilities" in result else None
    _assert_agrees(model, records, result["prediction"].tolist(), probabilities, threshold)


def encode(model, records):
    return Encoder(model.schema, model.estimator.body.used_features()).records(records).columns


def _assert_agrees(model, records, predictions, probabilities, threshold):
    expected, outputs = predict(model, encode(model, records), threshold)
    if model.schema.target.classes:
        assert list(predictions) == expected
    np.testing.assert_allclose(np.transpose(probabilities or [predictions]), outputs, rtol=1e-12, atol=1e-12)
