"""The route that lists what can be trained."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from app.paging import Page, Paging
from core.data.schema import Task
from core.learners.registry import LEARNERS

router = APIRouter(tags=["Models"])


class Algorithm(BaseModel):
    name: str = Field(description="What to send as `algorithm`.")
    summary: str = Field(description="What it is.")
    tasks: list[Task] = Field(description="The tasks that it serves.")
    params: dict[str, Any] = Field(description="The JSON Schema of its `params`.")


@router.get("/algorithms")
def list_algorithms(paging: Paging) -> Page[Algorithm]:
    """Each algorithm, with its tasks and its parameters."""
    start = int(paging.cursor or 0)
    stop = start + paging.limit
    items = [
        Algorithm(name=name, summary=each.summary, tasks=list(each.tasks), params=each.params.model_json_schema())
        for name, each in list(LEARNERS.items())[start:stop]
    ]
    return Page(items=items, next=str(stop) if stop < len(LEARNERS) else None)
