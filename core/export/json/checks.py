"""Refuse a model file that is not what it claims to be. Kernels check no bounds, so nothing unchecked may reach one."""

from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, FailFast, Field, ValidationError

from core.errors import InputError

Loc = tuple[str | int, ...]

Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Index = Annotated[int, Field(strict=True, ge=0, lt=2**31)]
Numbers = Annotated[list[Number], FailFast()]
Indices = Annotated[list[Index], FailFast()]


def parse[Parsed: BaseModel](shape: type[Parsed], content: Any, loc: Loc) -> Parsed:
    try:
        return shape.model_validate(content)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        problem = "It must be an object" if first["type"] == "model_type" else first["msg"]
        raise _fault((*loc, *first["loc"]), problem) from None


def require(holds: Any, loc: Loc, rule: str) -> None:
    """`holds` is a truth value or an array of them; `rule` completes "It must"."""
    if not np.all(holds):
        raise _fault(loc, f"It must {rule}")


def _fault(loc: Loc, problem: str) -> InputError:
    where = f" at {'.'.join(map(str, loc))}" if loc else ""
    return InputError(f"The model file is wrong{where}. {problem}. Send a format=json export unchanged.", loc)
