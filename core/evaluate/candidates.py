"""Turn a request's algorithm, params and grids into checked candidates, before any table is read."""

import math
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from pydantic import ValidationError

from core.data.schema import Schema, Task
from core.errors import InputError, did_you_mean
from core.learners.learner import Learner
from core.learners.params import Params, TreeParams
from core.learners.registry import LEARNERS
from core.spec import Ceilings, Grid, Search, TrainingSpec

Loc = tuple[str | int, ...]


class Point(NamedTuple):
    """One combination of a grid's values; empty with no search."""

    values: dict[str, Any]
    loc: Loc = ("params",)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Move an error about a parameter to the grid, if its value came from there."""
        try:
            yield
        except InputError as error:
            if len(error.loc) > 1 and error.loc[1] in self.values:
                error.loc = (*self.loc, *error.loc[1:])
            raise


class Candidate(NamedTuple):
    point: Point
    params: Params

    def resolved(self, schema: Schema) -> Candidate:
        with self.point.blamed():
            return Candidate(self.point, self.params.resolved(schema))


def learner_of(spec: TrainingSpec) -> Learner[Any]:
    if spec.algorithm not in LEARNERS:
        hint = did_you_mean(spec.algorithm.lower(), LEARNERS) or f" The algorithms are {', '.join(LEARNERS)}."
        raise InputError(f"Unknown algorithm {spec.algorithm!r}.{hint}", ("algorithm",))
    return LEARNERS[spec.algorithm]


def seed_of(spec: TrainingSpec) -> int:
    """The seed of folds and of `n_iter`, which all candidates share even if the grid varies theirs."""
    given = {name: value for name, value in spec.params.items() if name == "random_state"}
    return int(_parse(TreeParams, given).model_dump()["random_state"])


def list_candidates(spec: TrainingSpec, ceilings: Ceilings) -> list[Candidate]:
    kind = learner_of(spec).params
    candidates = []
    for point in _grid_points(spec.search, seed_of(spec), ceilings.candidates) if spec.search else [Point({})]:
        with point.blamed():
            params = _parse(kind, spec.params | point.values)
            _check_trees(params, ceilings.trees)
        candidates.append(Candidate(point, params))
    return candidates


def settle_task(spec: TrainingSpec, candidates: Sequence[Candidate]) -> Task | None:
    """The task that the request, the algorithm or the parameters decide; None leaves it to the target."""
    tasks = learner_of(spec).tasks
    if spec.task and spec.task not in tasks:
        raise InputError(f"{spec.algorithm} serves {tasks[0]} only. Choose another algorithm or task.", ("task",))
    task = spec.task or (tasks[0] if len(tasks) == 1 else None)
    for point, params in candidates:
        needed = params.task()
        if task and needed and needed != task:
            message = f"The parameters {spec.params | point.values} serve {needed} only, and the task is {task}."
            raise InputError(message, point.loc)
        task = task or needed
    return task


def _parse(kind: type[Params], given: dict[str, Any]) -> Params:
    try:
        return kind.model_validate(given)
    except ValidationError as refusal:
        errors = refusal.errors()
    if not errors[0]["loc"]:
        unknown = [name for name in given if name not in kind.model_fields]
        raise InputError(errors[0]["msg"].removeprefix("Value error, "), ("params", *unknown[:1]))
    name = str(errors[0]["loc"][0])
    # A value that may take several forms fails once for each.
    reasons = dict.fromkeys(error["msg"].removeprefix("Value error, ") for error in errors if error["loc"][0] == name)
    reason = " or ".join(reason.split(", unable to")[0] for reason in reasons)
    reason = reason.replace(" or Input should be ", ", or ").replace("Input should", "It should")
    raise InputError(f"{name} cannot be {given.get(name)!r:.80}. {reason.rstrip('.')}.", ("params", name))


def _check_trees(params: Params, ceiling: int) -> None:
    if (count := getattr(params, "n_estimators", 1)) > ceiling:
        message = f"n_estimators is {count:,}, and this service allows at most {ceiling:,}."
        raise InputError(message, ("params", "n_estimators"))


def _grid_points(search: Search, seed: int, ceiling: int) -> list[Point]:
    """In the order written, the last parameter changing fastest. A grid is never listed only to be sampled."""
    loc = ("search", "grid")
    is_list = isinstance(search.grid, list)
    grids = search.grid if isinstance(search.grid, list) else [search.grid]
    sizes = [math.prod(map(len, grid.values())) for grid in grids]
    total = sum(sizes)
    count = min(total, search.n_iter or total)
    if not count:
        raise InputError('The search has no grid. Give one such as {"max_depth": [2, 3, 4]}.', loc)
    if count > ceiling:
        message = f"The search has more than the {ceiling:,} candidates allowed. Narrow the grid, or lower n_iter."
        raise InputError(message, loc)
    points = []
    grid, first = 0, 0
    for position in _draw(count, total, seed):
        while position >= first + sizes[grid]:
            grid, first = grid + 1, first + sizes[grid]
        points.append(Point(_combination(grids[grid], position - first), (*loc, grid) if is_list else loc))
    return points


def _draw(count: int, total: int, seed: int) -> list[int]:
    """Floyd's algorithm, since `total` may be too large for a range's length."""
    generator = random.Random(seed)
    drawn: set[int] = set()
    for last in range(total - count, total):
        position = generator.randint(0, last)
        drawn.add(last if position in drawn else position)
    return sorted(drawn)


def _combination(grid: Grid, position: int) -> dict[str, Any]:
    point = dict.fromkeys(grid)
    for name, values in reversed(grid.items()):
        position, index = divmod(position, len(values))
        point[name] = values[index]
    return point
