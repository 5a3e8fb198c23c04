"""The answers that routes share: JSON, problems and files."""

from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from pydantic import ValidationError
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.errors import Problem, ServiceError, invalid_fields, problem, problem_of
from app.protocols.errors import in_protocol
from core.errors import InputError

JSON = "application/json"
PROBLEM_JSON = "application/problem+json"

_MOST_HELD = 1 << 20  # bytes of an answer
_EXPECTED = (
    ClientDisconnect,
    HTTPException,
    InputError,
    OSError,
    RequestValidationError,
    ServiceError,
    SQLAlchemyError,
    ValidationError,
)


def to_json(content: Any) -> bytes:
    """Takes NumPy arrays too, and writes NaN as null."""
    return orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)


def json_response(content: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(to_json(content), status, headers, JSON)


def whole_response(chunks: Iterable[bytes], content_type: str, spill: Path) -> Response:
    """Make all of an answer before any is sent, so that a bad last row is still a 422. A large one goes by disk."""
    held, unread = bytearray(), iter(chunks)
    for chunk in unread:
        if len(held) + len(chunk) > _MOST_HELD:
            with spill.open("wb") as file:
                file.writelines(chain([held, chunk], unread))
            return FileResponse(spill, media_type=content_type)
        held += chunk
    return Response(bytes(held), media_type=content_type)


def problem_response(found: Problem, headers: Mapping[str, str] | None = None) -> Response:
    return Response(found.model_dump_json(), found.status, headers, PROBLEM_JSON)


def error_response(path: str, found: Problem, headers: Mapping[str, str] | None) -> Response:
    """The problem as the route at `path` words it."""
    body = in_protocol(path, found)
    return Response(to_json(body), body["status"], headers, PROBLEM_JSON)


def answer_errors_with_problems(app: FastAPI) -> None:
    # Starlette raises again after the handler of Exception, and the connection then closes: so name the others.
    for kind in (*_EXPECTED, Exception):
        app.add_exception_handler(kind, _answer_error)


async def _answer_error(request: Request, error: Exception) -> Response:
    match error:
        case RequestValidationError():
            found = invalid_fields(error.errors())
        case HTTPException(status_code=404 | 405):
            found = problem(error.status_code, f"There is no {request.method} {request.url.path}. See /docs.")
        case HTTPException():
            found = problem(error.status_code, error.detail)
        case ClientDisconnect():
            found = problem(400, "The request ended before its body did.")
        case _:
            found = problem_of(error)
    return error_response(request.scope["path"], found, getattr(error, "headers", None))
