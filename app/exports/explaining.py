"""The route that says why each row got its prediction."""

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Response
from pydantic import Field

from app.examples import CUSTOMER
from app.exports.files import json_chunks, within_limit
from app.exports.schemas import Explanations
from app.intake.posted import TableFields, read_request
from app.intake.upload import Received, Upload
from app.models.catalog import ModelName, catalog
from app.models.served import ServedModel
from app.offload import offload
from app.openapi import table_body
from app.predictions.inference import DecisionOptions
from app.responses import JSON
from app.settings import settings
from core.arrays import Columns
from core.data.cells import quote, quote_some
from core.data.schema import Target
from core.data.target import find_class
from core.errors import InputError
from core.explain.explanations import explain
from core.export.tree_rules import rules_fired
from core.threads import blocks

router = APIRouter(prefix="/models/{model}", tags=["Explanations"])

_MOST_CELLS = 1 << 20  # that are explained at once


class ExplainOptions(DecisionOptions):
    of_class: str | None = Field(
        None, alias="class", description="The class to explain, in place of `positive_class` or the predicted one."
    )


@router.post("/explain", response_model=Explanations, openapi_extra=table_body(TableFields, CUSTOMER, bare=True))
async def explain_rows(model: ModelName, upload: Received, options: Annotated[ExplainOptions, Query()]) -> Response:
    """Each feature's contribution to each row's prediction, and for a single tree the rule that fired."""
    return await catalog.use(
        model, lambda found: offload(_answer, found, upload, options, heavy=upload.has_many_rows or found.is_large)
    )


def _answer(served: ServedModel, upload: Upload, options: ExplainOptions) -> Response:
    options.check_threshold(served.schema.target)
    of_class = _class_index(options.of_class, served.schema.target)
    raw = read_request(upload, TableFields, bare=True).raw([feature.name for feature in served.schema.features])
    warnings: list[str] = []

    def explanations() -> Iterator[dict[str, Any]]:
        for batch in served.encoder.batches(raw, **options.for_encoder()):
            warnings[:] = batch.warnings
            n_features, n_rows = batch.columns.shape
            for rows in blocks(n_rows, max(_MOST_CELLS // n_features, 1)):
                columns = np.ascontiguousarray(batch.columns[:, rows.start : rows.stop])
                yield from _explanations(served, columns, of_class, options.threshold)

    chunks = json_chunks({"model": served.id, "explanations": explanations(), "warnings": warnings})
    return upload.answer(within_limit(chunks, "Send fewer rows at a time."), JSON)


def _class_index(name: str | None, target: Target) -> int | None:
    if name is None:
        return None
    if (index := find_class(name, target.classes)) is None:
        known = f"Its classes are {quote_some(target.classes, 20)}" if target.classes else "It is a regression"
        raise InputError(f"The model has no class {quote(name)}. {known}.", ("query", "class"))
    return index


def _explanations(
    served: ServedModel, columns: Columns, of_class: int | None, threshold: float | None
) -> Iterator[dict[str, Any]]:
    found = explain(served.model, served.predictor, columns, of_class, threshold, settings().threads)
    names, classes = [feature.name for feature in served.schema.features], served.schema.target.classes
    for row, rule in enumerate(rules_fired(served.model, columns)):
        yield {
            "prediction": classes[found.predicted[row]] if classes else found.outputs.item(row),
            **({"class": classes[found.explained[row]]} if classes else {}),
            "output": found.score.item(row),
            "base": found.base.item(row),
            "contributions": dict(zip(names, found.contributions[row].tolist(), strict=True)),
            "rule": rule,
        }
