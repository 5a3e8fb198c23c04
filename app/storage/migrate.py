"""Bring the database's tables up to this release."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import text

from app.storage.database import engine

# Replicas that start together take turns.
_LOCKS = {"sqlite": "BEGIN IMMEDIATE", "postgresql": "SELECT pg_advisory_xact_lock(hashtext('treeserve'))"}


def migrate() -> None:
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    with engine().begin() as connection:
        connection.execute(text(_LOCKS[connection.dialect.name]))
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
