"""The one path from coded rows to a model's answers, which every route and protocol calls."""

from typing import Any, Literal, NamedTuple

from numpy.typing import NDArray
from pydantic import BaseModel, Field

from app.models.served import ServedModel
from core.arrays import Columns, Outputs
from core.data.schema import Target
from core.errors import InputError
from core.predict.predictor import decide
from core.predict.rules import lone_tree, rules_met


class RowOptions(BaseModel):
    """How rows are matched to a model, on any route that sends it some."""

    allow_absent: bool = Field(False, description="Read a feature that no row has as missing, instead of refusing.")
    unseen: Literal["warn", "error"] = Field("warn", description="What to do at a category that training never saw.")

    def for_encoder(self) -> dict[str, Any]:
        return {"allow_absent": self.allow_absent, "refuse_unseen": self.unseen == "error"}


class ThresholdOption(BaseModel):
    threshold: float | None = Field(None, ge=0, le=1, description="The probability from which `positive_class` wins.")

    def check_threshold(self, target: Target) -> None:
        if self.threshold is not None and target.positive is None:
            raise InputError("A threshold needs a model of two classes.", ("query", "threshold"))


class DecisionOptions(ThresholdOption, RowOptions):
    """How rows are matched, and how their classes are chosen."""

    def overridden(self, parameters: dict[str, Any]) -> PredictOptions:
        """By those of a protocol's parameters that are ours; its clients send others of their own."""
        return PredictOptions.model_validate({name: parameters.get(name, value) for name, value in self})


class PredictOptions(DecisionOptions):
    format: Literal["json", "csv", "parquet"] | None = Field(
        None, description="The answer's format. If left out, `Accept` decides, or else it is JSON."
    )
    keep: list[str] = Field([], description="Columns of the table to copy into the answer. Repeat it for several.")
    probabilities: bool = Field(True, description="Whether to give each class's probability.")
    rule: bool = Field(False, description="Add the id of the rule that each row meets. For a single tree.")


class Answers(NamedTuple):
    predictions: NDArray[Any]  # (n_rows,) indices into the classes, or numbers
    probabilities: Outputs | None
    rules: list[int | None] | None  # None for a row that an unknown value blends over several


def infer(model: ServedModel, columns: Columns, options: PredictOptions, threads: int = 1) -> Answers:
    target, predictor = model.schema.target, model.predictor
    options.check_threshold(target)
    rules = _rules(model, columns) if options.rule else None
    outputs = predictor.outputs(columns, None, threads)
    if not target.classes:
        return Answers(outputs.reshape(-1), None, rules)
    classes = decide(outputs, predictor.costs, target.positive, options.threshold)
    return Answers(classes, outputs if options.probabilities else None, rules)


def as_json(model: ServedModel, answers: Answers, warnings: list[str]) -> dict[str, Any]:
    body: dict[str, Any] = {"model": model.id, "predictions": answers.predictions}
    if classes := model.schema.target.classes:
        body["predictions"] = [classes[index] for index in answers.predictions.tolist()]
        body["classes"] = classes
    if answers.probabilities is not None:
        body["probabilities"] = answers.probabilities
    if answers.rules is not None:
        body["rules"] = answers.rules
    body["warnings"] = warnings
    return body


def _rules(model: ServedModel, columns: Columns) -> list[int | None]:
    tree = lone_tree(model.model.estimator.body) if model.summary["size"]["trees"] == 1 else None
    if tree is None:
        raise InputError("Only a single tree has one rule for each row. Use /explain instead.", ("query", "rule"))
    return rules_met(tree, columns)
