"""A model's files: its artifact and search result among the blobs, and its predictor on this machine."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from app.errors import ServiceError
from app.storage.blobs import blobs, local_files, sha256_of
from core.jit import fingerprint
from core.model.artifact import load_model, save_model
from core.model.model import Model
from core.predict.predictor import Predictor

PREDICTORS = "predictors"


class ModelFileError(ServiceError):
    """A file is gone or damaged. Most often the model was deleted a moment ago."""


class Stored(NamedTuple):
    """A model whose artifact is among the blobs, and what its record is to say."""

    artifact_digest: str
    schema: dict[str, Any]
    summary: dict[str, Any]


def model_folder(model_id: str) -> str:
    return f"models/{model_id}"


def upload_folder(model_id: str) -> str:
    """Where a table that was sent inline waits for its job."""
    return f"uploads/{model_id}"


def store_model(model_id: str, model: Model, summary: dict[str, Any]) -> Stored:
    """The artifact is named by its digest, so a job that runs twice cannot spoil the first result."""
    with blobs().draft() as draft:
        save_model(model, draft)
        digest, size = sha256_of(draft), {**summary["size"], "bytes": draft.stat().st_size}
        blobs().put(_artifact_key(model_id, digest), draft)
    return Stored(digest, model.schema.model_dump(mode="json"), summary | {"size": size})


@contextmanager
def reading_artifact(model_id: str, digest: str) -> Iterator[Path]:
    """The artifact as a local file, checked against its record before anything unpickles it."""
    remedy = "Restore it from a backup, or train the model again."
    try:
        with blobs().reading(_artifact_key(model_id, digest)) as path:
            if sha256_of(path) != digest:
                raise ModelFileError(503, f"The artifact of model {model_id} is corrupt. {remedy}")
            yield path
    except FileNotFoundError as error:
        raise ModelFileError(503, f"The artifact of model {model_id} is missing. {remedy}") from error


def load_artifact(model_id: str, digest: str) -> Model:
    with reading_artifact(model_id, digest) as path:
        return load_model(path)


def store_search(model_id: str, search: str) -> None:
    with blobs().draft() as draft:
        draft.write_text(search, encoding="utf-8")
        blobs().put(_search_key(model_id), draft)


def load_search(model_id: str) -> bytes | None:
    """The JSON of the search that chose this model; None if there was none."""
    try:
        with blobs().reading(_search_key(model_id)) as path:
            return path.read_bytes()
    except FileNotFoundError:
        return None


def store_predictor(model_id: str, predictor: Predictor) -> None:
    with local_files().draft() as draft:
        predictor.save(draft)
        local_files().put(f"{PREDICTORS}/{model_id}/{_layout()}-{sha256_of(draft)}", draft)


def load_predictor(model_id: str) -> Predictor | None:
    """Map the file that this machine's processes share; None unless this release wrote one and it is whole."""
    try:
        for path in (local_files().root / PREDICTORS / model_id).iterdir():
            if path.name.startswith(_layout()) and path.name.endswith(sha256_of(path)):
                return Predictor.load(path)
            path.unlink()
    except FileNotFoundError:
        pass
    return None


def delete_predictor(model_id: str) -> None:
    shutil.rmtree(local_files().root / PREDICTORS / model_id, ignore_errors=True)


def _layout() -> str:
    return fingerprint(Predictor.__module__)


def _artifact_key(model_id: str, digest: str) -> str:
    return f"{model_folder(model_id)}/{digest}.joblib"


def _search_key(model_id: str) -> str:
    return f"{model_folder(model_id)}/search.json"
