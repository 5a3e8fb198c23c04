"""The database's tables as they are today. A change here needs a migration."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, MetaData, String, Table

ACTIVE = ("queued", "running")  # the statuses of a model whose job has not ended

metadata = MetaData()

# One row, which every change raises first. That puts all changes in one order, and shows other replicas that one came.
revision = Table("revision", metadata, Column("number", BigInteger, nullable=False))

models = Table(
    "models",
    metadata,
    Column("id", String, primary_key=True),
    Column("position", BigInteger, nullable=False, unique=True),  # the revision that made it
    Column("created_at", Double, nullable=False),
    Column("status", String, nullable=False, index=True),
    Column("idempotency_key", String, unique=True),
    Column("request_digest", String),
    Column("spec", JSON),
    Column("dataset", String),  # null where the table came inline
    Column("alias", String),  # to point at the model once it is ready
    Column("alias_overtaken", Boolean, nullable=False, default=False),
    Column("progress", JSON),
    Column("summary", JSON, nullable=False),  # the Model's fields that have no column of their own
    Column("error", JSON),
    Column("schema", JSON),
    Column("artifact_digest", String),
)

datasets = Table(
    "datasets",
    metadata,
    Column("id", String, primary_key=True),
    Column("position", BigInteger, nullable=False, unique=True),
    Column("created_at", Double, nullable=False),
    Column("summary", JSON, nullable=False),
)

aliases = Table(
    "aliases",
    metadata,
    Column("name", String, primary_key=True),
    Column("position", BigInteger, nullable=False, unique=True),
    Column("model", String, nullable=False, index=True),
    Column("history", JSON, nullable=False),  # {"model", "moved_at"}, the present one first
)

replicas = Table(
    "replicas",
    metadata,
    Column("id", String, primary_key=True),
    Column("beats", BigInteger, nullable=False),
)

# Blobs that no record needs any more. Listed in the transaction that frees them, so that no crash leaves one behind.
trash = Table(
    "trash",
    metadata,
    Column("folder", String, nullable=False),
    Column("since", Double, nullable=False),
)
