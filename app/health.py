"""The routes that a load balancer polls."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from app.compiling import is_compiled
from app.errors import ServiceError

router = APIRouter(tags=["Service"])


class Health(BaseModel):
    status: Literal["ok"] = Field("ok", description="Always `ok`: the HTTP status is the answer.")


@router.get("/health")
async def health() -> Health:
    """The process is alive."""
    return Health()


@router.get("/ready")
async def ready() -> Health:
    """No request will wait for the compiler. Loaded models need no database, so that is not checked."""
    if not is_compiled():
        raise ServiceError(503, "The engine is being compiled for this CPU, which happens once.", {"Retry-After": "5"})
    return Health()
