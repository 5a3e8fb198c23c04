"""The routes under /datasets."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from app.datasets.records import (
    add_dataset,
    dataset_folder,
    delete_dataset,
    describe_dataset,
    find_dataset,
    load_table,
    store_table,
)
from app.examples import CUSTOMERS
from app.intake.posted import TableFields, read_request
from app.intake.upload import Received, Upload
from app.names import new_id
from app.offload import offload
from app.openapi import table_body
from app.paging import Page, Paging, page_of
from app.responses import JSON, json_response, to_json
from app.settings import settings
from app.storage.blobs import deleted_on_error
from app.storage.tables import datasets
from core.data.detect import type_table
from core.data.typed import Description, TypedTable
from core.spec import ColumnType

router = APIRouter(prefix="/datasets", tags=["Datasets"])

DatasetId = Annotated[str, Path(description="The dataset's id.")]

_CELLS_AT_A_TIME = 5000  # few enough that predictions do not wait for the GIL


class DatasetRequest(TableFields):
    types: dict[str, ColumnType] = Field({}, description="Column types, in place of those detected.")


class Dataset(Description):
    id: str = Field(description="What to send as `dataset`, in place of a table.")
    sha256: str = Field(description="The SHA-256 of the table as it was sent.")
    created_at: datetime = Field(description="When it was stored.")


@router.post("", status_code=201, response_model=Dataset, openapi_extra=table_body(DatasetRequest, {"data": CUSTOMERS}))
async def create_dataset(upload: Received) -> Response:
    """Store a table once, to train on it many times. The answer says how each column was read."""
    return await offload(_store, upload, heavy=upload.is_large)


@router.get("", response_model=Page[Dataset])
def list_datasets(paging: Paging) -> Response:
    """Datasets, newest first."""
    return json_response(dict(page_of(datasets, paging, describe_dataset)))


@router.get("/{id}", response_model=Dataset)
def get_dataset(id: DatasetId) -> Response:
    """A dataset's columns, and how it was read."""
    return json_response(describe_dataset(find_dataset(id)))


@router.get("/{id}/rows", response_model=list[dict[str, Any]])
def get_rows(
    id: DatasetId,
    limit: Annotated[int | None, Query(ge=0, description="The most rows to give; all if left out.")] = None,
    offset: Annotated[int, Query(ge=0, description="The rows to pass over first.")] = 0,
) -> Response:
    """The rows as they were read, as a list of records."""
    table = load_table(dataset_folder(find_dataset(id).id))
    return StreamingResponse(_as_json(table, range(table.n_rows)[offset:][:limit]), media_type=JSON)


@router.delete("/{id}", status_code=204)
def remove_dataset(id: DatasetId) -> None:
    """Remove a dataset. Models trained on it stay."""
    delete_dataset(id)


def _store(upload: Upload) -> Response:
    posted = read_request(upload, DatasetRequest)
    table = type_table(posted.raw(), posted.fields.types, settings().threads)
    dataset_id = new_id("d")
    with deleted_on_error(dataset_folder(dataset_id)):
        store_table(dataset_folder(dataset_id), table)
        dataset = add_dataset(dataset_id, {**table.describe().model_dump(mode="json"), "sha256": posted.sha256()})
    return json_response(describe_dataset(dataset), 201, {"Location": f"/datasets/{dataset_id}"})


def _as_json(table: TypedTable, rows: range) -> Iterator[bytes]:
    step = max(_CELLS_AT_A_TIME // len(table.names), 1)
    yield b"["
    for start in rows[::step]:
        yield b"," * (start > rows.start) + to_json(table.records(start, min(start + step, rows.stop)))[1:-1]
    yield b"]"
