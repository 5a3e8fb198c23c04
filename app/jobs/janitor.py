"""Remove the files that crashes, late workers and other replicas' deletes leave behind."""

import shutil
import time
from contextlib import suppress

from sqlalchemy import delete, select

from app.models.files import PREDICTORS, delete_predictor
from app.settings import data_folder
from app.storage.blobs import SCRATCH, blobs, local_files
from app.storage.database import engine, fetch
from app.storage.tables import models, trash

_TRASH_SECONDS = 30  # A worker may write for a moment after its job is cancelled.
_SCRATCH_SECONDS = 6 * 3600


def empty_trash() -> None:
    is_old = trash.c.since < time.time() - _TRASH_SECONDS
    for item in fetch(select(trash.c.folder).where(is_old).limit(200)):
        blobs().delete(item.folder)
        with engine(durable=False).begin() as connection:
            connection.execute(delete(trash).where(is_old, trash.c.folder == item.folder))


def sweep_predictors() -> None:
    if here := {folder.name for folder in data_folder(PREDICTORS).iterdir()}:
        for model_id in here - {model.id for model in fetch(select(models.c.id))}:
            delete_predictor(model_id)


def sweep_scratch() -> None:
    for root in {blobs().root, local_files().root}:
        for folder in root.glob(f"{SCRATCH}/*"):
            with suppress(FileNotFoundError):
                if folder.stat().st_mtime < time.time() - _SCRATCH_SECONDS:
                    shutil.rmtree(folder)
