"""A ready model as requests use it, each of its forms loaded on first use."""

from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

from anyio import Lock, to_thread

from app.models.files import load_artifact, load_predictor, store_predictor
from app.settings import settings
from app.storage.database import Record
from core.data.encoder import Encoder
from core.data.schema import Schema
from core.model.model import Model
from core.predict.predictor import Predictor

_LARGE_ARTIFACT_BYTES = 1 << 20

# Only predictors are shared between processes. A whole model is private memory, so few are kept.
_load_whole = lru_cache(maxsize=4)(load_artifact)


class ServedModel:
    """`model`, `predictor` and `encoder` may read files: use them from a thread or a helper, not the event loop."""

    def __init__(self, model_id: str, digest: str, schema: dict[str, Any], summary: dict[str, Any]) -> None:
        self.id, self.digest = model_id, digest
        self.schema = Schema.model_validate(schema)
        self.summary = summary  # the Model's JSON, but for what can change, such as its aliases
        self.is_loaded = False  # whether it can predict without reading a file
        self._loading = Lock()
        self._origin = model_id, digest, schema, summary

    @classmethod
    def of(cls, record: Record) -> ServedModel:
        return cls(record.id, record.artifact_digest, record.schema, record.summary)

    def __reduce__(self) -> tuple[Any, ...]:
        return ServedModel, self._origin

    @property
    def is_large(self) -> bool:
        return bool(self.summary["size"]["bytes"] > _LARGE_ARTIFACT_BYTES)

    @property
    def model(self) -> Model:
        return _load_whole(self.id, self.digest)

    @cached_property
    def predictor(self) -> Predictor:
        return _open_predictor(self.id, self.digest)

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.schema, self.predictor.used_features)

    async def load(self) -> None:
        """Get ready to predict, once however many requests ask at the same time."""
        if not self.is_loaded:
            async with self._loading:
                await to_thread.run_sync(getattr, self, "encoder")
                self.is_loaded = True


@lru_cache(maxsize=2)  # for helper processes, which get a new ServedModel with each call
def _open_predictor(model_id: str, digest: str) -> Predictor:
    """The first use on a machine writes the predictor's file, which keeps that out of the training job's time."""
    if predictor := load_predictor(model_id):
        return predictor
    predictor = Predictor.of(load_artifact(model_id, digest).estimator, settings().threads)
    with suppress(OSError):  # With a full disk, this process predicts from its own copy.
        store_predictor(model_id, predictor)
    return load_predictor(model_id) or predictor
