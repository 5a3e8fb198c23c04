"""The models that this process has in memory, by id and by alias, kept true to the database."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Annotated

from anyio import to_thread
from fastapi import Depends, Path
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from app.models.files import ModelFileError
from app.models.records import find_ready_model
from app.models.served import ServedModel
from app.settings import settings
from app.storage.bell import bell
from app.storage.database import current_revision, fetch
from app.storage.tables import aliases, models

_POLL_SECONDS = 0.25


class Catalog:
    """Belongs to the event loop. The bell tells it of this machine's changes at once, and a poll of the others'."""

    def __init__(self) -> None:
        self._models: dict[str, ServedModel] = {}  # by id, the least recently used first
        self._aliases: dict[str, str] = {}
        self._heard: int | None = None
        self._revision: int | None = None
        self._refreshing = asyncio.Lock()

    def __len__(self) -> int:
        return len(self._models)

    def current(self, name: str) -> ServedModel | None:
        """The model, if it is in memory and nothing has changed since that was checked."""
        if bell().tone != self._heard:
            return None
        model = self._models.pop(self._aliases.get(name, name), None)
        if model is not None:
            self._models[model.id] = model
        return model

    async def find(self, name: str) -> ServedModel:
        """Raises a 404 or a 409 unless the name is that of a ready model."""
        if (model := self.current(name)) or (model := await self._refreshed(name)):
            return model
        heard = bell().tone
        model = await to_thread.run_sync(lambda: ServedModel.of(find_ready_model(name)))
        if heard == bell().tone == self._heard:
            return self._keep(name, model)
        async with self._refreshing:  # The change may have been to this model, so check it before its next use.
            self._heard, model = None, self._keep(model.id, model)
        await self._refreshed(name)
        return model

    async def use[Result](self, name: str, action: Callable[[ServedModel], Awaitable[Result]]) -> Result:
        """Act on a loaded model. If it is deleted meanwhile and the name has moved to another, act on that one."""
        model = await self.find(name)
        while True:
            try:
                await model.load()
                return await action(model)
            except ModelFileError:
                bell().ring()  # The delete may have been another replica's, and not be known here yet.
                failed, model = model, await self.find(name)
                if model.id == failed.id:
                    raise

    async def follow_changes(self) -> None:
        """Ring the bell for changes that other replicas made, and let go of deleted models."""
        while True:
            with suppress(SQLAlchemyError):
                revision = await to_thread.run_sync(current_revision, abandon_on_cancel=True)
                if revision != self._revision:
                    self._revision = revision
                    bell().ring()
                    await self._refreshed("")
            await asyncio.sleep(_POLL_SECONDS)

    async def _refreshed(self, name: str) -> ServedModel | None:
        asked = bell().tone
        async with self._refreshing:
            if self._heard not in (asked, tone := bell().tone):
                await self._refresh()
                self._heard = tone
        return self._models.get(self._aliases.get(name, name))

    async def _refresh(self) -> None:
        if not self._models:
            self._aliases.clear()
            return
        pointed = models.outerjoin(aliases, aliases.c.model == models.c.id)
        query = select(models.c.id, aliases.c.name).select_from(pointed).where(models.c.id.in_(list(self._models)))
        try:
            found = await to_thread.run_sync(fetch, query)
        except SQLAlchemyError:  # Loaded models go on predicting, and are checked once the database is back.
            self._revision = None
            return
        alive = {row.id for row in found}
        self._models = {model_id: model for model_id, model in self._models.items() if model_id in alive}
        self._aliases = {row.name: row.id for row in found if row.name}

    def _keep(self, name: str, model: ServedModel) -> ServedModel:
        model = self._models.setdefault(model.id, model)
        if name != model.id:
            self._aliases[name] = model.id
        if len(self._models) > settings().max_loaded_models:
            del self._models[next(iter(self._models))]
        return model


catalog = Catalog()

ModelName = Annotated[str, Path(description="A model's id, or an alias.", examples=["churn"])]


async def _ready_model(model: ModelName) -> ServedModel:
    return await catalog.find(model)


ReadyModel = Annotated[ServedModel, Depends(_ready_model)]
