"""Connect to SQLite or PostgreSQL, and make each change in one ordered transaction."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import orjson
from sqlalchemy import URL, Connection, Engine, Row, Select, create_engine, event, insert, make_url, select, update

from app.errors import ServiceError
from app.settings import data_folder, settings
from app.storage.bell import bell
from app.storage.blobs import blobs
from app.storage.tables import revision, trash

Record = Row[*tuple[Any, ...]]
Query = Select[*tuple[Any, ...]]

# Without these, a database that vanishes from the network holds each request for minutes.
_POSTGRESQL = {"connect_args": {"connect_timeout": 3, "tcp_user_timeout": 10_000}, "pool_pre_ping": True}
_SQLITE = {"connect_args": {"timeout": 30}}


@dataclass
class Change:
    connection: Connection
    revision: int
    freed: list[str] = field(default_factory=list)

    def free(self, folder: str) -> None:
        """Delete a folder of blobs once this change is committed."""
        self.connection.execute(insert(trash).values(folder=folder, since=time.time()))
        self.freed.append(folder)


def database_url() -> URL:
    if not (given := settings().database_url):
        return URL.create("sqlite", database=str(data_folder() / "treeserve.db"))
    url = make_url(given)
    return url.set(drivername="postgresql+psycopg") if url.drivername.startswith("postgres") else url


@cache
def engine(durable: bool = True) -> Engine:
    """An engine that is not `durable` saves SQLite an fsync a commit, and may lose the last ones if power fails."""
    url = database_url()
    is_sqlite = url.get_backend_name() == "sqlite"
    made = create_engine(
        url,
        json_serializer=lambda value: orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode(),
        json_deserializer=orjson.loads,
        hide_parameters=True,
        **(_SQLITE if is_sqlite else _POSTGRESQL),
    )

    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = "IMMEDIATE"
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")

    if is_sqlite:
        event.listen(made, "connect", configure)
    return made


@contextmanager
def changing() -> Iterator[Change]:
    """A transaction that runs alone, on all replicas together, and rings the bell once it is committed."""
    with engine().begin() as connection:
        raised = update(revision).values(number=revision.c.number + 1).returning(revision.c.number)
        change = Change(connection, connection.execute(raised).scalar_one())
        yield change
    bell().ring()
    with suppress(OSError, ServiceError):  # The janitor tries again.
        for folder in change.freed:
            blobs().delete(folder)


def fetch(query: Query, change: Change | None = None) -> list[Record]:
    if change:
        return list(change.connection.execute(query))
    with engine().connect() as connection:
        return list(connection.execute(query))


def current_revision() -> int:
    return int(fetch(select(revision))[0].number)
