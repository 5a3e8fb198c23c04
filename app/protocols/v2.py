"""The routes of the Open Inference Protocol. A model's one version is its id."""

from typing import Annotated

from fastapi import APIRouter, Depends, Header, Path, Query, Request, Response
from pydantic import BaseModel, Field

from app.errors import ServiceError
from app.examples import CUSTOMER
from app.health import ready
from app.intake.upload import Received
from app.models.catalog import ModelName, ReadyModel
from app.models.served import ServedModel
from app.openapi import VERSION, json_body
from app.predictions.inference import DecisionOptions
from app.predictions.scoring import answer_with
from app.protocols.tensors import TensorType, datatype_of
from app.protocols.v2_inference import (
    BINARY,
    JSON_LENGTH,
    InferenceRequest,
    InferenceResponse,
    infer_tensors,
    input_types,
    output_types,
)

router = APIRouter(prefix="/v2", tags=["Open Inference Protocol"])

JsonLength = Annotated[
    int | None, Header(alias=JSON_LENGTH, ge=0, description="The length of the JSON, if binary tensors follow it.")
]

_VERSIONED = "/models/{model}/versions/{version}"
_EXAMPLE = {
    "inputs": [
        {"name": name, "shape": [1], "datatype": datatype_of([value]), "data": [value]}  # type: ignore[list-item]
        for name, value in CUSTOMER.items()
    ]
}


class Server(BaseModel):
    name: str = Field("treeserve", description="The server's name.")
    version: str = Field(VERSION, description="Its release.")
    extensions: list[str] = Field(["binary_tensor_data"], description="The protocol's extensions that it has.")


class Liveness(BaseModel):
    live: bool = Field(True, description="Always true: the HTTP status is the answer.")


class Readiness(Liveness):
    ready: bool = Field(True, description="Always true: the HTTP status is the answer.")


class ModelReadiness(BaseModel):
    name: str = Field(description="The id or alias that was asked for.")
    ready: bool = Field(True, description="Always true: a model that is not ready answers 400.")


class ModelMetadata(BaseModel):
    name: str = Field(description="The id or alias that was asked for.")
    versions: list[str] = Field(description="The model's id.")
    platform: str = Field("treeserve", description="What runs the model.")
    inputs: list[TensorType] = Field(description="One for each feature.")
    outputs: list[TensorType] = Field(description="`predict`, and for a classifier `predict_proba`.")


async def _versioned(found: ReadyModel, request: Request) -> ServedModel:
    if request.path_params.get("version", found.id) != found.id:
        raise ServiceError(404, f"The model's only version is its id, {found.id}. Name that one, or none.")
    return found


@router.get("")
@router.get("/", include_in_schema=False)
async def v2_server() -> Server:
    """The server's name, release and extensions."""
    return Server()


@router.get("/health/live")
async def v2_live() -> Liveness:
    """The process is alive."""
    return Liveness()


@router.get("/health/ready")
async def v2_ready() -> Readiness:
    """The process can predict."""
    await ready()
    return Readiness()


@router.get("/models/{model}")
@router.get(_VERSIONED, include_in_schema=False)
async def v2_model(model: ModelName, found: Annotated[ServedModel, Depends(_versioned)]) -> ModelMetadata:
    """A model's inputs and outputs."""
    inputs, outputs = input_types(found.schema), output_types(found.schema.target)
    return ModelMetadata(name=model, versions=[found.id], inputs=inputs, outputs=outputs)


@router.get("/models/{model}/ready", dependencies=[Depends(_versioned)])
@router.get(f"{_VERSIONED}/ready", dependencies=[Depends(_versioned)], include_in_schema=False)
async def v2_model_ready(model: ModelName) -> ModelReadiness:
    """The model can predict."""
    return ModelReadiness(name=model)


@router.post(
    "/models/{model}/infer",
    response_model=InferenceResponse,
    responses={200: {"content": {BINARY: {}}}},
    openapi_extra=json_body(InferenceRequest, _EXAMPLE),
)
async def v2_infer(
    model: ModelName, upload: Received, options: Annotated[DecisionOptions, Query()], json_length: JsonLength = None
) -> Response:
    """Predict from tensors, which match the model's features by name."""
    return await answer_with(model, infer_tensors, upload, options, model, json_length)


@router.post(f"{_VERSIONED}/infer", dependencies=[Depends(_versioned)], include_in_schema=False)
async def v2_infer_version(
    model: ModelName,
    version: Annotated[str, Path()],
    upload: Received,
    options: Annotated[DecisionOptions, Query()],
    json_length: JsonLength = None,
) -> Response:
    return await answer_with(version, infer_tensors, upload, options, model, json_length)
