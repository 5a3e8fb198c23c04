"""A model's record, from its job's acceptance to its removal."""

import time
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import delete, func, insert, select, update

from app.aliases.records import aliases_of, delete_alias, offer_alias
from app.datasets.records import find_dataset
from app.errors import Problem, ServiceError
from app.models.files import Stored, delete_predictor, model_folder, upload_folder
from app.names import is_name
from app.settings import settings
from app.storage.database import Change, Record, changing, engine, fetch
from app.storage.tables import ACTIVE, aliases, models
from core.report import Report

Json = dict[str, Any]


def find_model(name: str, change: Change | None = None) -> Record:
    """By id or by alias, in one query, so that a move and a delete cannot fall between two."""
    pointed_at = select(aliases.c.model).where(aliases.c.name == name).scalar_subquery()
    query = select(models).where(models.c.id == func.coalesce(pointed_at, name))
    found = fetch(query, change) if is_name(name) else []
    if not found:
        raise ServiceError(404, f"There is no model or alias {name!r}.{_job_that_asks_for(name, change)}")
    return found[0]


def find_ready_model(name: str, change: Change | None = None) -> Record:
    model = find_model(name, change)
    if model.status in ACTIVE:
        raise ServiceError(409, f"Model {model.id} is still {model.status}. GET /models/{model.id}?wait=60 waits.")
    if model.status != "ready":
        outcome = f"failed: {model.error['detail']}" if model.error else "was cancelled."
        raise ServiceError(409, f"Model {model.id} is not ready, since its job {outcome}")
    return model


def describe_model(model: Record) -> Json:
    """The Model of the HTTP contract."""
    return {
        "id": model.id,
        "aliases": aliases_of(model.id),
        "status": model.status,
        "progress": model.progress,
        **dict.fromkeys(Report.model_fields),
        "dataset": model.dataset,
        "table_sha256": None,
        **model.summary,
        "error": model.error,
        "created_at": datetime.fromtimestamp(model.created_at, UTC),
    }


def accept_job(model_id: str, columns: Json) -> str:
    """Record a job, which a supervisor then queues. Gives its id, or the earlier one's if this request is a repeat."""
    with changing() as change:
        if earlier := repeated_job(columns["idempotency_key"], columns["request_digest"], change):
            return earlier
        if columns["dataset"]:
            find_dataset(columns["dataset"], change)
        queued = change.connection.execute(select(func.count()).where(models.c.status == "queued")).scalar_one()
        if queued >= settings().max_queued_jobs:
            raise ServiceError(429, f"The queue is full, with {queued:,} waiting. Try later.", {"Retry-After": "5"})
        _insert(change, model_id, columns)
    return model_id


def repeated_job(idempotency_key: str | None, request_digest: str, change: Change | None = None) -> str | None:
    if not idempotency_key:
        return None
    for earlier in fetch(select(models).where(models.c.idempotency_key == idempotency_key), change):
        if earlier.request_digest != request_digest:
            raise ServiceError(422, f"This Idempotency-Key came with another request, for model {earlier.id}.")
        return str(earlier.id)
    return None


def add_ready_model(model_id: str, stored: Stored, alias: str | None) -> None:
    with changing() as change:
        _insert(change, model_id, {"alias": alias, "summary": {}})
        _make_ready(change, find_model(model_id, change), stored)


def record_progress(model_id: str, progress: Json) -> None:
    running = update(models).where(models.c.id == model_id, models.c.status.in_(ACTIVE))
    with engine(durable=False).begin() as connection:
        connection.execute(running.values(status="running", progress=progress))


def active_job(model_id: str, change: Change | None = None) -> Record | None:
    return next(iter(fetch(select(models).where(models.c.id == model_id, models.c.status.in_(ACTIVE)), change)), None)


def end_job(model_id: str, outcome: Stored | Problem) -> None:
    """The first outcome stands. One for a model that was cancelled or deleted meanwhile leaves no trace."""
    with changing() as change:
        job = active_job(model_id, change)
        if job is None:
            if not fetch(select(models.c.id).where(models.c.id == model_id, models.c.status == "ready"), change):
                change.free(model_folder(model_id))
        elif isinstance(outcome, Problem):
            _abandon(change, job, status="failed", error=outcome.model_dump())
        else:
            _make_ready(change, job, outcome)
            _free_upload(change, job)


def cancel_job(name: str) -> None:
    with changing() as change:
        model = find_model(name, change)
        if model.status in ACTIVE:
            _abandon(change, model, status="cancelled")
        elif model.status != "cancelled":
            raise ServiceError(409, f"The job of model {model.id} has ended: it is {model.status}.")


def delete_model(name: str, force: bool) -> None:
    with changing() as change:
        model = find_model(name, change)
        names = aliases_of(model.id, change)
        if names and not force:
            raise ServiceError(
                409,
                f"The alias {names[0]!r} points at model {model.id}. Move or delete the alias first, "
                "or add ?force=true to delete both.",
            )
        for alias in names:
            delete_alias(change, alias)
        change.connection.execute(delete(models).where(models.c.id == model.id))
        change.free(model_folder(model.id))
        if model.status in ACTIVE:
            _free_upload(change, model)
    delete_predictor(model.id)  # Other machines' janitors delete theirs.


def _job_that_asks_for(alias: str, change: Change | None) -> str:
    query = select(models.c.id).where(models.c.status.in_(ACTIVE), models.c.alias == alias).limit(1)
    for job in fetch(query, change) if is_name(alias) else []:
        return f" Model {job.id} takes that alias once it is ready."
    return " GET /models lists them."


def _insert(change: Change, model_id: str, columns: Json) -> None:
    queued = {"status": "queued", "progress": {"stage": "queued", "done": 0, "total": 1}}
    first = {"id": model_id, "position": change.revision, "created_at": time.time()}
    change.connection.execute(insert(models), first | queued | columns)


def _make_ready(change: Change, job: Record, stored: Stored) -> None:
    summary = job.summary | stored.summary
    summary["warnings"] = [*summary["warnings"], *offer_alias(change, job, stored.schema)]
    if intake := job.summary.get("timings"):
        timings = stored.summary["timings"]
        read_s, total_s = intake["read_s"] + timings["read_s"], intake["read_s"] + time.time() - job.created_at
        summary["timings"] = {
            stage: round(seconds, 6) for stage, seconds in (timings | {"read_s": read_s, "total_s": total_s}).items()
        }
    ready = {"status": "ready", "progress": {"stage": "training", "done": 1, "total": 1}}
    values = ready | stored._asdict() | {"summary": summary}
    change.connection.execute(update(models).where(models.c.id == job.id), values)


def _abandon(change: Change, job: Record, **values: Any) -> None:
    change.connection.execute(update(models).where(models.c.id == job.id), values)
    change.free(model_folder(job.id))
    _free_upload(change, job)


def _free_upload(change: Change, job: Record) -> None:
    if job.dataset is None:
        change.free(upload_folder(job.id))
