"""Add to a problem the members, and give it the status, that its route's protocol expects."""

import re
from typing import Any

from app.errors import Problem, problem

_OPEN_INFERENCE = re.compile(r"/v2(/.*)?", re.DOTALL)
_MLFLOW = re.compile(r"/models/[^/]+/invocations")
_MLFLOW_CODES = {
    400: "BAD_REQUEST",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "RESOURCE_DOES_NOT_EXIST",
    409: "INVALID_STATE",
    422: "INVALID_PARAMETER_VALUE",
    500: "INTERNAL_ERROR",
    503: "TEMPORARILY_UNAVAILABLE",
    507: "RESOURCE_EXHAUSTED",
}


def in_protocol(path: str, found: Problem) -> dict[str, Any]:
    if _OPEN_INFERENCE.fullmatch(path):
        members = {"error": found.detail}
    elif _MLFLOW.fullmatch(path):
        members = {"error_code": _MLFLOW_CODES.get(found.status, "BAD_REQUEST"), "message": found.detail}
    else:
        return found.model_dump()
    status = 400 if found.status in (409, 422) else found.status
    return problem(status, found.detail, found.errors).model_dump() | members
