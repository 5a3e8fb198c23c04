"""Create the first tables."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, String

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table("revision", Column("number", BigInteger, nullable=False))
    op.execute("INSERT INTO revision (number) VALUES (0)")
    op.create_table(
        "models",
        Column("id", String, primary_key=True),
        Column("position", BigInteger, nullable=False, unique=True),
        Column("created_at", Double, nullable=False),
        Column("status", String, nullable=False, index=True),
        Column("idempotency_key", String, unique=True),
        Column("request_digest", String),
        Column("spec", JSON),
        Column("dataset", String),
        Column("alias", String),
        Column("alias_overtaken", Boolean, nullable=False),
        Column("progress", JSON),
        Column("summary", JSON, nullable=False),
        Column("error", JSON),
        Column("schema", JSON),
        Column("artifact_digest", String),
    )
    op.create_table(
        "datasets",
        Column("id", String, primary_key=True),
        Column("position", BigInteger, nullable=False, unique=True),
        Column("created_at", Double, nullable=False),
        Column("summary", JSON, nullable=False),
    )
    op.create_table(
        "aliases",
        Column("name", String, primary_key=True),
        Column("position", BigInteger, nullable=False, unique=True),
        Column("model", String, nullable=False, index=True),
        Column("history", JSON, nullable=False),
    )
    op.create_table("replicas", Column("id", String, primary_key=True), Column("beats", BigInteger, nullable=False))
    op.create_table("trash", Column("folder", String, nullable=False), Column("since", Double, nullable=False))
