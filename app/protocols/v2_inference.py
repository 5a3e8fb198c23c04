"""Answer one inference request of the Open Inference Protocol. All of this blocks: call it through `offload`."""

from io import BytesIO
from typing import Any
from uuid import uuid4

from fastapi import Response
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from app.intake.posted import read_whole_body
from app.intake.upload import Upload
from app.limits import table_limits
from app.models.served import ServedModel
from app.predictions.inference import Answers, DecisionOptions
from app.predictions.scoring import Scoring
from app.protocols.tensors import BINARY_SIZE, Parameters, Tensor, TensorType, datatype_of, label_array, pack
from app.responses import JSON, to_json
from app.tables.documents import parse_json
from core.data.cells import quote, quote_some
from core.data.options import ReadOptions
from core.data.raw import RawTable
from core.data.schema import Schema, Target
from core.errors import InputError

JSON_LENGTH = "Inference-Header-Content-Length"
BINARY = "application/octet-stream"


class WantedOutput(BaseModel):
    name: str = Field(description="`predict` or `predict_proba`.")
    parameters: Parameters = {}


class InferenceRequest(BaseModel):
    id: str | None = Field(None, max_length=1000, description="Comes back in the answer.")
    parameters: Parameters = {}
    inputs: list[Tensor] = Field(min_length=1, description="One for each feature, or one matrix of all, in order.")
    outputs: list[WantedOutput] | None = Field(None, description="The outputs to give; all if left out.")


class InferenceResponse(BaseModel):
    model_name: str = Field(description="The id or alias that was asked for.")
    model_version: str = Field(description="The id of the model that answered.")
    id: str = Field(description="The request's, or a new one.")
    parameters: Parameters
    outputs: list[Tensor] = Field(description="`predict`, and for a classifier `predict_proba`.")


def input_types(schema: Schema) -> list[TensorType]:
    return [
        TensorType(
            name=each.name, datatype="BYTES" if each.type == "date" else datatype_of(each.categories), shape=[-1, 1]
        )
        for each in schema.features
    ]


def output_types(target: Target) -> list[TensorType]:
    predict = TensorType(name="predict", datatype=datatype_of(target.classes), shape=[-1, 1])
    probabilities = TensorType(name="predict_proba", datatype="FP64", shape=[-1, len(target.classes)])
    return [predict, probabilities] if target.classes else [predict]


def infer_tensors(
    scoring: Scoring, upload: Upload, options: DecisionOptions, name: str, json_length: int | None
) -> Response:
    model, body = scoring.model, read_whole_body(upload)
    length = len(body) if json_length is None else json_length
    request = InferenceRequest.model_validate(parse_json(body[:length], "The JSON body"))
    wanted = _wanted_outputs(request, model.schema.target)
    answers = scoring.whole(
        _table(request.inputs, BytesIO(body[length:]), model), options.overridden(request.parameters)
    )
    arrays, outputs, packed = _arrays(answers, model.schema.target), [], []
    for output, is_binary in wanted:
        values = arrays[output.name]
        outputs.append(output.model_dump() | {"shape": values.shape})
        if is_binary:
            packed.append(pack(values))
            outputs[-1]["parameters"] = {BINARY_SIZE: len(packed[-1])}
        else:
            outputs[-1]["data"] = values.ravel().tolist()
    head = to_json(
        {
            "model_name": name,
            "model_version": model.id,
            "id": str(uuid4()) if request.id is None else request.id,
            "parameters": _notes(model.schema.target, scoring.warnings),
            "outputs": outputs,
        }
    )
    response = upload.answer([head, *packed], BINARY if packed else JSON)
    if packed:
        response.headers[JSON_LENGTH] = str(len(head))
    return response


def _table(inputs: list[Tensor], binary: BytesIO, model: ServedModel) -> RawTable:
    table_limits().check_columns(len(inputs))
    first, features = inputs[0], [feature.name for feature in model.schema.features]
    if len(inputs) == 1 and first.shape[1:] == [len(features)] and first.name not in features:
        cells = first.cells(binary)
        return RawTable.of_columns(features, [cells[n :: len(features)] for n in range(len(features))], ReadOptions())
    for tensor in inputs:
        if tensor.shape not in ([first.shape[0]], [first.shape[0], 1]):
            raise InputError(
                f"The input {quote(tensor.name)} has the shape {tensor.shape}. Send an input of {first.shape[0]:,} "
                f"rows and one column for each feature, or one input whose columns are {quote_some(features, 30)}.",
                ("inputs",),
            )
    return RawTable.of_columns([each.name for each in inputs], [each.cells(binary) for each in inputs], ReadOptions())


def _wanted_outputs(request: InferenceRequest, target: Target) -> list[tuple[TensorType, bool]]:
    """Each once, with whether it is wanted as binary data."""
    known = {output.name: output for output in output_types(target)}
    wanted = {output.name: output.parameters for output in request.outputs or ()} or {name: {} for name in known}
    for name in wanted.keys() - known.keys():
        raise InputError(f"The model has no output {quote(name)}, only {quote_some(list(known))}.", ("outputs",))
    by_default = request.parameters.get("binary_data_output")
    return [(known[name], parameters.get("binary_data", by_default) is True) for name, parameters in wanted.items()]


def _arrays(answers: Answers, target: Target) -> dict[str, NDArray[Any]]:
    if answers.probabilities is None:
        return {"predict": answers.predictions[:, None]}
    return {"predict": label_array(target.classes)[answers.predictions, None], "predict_proba": answers.probabilities}


def _notes(target: Target, warnings: list[str]) -> dict[str, str]:
    """As JSON text, since a parameter cannot be a list."""
    notes = {"classes": target.classes, "warnings": warnings}
    return {name: to_json(values).decode() for name, values in notes.items() if values}
