"""The routes by which a model leaves the service, and comes into one."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from fastapi import APIRouter, Query, Response
from fastapi.responses import FileResponse
from pydantic import Field

from app.exports.files import ScratchFile
from app.exports.schemas import ModelFile
from app.intake.posted import read_json
from app.intake.upload import Received, Upload
from app.models.catalog import ReadyModel
from app.models.files import reading_artifact
from app.models.schemas import ModelView
from app.models.served import ServedModel
from app.models.submit import publish_model
from app.names import AliasName
from app.offload import offload
from app.openapi import json_body
from app.predictions.inference import ThresholdOption
from app.responses import JSON, json_response
from app.settings import settings
from core.errors import InputError
from core.export.json.file import from_json, to_json
from core.export.onnx.file import to_onnx
from core.export.sql.dialects import DialectName
from core.export.sql.select import to_sql
from core.report import Report

router = APIRouter(prefix="/models", tags=["Exports"])

_BINARY = "application/octet-stream"
_EXAMPLE = json.loads(Path(__file__).with_name("example.json").read_bytes())


class ExportOptions(ThresholdOption):
    format: Literal["json", "joblib", "sql", "onnx"] = Field("json", description="What to export the model as.")
    dialect: DialectName = Field("sqlite", description="For SQL, the database that is to run it.")
    table: str = Field("data", description="For SQL, the table to read, or `schema.table`.")
    keep: list[str] = Field([], description="For SQL, columns to copy into the result. Repeat it for several.")


class Format(NamedTuple):
    media_type: str
    write: Callable[[ServedModel, ExportOptions, Path], object]
    options: tuple[str, ...] = ()  # those that it takes


def _write_json(served: ServedModel, options: ExportOptions, path: Path) -> None:
    report = Report.model_validate({name: served.summary[name] for name in Report.model_fields})
    path.write_bytes(to_json(served.model, report))


def _write_joblib(served: ServedModel, options: ExportOptions, path: Path) -> None:
    with reading_artifact(served.id, served.digest) as artifact:
        shutil.copyfile(artifact, path)


def _write_sql(served: ServedModel, options: ExportOptions, path: Path) -> None:
    path.write_bytes(to_sql(served.model, options.dialect, options.table, options.keep, options.threshold).encode())


def _write_onnx(served: ServedModel, options: ExportOptions, path: Path) -> None:
    path.write_bytes(to_onnx(served.model, options.threshold))


FORMATS = {
    "json": Format(JSON, _write_json),
    "joblib": Format(_BINARY, _write_joblib),
    "sql": Format("text/plain", _write_sql, ("dialect", "table", "keep", "threshold")),
    "onnx": Format(_BINARY, _write_onnx, ("threshold",)),
}


@router.get(
    "/{model}/export",
    response_class=FileResponse,
    responses={200: {"content": {each.media_type: {} for each in FORMATS.values()}}},
)
async def export_model(model: ReadyModel, path: ScratchFile, options: Annotated[ExportOptions, Query()]) -> Response:
    """The model as a file that predicts the same elsewhere. A format that cannot be exact for it is refused."""
    chosen = FORMATS[options.format]
    for name in options.model_dump(exclude_defaults=True).keys() - {"format", *chosen.options}:
        takers = " or ".join(f"format={key}" for key, each in FORMATS.items() if name in each.options)
        raise InputError(f"{name} has no effect on format={options.format}. It is for {takers}.", ("query", name))
    options.check_threshold(model.schema.target)
    await offload(chosen.write, model, options, path, heavy=model.is_large or options.format in ("sql", "onnx"))
    return FileResponse(path, media_type=chosen.media_type, filename=f"{model.id}.{options.format}")


@router.post("/import", status_code=201, response_model=ModelView, openapi_extra=json_body(ModelFile, _EXAMPLE))
async def import_model(
    upload: Received, alias: Annotated[AliasName | None, Query(description="A name to point at the model.")] = None
) -> Response:
    """Add a ready model from a `json` export, sent as the body or as a form's `data`. Pickles are never accepted."""
    model = await offload(_import, upload, alias, heavy=upload.is_large)
    return json_response(model, 201, {"Location": f"/models/{model['id']}"})


def _import(upload: Upload, alias: str | None) -> dict[str, Any]:
    try:
        content = read_json(upload)
    except InputError as error:
        raise InputError(f"{error} Only a format=json export is accepted, never a pickle such as joblib.") from None
    model, report = from_json(content)
    counts = {"trees": report.size.trees, "classes": len(report.classes or ()), "columns": len(report.features)}
    for name, count in counts.items():
        if count > (limit := getattr(settings(), f"max_{name}")):
            raise InputError(
                f"The model has {count:,} {name}, and the limit is {limit:,} (TREESERVE_MAX_{name.upper()})."
            )
    return publish_model(model, report.model_dump(mode="json"), alias)
