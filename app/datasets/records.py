"""A dataset's record, and its table among the blobs."""

import time
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import delete, insert, select

from app.errors import ServiceError
from app.names import is_name
from app.storage.blobs import blobs
from app.storage.database import Change, Record, changing, fetch
from app.storage.tables import ACTIVE, datasets, models
from core.data.typed import TypedTable


def dataset_folder(dataset_id: str) -> str:
    return f"datasets/{dataset_id}"


def store_table(folder: str, table: TypedTable) -> None:
    with blobs().draft() as draft:
        table.save(draft)
        blobs().put(f"{folder}/table", draft)


def load_table(folder: str) -> TypedTable:
    try:
        with blobs().reading(f"{folder}/table") as path:
            return TypedTable.load(path)
    except FileNotFoundError as error:
        raise ServiceError(
            500, f"The stored table {folder} is missing. Replicas and workers must share one TREESERVE_STORAGE_URL."
        ) from error


def add_dataset(dataset_id: str, summary: dict[str, Any]) -> Record:
    with changing() as change:
        values = {"id": dataset_id, "position": change.revision, "created_at": time.time(), "summary": summary}
        change.connection.execute(insert(datasets), values)
        return find_dataset(dataset_id, change)


def find_dataset(dataset_id: str, change: Change | None = None) -> Record:
    found = fetch(select(datasets).where(datasets.c.id == dataset_id), change) if is_name(dataset_id) else []
    if not found:
        raise ServiceError(404, f"There is no dataset {dataset_id!r}. GET /datasets lists them.")
    return found[0]


def describe_dataset(dataset: Record) -> dict[str, Any]:
    return {"id": dataset.id, **dataset.summary, "created_at": datetime.fromtimestamp(dataset.created_at, UTC)}


def delete_dataset(dataset_id: str) -> None:
    with changing() as change:
        find_dataset(dataset_id, change)
        users = select(models.c.id).where(models.c.status.in_(ACTIVE), models.c.dataset == dataset_id).limit(1)
        for job in fetch(users, change):
            raise ServiceError(409, f"The job of model {job.id} needs this dataset. Wait for it, or cancel it.")
        change.connection.execute(delete(datasets).where(datasets.c.id == dataset_id))
        change.free(dataset_folder(dataset_id))
