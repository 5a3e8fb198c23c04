"""Turn every error into an RFC 9457 problem, whether it ends a request or a job."""

import errno
import logging
from collections.abc import Iterable, Mapping
from http import HTTPStatus
from typing import Any

from pydantic import BaseModel, Field, ValidationError
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from app.tables.limits import TooLargeError
from core.errors import InputError

logger = logging.getLogger(__name__)

_FAULTS_SHOWN = 20
_DISK_FULL = "The service's disk is full. Delete models or datasets, or give it more room."


class Fault(BaseModel):
    loc: list[str | int] = Field(description="The path to the field at fault.")
    msg: str = Field(description="What is wrong with it.")


class Problem(BaseModel):
    type: str = Field("about:blank", description="Always `about:blank`: the status is the kind of problem.")
    title: str = Field(description="The status in words.")
    status: int = Field(description="The HTTP status.")
    detail: str = Field(description="What went wrong, and how to fix it.")
    errors: list[Fault] = Field([], description="The request's fields that are at fault.")


class ServiceError(Exception):
    """A refusal with its own HTTP status. Bad input is an `InputError`, and answers 422."""

    def __init__(self, status: int, detail: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(status, detail, headers)
        self.status, self.detail, self.headers = status, detail, headers


def problem(status: int, detail: str, faults: Iterable[Fault] = ()) -> Problem:
    return Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, errors=list(faults))


def problem_of(error: BaseException) -> Problem:
    match error:
        case ServiceError():
            return problem(error.status, error.detail)
        case InputError():
            status = 413 if isinstance(error, TooLargeError) else 422
            return problem(status, str(error), [Fault(loc=list(error.loc), msg=str(error))])
        case ValidationError():
            return invalid_fields(error.errors())
        case OSError(errno=errno.ENOSPC | errno.EDQUOT | errno.EFBIG):
            return problem(507, _DISK_FULL)
        case OperationalError() if "disk is full" in str(error.orig) or "No space left" in str(error.orig):
            return problem(507, _DISK_FULL)
        case OperationalError() | PoolTimeoutError():
            return problem(503, "The database cannot be reached. Try again shortly.")
    logger.error("Unexpected error", exc_info=error)
    return problem(500, "The service failed unexpectedly. Its log has the details.")


def invalid_fields(errors: Iterable[Mapping[str, Any]]) -> Problem:
    """From pydantic's errors. The input is left out: it may be huge, or not be JSON."""
    faults = [Fault(loc=error["loc"], msg=error["msg"].removeprefix("Value error, ")) for error in errors]
    del faults[_FAULTS_SHOWN:]
    sentences = [f"{'.'.join(map(str, fault.loc))}: {fault.msg.rstrip('.')}".removeprefix(": ") for fault in faults]
    return problem(422, " ".join(line if line.endswith("?") else f"{line}." for line in sentences), faults)
