"""Lay a search's candidates out along one parameter."""

import json
from collections import defaultdict
from typing import Any

from pydantic import Field

from core.data.schema import Frozen
from core.errors import InputError, did_you_mean
from core.report import CandidateScores, SearchResult, best_of


class CurvePoint(Frozen):
    value: Any = Field(description="The parameter's value.")
    candidate: int = Field(description="The candidate's position in `/search`.")
    mean: float | None = Field(description="Its mean validation score; null if it could not be fitted.")
    std: float | None = Field(description="The standard deviation of that score over the folds.")
    train_mean: float | None = Field(description="Its mean score on the folds' own training rows.")
    train_std: float | None = Field(description="The standard deviation of that score.")
    rank: int = Field(description="Among all candidates of the search; 1 is the best.")


class CurveLine(Frozen):
    params: dict[str, Any] = Field(description="The values of the grid's other parameters along this line.")
    points: list[CurvePoint] = Field(description="Numbers in ascending order, then other values in the grid's order.")


class Curve(Frozen):
    param: str = Field(description="The parameter along the curve.")
    scoring: str = Field(description="The metric.")
    method: str = Field(description="How rows were kept from the models that scored them.")
    lines: list[CurveLine] = Field(description="One for each combination of the other parameters.")
    best: CurvePoint = Field(description="The best point on these lines. Another grid of the search may have a better.")


def curve_of(result: SearchResult, param: str | None = None) -> Curve:
    """By default, along the parameter that takes the most values."""
    param = _choose_param(result, param)
    lines: defaultdict[str, list[int]] = defaultdict(list)
    for position, candidate in enumerate(result.candidates):
        if param in candidate.params:
            lines[value_text(_others(candidate, param))].append(position)

    def point(position: int) -> CurvePoint:
        candidate = result.candidates[position]
        scores = candidate.model_dump(include=set(CurvePoint.model_fields))
        return CurvePoint(value=candidate.params[param], candidate=position, **scores)

    return Curve(
        param=param,
        scoring=result.scoring,
        method=result.method,
        lines=[
            CurveLine(
                params=_others(result.candidates[members[0]], param),
                points=sorted(map(point, members), key=lambda point: value_order(point.value)),
            )
            for members in lines.values()
        ],
        best=point(best_of(result.candidates, [member for members in lines.values() for member in members])),
    )


def count_values(result: SearchResult) -> dict[str, int]:
    """How many values each parameter takes among the candidates."""
    values: defaultdict[str, set[str]] = defaultdict(set)
    for candidate in result.candidates:
        for name, value in candidate.params.items():
            values[name].add(value_text(value))
    return {name: len(texts) for name, texts in values.items()}


def value_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def value_order(value: Any) -> tuple[bool, float]:
    return (False, value) if is_number(value) else (True, 0)


def _others(candidate: CandidateScores, param: str) -> dict[str, Any]:
    return {name: value for name, value in candidate.params.items() if name != param}


def _choose_param(result: SearchResult, param: str | None) -> str:
    values = count_values(result)
    if not values:
        raise InputError("The search's grid is empty, so it has no curve.", ("param",))
    if param is None:
        return max(values, key=lambda name: values[name])
    if param not in values:
        message = f"The search did not try {param!r}.{did_you_mean(param, values)} It tried {', '.join(values)}."
        raise InputError(message, ("param",))
    return param
