"""Describe in OpenAPI the bodies that routes read for themselves, and the problems that all of them answer."""

from functools import cache
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel

from app.access import PROBES
from app.errors import Problem
from app.responses import JSON, PROBLEM_JSON
from app.settings import settings
from core.data.options import ReadOptions

Json = dict[str, Any]

VERSION = "0.1.0"
DESCRIPTION = """Train decision trees and ensembles on a table, serve their predictions, and see why.

Start with the example of `POST /models`: it trains the model `churn`, which the other examples use."""

_COMPONENT = "#/components/schemas/{model}"
_FILE = {
    "type": "string",
    "format": "binary",
    "description": "CSV and its kin, Excel, Parquet, Arrow, JSON, JSON Lines or ARFF, gzipped or not.",
}
_RECORD = {"type": "object", "description": "A row, as column names and their values; null is a missing value."}
_ROWS = {"type": "array", "items": {"type": "array"}, "description": "Rows, each a list of values."}
_TABLE = {
    "description": "The table: a list of records, or its columns and rows.",
    "anyOf": [
        {"type": "array", "items": _RECORD},
        {
            "type": "object",
            "required": ["columns", "rows"],
            "properties": {
                "columns": {"type": "array", "items": {"type": "string"}, "description": "The columns' names."},
                "rows": _ROWS,
            },
        },
    ],
}
_KEY = {"type": "http", "scheme": "bearer", "description": "One of TREESERVE_API_KEYS or TREESERVE_PREDICT_KEYS."}
_PROBLEM = {"content": {PROBLEM_JSON: {"schema": {"$ref": _COMPONENT.format(model="Problem")}}}}


def json_body(fields: type[BaseModel], example: Any) -> Json:
    """The `openapi_extra` of a route that reads JSON whatever the Content-Type says."""
    return {"requestBody": {"required": True, "content": {JSON: {"schema": _schema(fields), "example": example}}}}


def table_body(
    fields: type[BaseModel], example: Any, *, raw: bool = True, bare: bool = False, own_parameters: tuple[str, ...] = ()
) -> Json:
    """The `openapi_extra` of a route that takes a table: `raw` as the body too, and `bare` as a record or rows."""
    as_json, as_form = _schema(fields), _schema(fields)
    as_json["properties"]["data"], as_form["properties"]["data"] = _TABLE, _FILE
    if bare:
        as_json = {"$defs": as_json.pop("$defs"), "anyOf": [as_json, _RECORD, _ROWS, _TABLE]}
    content = {JSON: {"schema": as_json, "example": example}, "multipart/form-data": {"schema": as_form}}
    if raw:
        content["application/octet-stream"] = {"schema": _FILE}
    parameters = [
        {"name": name, "in": "query", "description": schema["description"], "schema": schema}
        for name, schema in _schema(ReadOptions)["properties"].items()
        if name not in own_parameters
    ]
    return {"requestBody": {"required": True, "content": content}, "parameters": parameters}


def complete_openapi(app: FastAPI) -> None:
    generate = app.openapi
    app.openapi = cache(lambda: _completed(generate()))  # type: ignore[method-assign]


def _completed(document: Json) -> Json:
    schemas = document["components"]["schemas"]
    problem = _schema(Problem)
    schemas |= problem.pop("$defs") | {"Problem": problem}
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    for operation in (operation for path in document["paths"].values() for operation in path.values()):
        for content in operation.get("requestBody", {}).get("content", {}).values():
            for name, schema in content["schema"].pop("$defs", {}).items():
                schemas.setdefault(name, schema)
        operation["responses"].pop("422", None)
        operation["responses"]["4XX"] = {"description": "The request cannot be met; `detail` says why.", **_PROBLEM}
        operation["responses"]["5XX"] = {"description": "The service cannot meet it now.", **_PROBLEM}
    document["components"]["securitySchemes"] = {"key": _KEY}
    document["security"] = [{"key": []}, *([] if settings().api_keys or settings().predict_keys else [{}])]
    for path in PROBES:
        document["paths"][path]["get"]["security"] = []
    return document


def _schema(fields: type[BaseModel]) -> Json:
    return fields.model_json_schema(ref_template=_COMPONENT)
