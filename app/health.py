"""The routes that a load balancer polls."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

router = APIRouter(tags=["Service"])


class Health(BaseModel):
    status: Literal["ok"] = Field("ok", description="Always `ok`: the HTTP status is the answer.")


@router.get("/health")
async def health() -> Health:
    """The process is alive."""
    return Health()


@router.get("/ready")
async def ready() -> Health:
    """The process can predict. It loads its kernels before it listens, and loaded models need no database."""
    return Health()
