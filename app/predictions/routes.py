"""The routes that predict and score rows."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from app.examples import CUSTOMER, CUSTOMERS
from app.intake.posted import TableFields, read_request
from app.intake.upload import Received, Upload
from app.models.catalog import ModelName, catalog
from app.models.served import ServedModel
from app.offload import offload
from app.openapi import table_body
from app.predictions.batch import FILE_FORMATS, accepted_format, predict_table
from app.predictions.inference import DecisionOptions, PredictOptions
from app.predictions.scoring import answer_with
from app.settings import settings
from core.data.schema import Label
from core.evaluate.table import evaluate
from core.metrics.scores import Scores

router = APIRouter(prefix="/models/{model}", tags=["Predictions"])


class Predictions(BaseModel):
    """Each list has one entry a row, in the order sent."""

    model: str = Field(description="The id of the model that answered.")
    predictions: list[Label] = Field(description="Each row's class, in the type that it was trained with, or number.")
    classes: list[Label] = Field([], description="The classes, in the order of `probabilities`. Not for regression.")
    probabilities: list[list[float]] = Field([], description="Each row's probability of each class.")
    rules: list[int | None] = Field([], description="With `rule`: each row's rule; null where several are blended.")
    kept: dict[str, list[Any]] = Field({}, description="With `keep`: the columns asked for.")
    warnings: list[str] = Field(description="What to know about these rows, such as categories that are new.")


class EvaluateOptions(DecisionOptions):
    weight: str | None = Field(None, description="A column of row weights.")


@router.post(
    "/predict",
    response_model=Predictions,
    responses={200: {"content": {each.media_type: {} for each in FILE_FORMATS.values()}}},
    openapi_extra=table_body(TableFields, CUSTOMER, bare=True, own_parameters=("format",)),
)
async def predict(
    model: ModelName, upload: Received, options: Annotated[PredictOptions, Query()], request: Request
) -> Response:
    """Predict one record, a list of records or rows, or a file. Columns match by name."""
    chosen = options.model_copy(update={"format": options.format or accepted_format(request.headers.get("accept", ""))})
    return await answer_with(model, predict_table, upload, chosen)


@router.post("/evaluate", openapi_extra=table_body(TableFields, {"data": CUSTOMERS}))
async def evaluate_model(model: ModelName, upload: Received, options: Annotated[EvaluateOptions, Query()]) -> Scores:
    """Score the model on a table that holds the target."""
    return await catalog.use(model, lambda found: offload(_score, found, upload, options, heavy=upload.has_many_rows))


def _score(model: ServedModel, upload: Upload, options: EvaluateOptions) -> Scores:
    options.check_threshold(model.schema.target)
    return evaluate(
        read_request(upload, TableFields).raw(),
        model.encoder,
        model.predictor,
        threshold=options.threshold,
        weight=options.weight,
        threads=settings().threads,
        **options.for_encoder(),
    )
