"""Lists that come a page at a time, newest first."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, Field
from sqlalchemy import Table, select

from app.storage.database import Record, fetch

Cursor = Annotated[str | None, Field(pattern=r"^[0-9]{1,18}$", description="The `next` of the page before.")]


class Page[Item](BaseModel):
    items: list[Item] = Field(description="This page's part of the list.")
    next: str | None = Field(description="The `cursor` of the next page; null on the last.")


class PageOptions(BaseModel):
    limit: int = Field(100, ge=1, le=1000, description="The most items to give.")
    cursor: Cursor = None


Paging = Annotated[PageOptions, Query()]


def page_of[Item](table: Table, paging: PageOptions, describe: Callable[[Record], Item]) -> Page[Item]:
    query = select(table).order_by(table.c.position.desc()).limit(paging.limit + 1)
    records = fetch(query.where(table.c.position < int(paging.cursor)) if paging.cursor else query)
    shown = records[: paging.limit]
    cursor = str(shown[-1].position) if len(records) > paging.limit else None
    return Page(items=[describe(record) for record in shown], next=cursor)
