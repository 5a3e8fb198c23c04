"""The routes under /aliases."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request
from pydantic import BaseModel, Field

from app.aliases.records import delete_alias, find_alias, move_alias, roll_back_alias
from app.intake.upload import small_body
from app.models.records import find_ready_model
from app.names import AliasName
from app.openapi import json_body
from app.paging import Page, Paging, page_of
from app.storage.database import Record, changing
from app.storage.tables import aliases
from core.data.schema import Frozen

router = APIRouter(prefix="/aliases", tags=["Aliases"])

_NAME = Path(description="The alias's name.", examples=["churn"])


class Move(BaseModel):
    model: str = Field(description="The model that the alias was pointed at.")
    moved_at: datetime = Field(description="When.")


class Alias(BaseModel):
    alias: str = Field(description="The name, which works wherever a model's id does.")
    model: str = Field(description="The id of the model that it points at.")
    history: list[Move] = Field(description="Its last 100 moves, the present one first. A rollback takes one off.")


class Destination(Frozen):
    model: str = Field(description="The id of a ready model, or another alias of one.")


async def _destination(request: Request) -> Destination:
    return Destination.model_validate_json(await small_body(request))


@router.get("")
def list_aliases(paging: Paging) -> Page[Alias]:
    """Aliases, newest first."""
    return page_of(aliases, paging, _describe)


@router.get("/{alias}")
def get_alias(alias: Annotated[str, _NAME]) -> Alias:
    """Where an alias points, and where it has pointed."""
    return _describe(find_alias(alias))


@router.put("/{alias}", openapi_extra=json_body(Destination, {"model": "churn"}))
def put_alias(alias: Annotated[AliasName, _NAME], to: Annotated[Destination, Depends(_destination)]) -> Alias:
    """Make or move an alias. Each request through it is answered wholly by the old model or by the new."""
    with changing() as change:
        move_alias(change, alias, find_ready_model(to.model, change).id)
        return _describe(find_alias(alias, change))


@router.post("/{alias}/rollback")
def roll_back(alias: Annotated[str, _NAME]) -> Alias:
    """Undo the alias's last move. Repeat it to go further back."""
    with changing() as change:
        roll_back_alias(change, alias)
        return _describe(find_alias(alias, change))


@router.delete("/{alias}", status_code=204)
def remove_alias(alias: Annotated[str, _NAME]) -> None:
    """Remove an alias. Its model stays."""
    with changing() as change:
        delete_alias(change, alias)


def _describe(record: Record) -> Alias:
    return Alias(alias=record.name, model=record.model, history=record.history)
