"""MLflow's scoring format."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from app.errors import ServiceError
from app.examples import CUSTOMER
from app.intake.posted import CURLS_DEFAULT, Posted, TableFields, read_json, read_request
from app.intake.upload import Received, Upload
from app.models.catalog import ModelName
from app.openapi import json_body
from app.predictions.batch import FILE_FORMATS
from app.predictions.inference import DecisionOptions, as_json
from app.predictions.scoring import Scoring, answer_with
from app.responses import JSON, to_json
from core.data.raw import RawTable
from core.data.schema import Frozen, Label

router = APIRouter(tags=["MLflow"])

_FORMS = ("dataframe_split", "dataframe_records", "instances", "inputs")
_FILES = [each.media_type for each in FILE_FORMATS.values()]
_UTF_8 = ("", "charset=utf-8", 'charset="utf-8"')


class Split(Frozen):
    columns: list[Any] | None = Field(None, description="The columns' names; if left out, the features in order.")
    data: list[Any] = Field(description="Rows, each a list of values.")
    index: list[Any] | None = Field(None, description="Ignored.")


class Invocation(BaseModel):
    """Exactly one of the first four."""

    dataframe_split: Split | None = Field(None, description="A table as pandas writes it with `orient='split'`.")
    dataframe_records: list[Any] | None = Field(None, description="A list of records.")
    instances: list[Any] | dict[str, Any] | None = Field(None, description="A list of records or of rows.")
    inputs: list[Any] | dict[str, Any] | None = Field(None, description="Lists by column, records, or one record.")
    params: dict[str, Any] | None = Field(None, description="The query's options may be given here instead.")


class Scored(BaseModel):
    predictions: list[Label] = Field(description="Each row's class or number.")


@router.post(
    "/models/{model}/invocations", response_model=Scored, openapi_extra=json_body(Invocation, {"instances": [CUSTOMER]})
)
async def invocations(model: ModelName, upload: Received, options: Annotated[DecisionOptions, Query()]) -> Response:
    """Predict from the JSON, CSV or Parquet that MLflow's scoring server takes."""
    parameters = upload.content_type.partition(";")[2].strip().lower()
    if upload.media_type not in (JSON, *_FILES, CURLS_DEFAULT, "") or parameters not in _UTF_8:
        raise ServiceError(415, f"This route takes {', '.join([JSON, *_FILES])}, in UTF-8. /predict takes more.")
    return await answer_with(model, _score, upload, options)


def _score(scoring: Scoring, upload: Upload, options: DecisionOptions) -> Response:
    if upload.media_type in _FILES:
        raw, params = read_request(upload, TableFields).raw(), None
    else:
        raw, params = _from_json(read_json(upload), [feature.name for feature in scoring.model.schema.features])
    answers = scoring.whole(raw, options.overridden(params or {}))
    response = upload.answer([to_json({"predictions": as_json(scoring.model, answers, [])["predictions"]})], JSON)
    response.headers.update(scoring.headers())
    return response


def _from_json(body: Any, features: list[str]) -> tuple[RawTable, dict[str, Any] | None]:
    forms = [form for form in _FORMS if body.get(form) is not None] if isinstance(body, dict) else []
    if len(forms) != 1:
        raise ServiceError(400, f"The body must be an object with exactly one of {', '.join(_FORMS)}.")
    invocation = Invocation.model_validate(body)
    data = getattr(invocation, forms[0])
    if isinstance(data, Split):
        data = data.data if data.columns is None else {"columns": data.columns, "rows": data.data}
    return Posted(TableFields(), None, data).raw(features), invocation.params
