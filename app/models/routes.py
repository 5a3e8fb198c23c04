"""The routes that start, watch, stop and remove models."""

from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Header, Query, Response

from app.errors import Problem, problem
from app.examples import CUSTOMERS
from app.intake.upload import Received
from app.models.catalog import ModelName
from app.models.records import cancel_job, delete_model, describe_model, find_model
from app.models.schemas import ModelView, TrainingRequest
from app.models.submit import submit_job
from app.models.waiting import wait_for_job
from app.offload import offload
from app.openapi import table_body
from app.paging import Page, Paging, page_of
from app.responses import json_response, problem_response
from app.storage.tables import models

router = APIRouter(prefix="/models", tags=["Models"])

Wait = Annotated[
    float, Query(ge=0, le=86_400, description="Hold the answer until the job ends, for this many seconds.")
]
IdempotencyKey = Annotated[
    str | None, Header(max_length=255, description="Any text. A repeat with the same key gives the first one's model.")
]

_EXAMPLE = {"target": "churned", "alias": "churn", "search": {"grid": {"max_depth": [1, 2, 3]}}, "data": CUSTOMERS}


@router.post(
    "",
    status_code=202,
    response_model=ModelView,
    response_description="The job is accepted, and has not ended.",
    responses={201: {"model": ModelView, "description": "The model is ready."}},
    openapi_extra=table_body(TrainingRequest, _EXAMPLE, raw=False),
)
async def train_model(upload: Received, wait: Wait = 0, idempotency_key: IdempotencyKey = None) -> Response:
    """Start a training job. Once accepted it is run to its end, even if the service is restarted."""
    model_id = await offload(submit_job, upload, idempotency_key, heavy=upload.is_large)
    model = await wait_for_job(model_id, wait)
    headers = {"Location": f"/models/{model_id}"}
    if wait and model.status == "failed":
        return problem_response(Problem(**model.error), headers)
    if wait and model.status == "cancelled":
        return problem_response(problem(409, f"The job of model {model_id} was cancelled."), headers)
    status = 201 if wait and model.status == "ready" else 202
    return json_response(await to_thread.run_sync(describe_model, model), status, headers)


@router.get("", response_model=Page[ModelView])
def list_models(paging: Paging) -> Response:
    """Models, newest first."""
    return json_response(dict(page_of(models, paging, describe_model)))


@router.get("/{model}", response_model=ModelView)
async def get_model(model: ModelName, wait: Wait = 0) -> Response:
    """A model's status, columns, parameters and scores."""
    return json_response(await to_thread.run_sync(describe_model, await wait_for_job(model, wait)))


@router.post("/{model}/cancel", response_model=ModelView)
def cancel_model(model: ModelName) -> Response:
    """Stop a job that is queued or running."""
    cancel_job(model)
    return json_response(describe_model(find_model(model)))


@router.delete("/{model}", status_code=204)
def remove_model(
    model: ModelName, force: Annotated[bool, Query(description="Remove the aliases that point at it too.")] = False
) -> None:
    """Remove a model, stopping its job if that is still going."""
    delete_model(model, force)
