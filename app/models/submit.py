"""Bring a model into being: as a job to run, or ready-made."""

import time
from typing import Any

import orjson

from app.datasets.records import find_dataset, store_table
from app.intake.posted import Posted, read_request
from app.intake.upload import Upload
from app.limits import ceilings
from app.models.files import model_folder, store_model, upload_folder
from app.models.records import accept_job, add_ready_model, describe_model, find_model, repeated_job
from app.models.schemas import TrainingRequest
from app.names import new_id
from app.settings import settings
from app.storage.blobs import blobs, deleted_on_error, sha256_of
from core.data.detect import type_for_training
from core.data.names import Header
from core.data.roles import named_columns
from core.model.model import Model
from core.spec import TrainingSpec
from core.train import check_spec


def submit_job(upload: Upload, idempotency_key: str | None) -> str:
    """Refuse what can be refused now, store the table, and give the id of the model to come."""
    started, model_id = time.monotonic(), new_id("m")
    posted = read_request(upload, TrainingRequest)
    request, spec = posted.fields, posted.fields.spec()
    check_spec(spec, ceilings())
    # A dataset's id fixes its table, and it may have been deleted since the first request.
    sent_table = None if request.dataset else posted.sha256()
    asked = sha256_of(orjson.dumps([request.model_dump(mode="json"), sent_table], option=orjson.OPT_SORT_KEYS))
    if earlier := repeated_job(idempotency_key, asked):
        return earlier
    with deleted_on_error(upload_folder(model_id)):
        _secure_table(model_id, posted, spec)
        digest = sent_table or posted.sha256()
        summary = spec.model_dump(mode="json", include={"algorithm", "task", "target", "params"})
        summary |= {"table_sha256": digest, "timings": {"read_s": time.monotonic() - started}, "warnings": []}
        columns: dict[str, Any] = {"spec": spec.model_dump(mode="json", exclude_unset=True), "summary": summary}
        columns |= {"idempotency_key": idempotency_key, "request_digest": asked}
        accepted = accept_job(model_id, columns | {"dataset": request.dataset, "alias": request.alias})
    if accepted != model_id:
        blobs().delete(upload_folder(model_id))
    return accepted


def publish_model(model: Model, summary: dict[str, Any], alias: str | None = None) -> dict[str, Any]:
    """Add a model that needs no job, and give its Model. `summary` holds `size`, and any other fields of a `Report`."""
    model_id = new_id("m")
    with deleted_on_error(model_folder(model_id)):
        add_ready_model(model_id, store_model(model_id, model, {"warnings": [], **summary}), alias)
    return describe_model(find_model(model_id))


def _secure_table(model_id: str, posted: Posted[TrainingRequest], spec: TrainingSpec) -> None:
    """Check the spec against the table and put it where a worker finds it."""
    if posted.fields.dataset is None:
        store_table(upload_folder(model_id), type_for_training(posted.raw(), spec, settings().threads))
    else:
        columns = find_dataset(posted.fields.dataset).summary["columns"]
        named_columns(Header([column["name"] for column in columns]), spec)
