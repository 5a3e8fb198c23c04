"""Assemble the HTTP application of one serving process."""

import asyncio
import gc
import multiprocessing
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Depends, FastAPI
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from app import health
from app.access import Guard
from app.aliases import routes as aliases
from app.datasets import routes as datasets
from app.exports import explaining, showing, transfer
from app.models import algorithms
from app.models import routes as models
from app.models.catalog import catalog
from app.models.waiting import release_waiters_when_stopping
from app.monitoring import metrics
from app.monitoring.logs import configure_logs
from app.monitoring.requests import Monitor
from app.monitoring.tally import tally
from app.openapi import DESCRIPTION, VERSION, complete_openapi
from app.predictions import routes as predictions
from app.predictions.fast import FastPredictions
from app.processes import exit_with_parent
from app.protocols import mlflow, v2
from app.queries import refuse_unknown_query
from app.responses import answer_errors_with_problems
from app.splits import routes as splits
from app.tuning import routes as tuning
from app.web import routes as web
from core.warmup import warm_prediction

ROUTERS = (
    models.router,
    predictions.router,
    tuning.router,
    showing.router,
    explaining.router,
    transfer.router,
    splits.router,
    datasets.router,
    aliases.router,
    algorithms.router,
)
# Browsers, probes and other programs' clients add query parameters of their own.
LENIENT_ROUTERS = v2.router, mlflow.router, health.router, metrics.router, web.router


def create_app() -> ASGIApp:
    """The layers stand outside FastAPI's, so that the short cut skips those and every 500 is counted."""
    configure_logs()
    return Monitor(Guard(FastPredictions(create_api())))


def create_api() -> FastAPI:
    app = FastAPIOffline(
        title="treeserve",
        version=VERSION,
        description=DESCRIPTION,
        redoc_url=None,
        static_url="/docs/static",
        lifespan=_lifespan,
        generate_unique_id_function=lambda route: route.name,
    )
    for router in ROUTERS:
        app.include_router(router, dependencies=[Depends(refuse_unknown_query)])
    for router in LENIENT_ROUTERS:
        app.include_router(router)
    answer_errors_with_problems(app)
    complete_openapi(app)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    if parent := multiprocessing.parent_process():
        exit_with_parent(parent.pid or 0)
    release_waiters_when_stopping()
    warm_prediction()
    gc.freeze()  # A full collection would otherwise stall predictions while it visits every imported object.
    gc.enable()
    sys.setswitchinterval(0.0005)  # The event loop waits this long for the GIL each time that a thread holds it.
    following = asyncio.create_task(catalog.follow_changes())
    publishing = asyncio.create_task(tally.keep_publishing())
    yield
    following.cancel()
    publishing.cancel()
