"""What a user asks of training, apart from the table itself."""

from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, TypeAdapter, field_validator, model_validator

from core.data.schema import Frozen, Label, Task

ColumnType = Literal["number", "category", "date", "identifier"]
Grid = dict[str, Annotated[list[Any], Field(min_length=1)]]

_GRID, _GRIDS = TypeAdapter(Grid), TypeAdapter(list[Grid])


class Ceilings(NamedTuple):
    """The most that one request may ask for."""

    classes: int = 1_000
    trees: int = 10_000
    candidates: int = 10_000
    memory: int | None = None  # bytes, on each machine


DEFAULT_CEILINGS = Ceilings()


class Validation(Frozen):
    """One of `folds`, `holdout` and `column`; five folds if none is given. The first two take `group` or `time`."""

    folds: int | None = Field(None, ge=2, le=1000, description="Cross-validate on this many shuffled folds.")
    holdout: float | None = Field(None, gt=0, lt=1, description="Score on this share of the rows.")
    column: str | None = Field(None, description="A column of fold labels.")
    group: str | None = Field(None, description="A column whose equal values stay on one side of each split.")
    time: str | None = Field(None, description="A column by which scored rows come after the rows trained on.")

    @model_validator(mode="after")
    def _refuse_two_methods(self) -> Self:
        for rivals in ("folds", "holdout", "column"), ("column", "group", "time"):
            given = [name for name in rivals if getattr(self, name) is not None]
            if len(given) > 1:
                raise ValueError(f"validation takes {given[0]!r} or {given[1]!r}, not both.")
        return self


class Search(Frozen):
    grid: Grid | list[Grid] = Field(description="Values to try for each parameter, or a list of such grids.")
    scoring: str | None = Field(
        None, description="The metric that picks the best. By default `r2` or `accuracy`; `roc_auc` for a rare class."
    )
    n_iter: int | None = Field(None, ge=1, description="Try only this many candidates, drawn by the seed.")

    @field_validator("grid", mode="before")
    @classmethod
    def _check_the_form_given(cls, grid: Any) -> Any:
        """Left to itself, a union also complains that the value is not each of its other forms."""
        return _GRIDS.validate_python(grid) if isinstance(grid, list) else _GRID.validate_python(grid)


class ColumnSpec(Frozen):
    """The part that each column plays."""

    target: str = Field(description="The column to predict. Rows where it is missing are left out.")
    features: list[str] | None = Field(None, description="The columns to learn from; null for all usable ones.")
    ignore: list[str] = Field([], description="Columns to leave out.")
    types: dict[str, ColumnType] = Field({}, description="Column types, in place of those detected.")
    weight: str | None = Field(None, description="A column of row weights.")


class TrainingSpec(ColumnSpec):
    algorithm: str = Field("cart", description="One of the names in `GET /algorithms`.")
    task: Task | None = Field(None, description="Inferred from the algorithm, its criterion and the target if null.")
    params: dict[str, Any] = Field({}, description="The algorithm's parameters, as in `GET /algorithms`.")
    positive_class: Label | None = Field(
        None, description="Of two classes, the one that thresholds, curves and explanations speak of."
    )
    validation: Literal["auto", "none"] | Validation = Field(
        "auto", description="How to score the model on rows that it has not seen."
    )
    search: Search | None = Field(None, description="Try many parameters, and keep the best.")

    @field_validator("validation", mode="before")
    @classmethod
    def _check_the_form_given(cls, validation: Any) -> Any:
        if isinstance(validation, dict):
            return Validation.model_validate(validation)
        if validation in ("auto", "none") or isinstance(validation, Validation):
            return validation
        raise ValueError('Give "auto", "none", or an object such as {"folds": 5} or {"holdout": 0.2}.')
