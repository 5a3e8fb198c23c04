"""Answer a whole table of rows, as JSON or as a file. All of this blocks: call it through `offload`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow as pa
from fastapi import Response

from app.intake.posted import TableFields, read_request
from app.intake.upload import Upload
from app.models.served import ServedModel
from app.predictions.inference import Answers, PredictOptions, as_json
from app.predictions.scoring import Scoring, join_answers
from app.responses import JSON, to_json
from app.tables.write import label_column, write_csv, write_parquet
from core.data.cells import from_cells
from core.data.encoder import Encoded
from core.errors import InputError
from core.export.wording import probability_names


class FileFormat(NamedTuple):
    media_type: str
    write: Callable[[Iterable[dict[str, Any]]], Iterator[bytes]]


FILE_FORMATS = {
    "csv": FileFormat("text/csv", write_csv),
    "parquet": FileFormat("application/vnd.apache.parquet", write_parquet),
}


def accepted_format(accept: str) -> str:
    """The first of our formats that an Accept header names."""
    named = [(position, name) for name in ("json", *FILE_FORMATS) if (position := accept.find(name)) >= 0]
    return min(named)[1] if named else "json"


def predict_table(scoring: Scoring, upload: Upload, options: PredictOptions) -> Response:
    model = scoring.model
    read = {name: value for name, value in upload.read.items() if name != "format"}  # Here that one is the answer's.
    raw = read_request(replace(upload, read=read), TableFields, bare=True).raw(
        [feature.name for feature in model.schema.features]
    )
    answered = scoring.batches(raw, options)
    if options.format not in FILE_FORMATS:
        return upload.answer([to_json(_whole_json(model, answered))], JSON)
    media_type, write = FILE_FORMATS[options.format]
    response = upload.answer(write(_as_columns(model, batch, answers) for batch, answers in answered), media_type)
    response.headers["Content-Disposition"] = f'attachment; filename="predictions.{options.format}"'
    response.headers.update(scoring.headers())
    return response


def _whole_json(model: ServedModel, answered: Iterable[tuple[Encoded, Answers]]) -> dict[str, Any]:
    parts, kept = [], dict[str, list[Any]]()
    for batch, answers in answered:
        parts.append(answers)
        for name, cells in (batch.kept or {}).items():
            kept.setdefault(name, []).extend(from_cells(cells))
    return as_json(model, join_answers(parts), batch.warnings) | ({"kept": kept} if kept else {})


def _as_columns(model: ServedModel, batch: Encoded, answers: Answers) -> dict[str, Any]:
    target = model.schema.target
    columns = {
        "prediction": label_column(target.classes, answers.predictions) if target.classes else answers.predictions
    }
    if answers.probabilities is not None:
        columns |= zip(probability_names(target.classes), answers.probabilities.T, strict=True)
    if answers.rules is not None:
        columns["rule"] = pa.array(answers.rules, pa.int64())
    kept = dict(batch.kept)
    for name in kept.keys() & columns.keys():
        raise InputError(f"The answer has a column {name!r} of its own. Rename yours to keep it.", ("query", "keep"))
    return kept | columns
