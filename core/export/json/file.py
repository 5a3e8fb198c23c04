"""Write a model and its report as JSON, and read them back after checking everything."""

from typing import Any, Literal

import numpy as np
import orjson
from pydantic import ConfigDict, Field

from core.data.schema import Frozen, Label, Schema
from core.export.bodies import EXPORTERS
from core.export.json.checks import Numbers, parse, require
from core.learners.registry import LEARNERS
from core.model.artifact import FORMAT_VERSION, check_format_version
from core.model.model import Estimator, Link, Model
from core.report import ModelSize, Report


class _Header(Frozen):
    """What every version of the format has."""

    model_config = ConfigDict(extra="ignore")

    format: Literal["treeserve"]
    format_version: int = Field(strict=True, ge=1)


class _ModelJson(_Header):
    model_config = ConfigDict(extra="forbid")

    report: Report
    model_schema: Schema = Field(alias="schema")
    link: Link
    costs: list[Numbers] | None
    importances: Numbers
    body: dict[str, Any]


def to_json(model: Model, report: Report) -> bytes:
    estimator = model.estimator
    content = {
        "format": "treeserve",
        "format_version": FORMAT_VERSION,
        "report": report.model_dump(mode="json"),
        "schema": model.schema.model_dump(mode="json"),
        "link": estimator.link,
        "costs": estimator.costs,
        "importances": estimator.importances,
        "body": {"kind": estimator.body.kind, **EXPORTERS[estimator.body.kind].to_json(estimator.body)},
    }
    return orjson.dumps(content, default=np.ndarray.tolist, option=orjson.OPT_SERIALIZE_NUMPY)


def from_json(content: Any) -> tuple[Model, Report]:
    """From the parsed JSON, which may come from anyone."""
    check_format_version(parse(_Header, content, ()).format_version)
    given = parse(_ModelJson, content, ())
    schema, report, kind = given.model_schema, given.report, given.body.get("kind")
    for part in "schema", "report":
        require(_can_be_stored(content[part]), (part,), "hold only valid text, and whole numbers of up to 64 bits")
    _check_schema(schema)
    _check_report(report, schema)
    require(kind in list(EXPORTERS), ("body", "kind"), f"be one of {', '.join(EXPORTERS)}")
    body = EXPORTERS[str(kind)].from_json(given.body, schema)
    _check_outputs(given, body.n_outputs)
    costs = None if given.costs is None else np.array(given.costs)
    model = Model(
        schema, Estimator(body, np.array(given.importances), given.link, costs), report.algorithm, report.params
    )
    return model, report.model_copy(update={"size": ModelSize(**body.size()._asdict())})


def _can_be_stored(content: Any) -> bool:
    try:
        orjson.dumps(content)
    except orjson.JSONEncodeError:
        return False
    return True


def _check_schema(schema: Schema) -> None:
    names, target = [feature.name for feature in schema.features], schema.target
    require(
        bool(names) and all(names) and _are_distinct(names), ("schema", "features"), "have distinct names, one at least"
    )
    for index, feature in enumerate(schema.features):
        suits = _are_distinct(feature.categories) if feature.type == "category" else not feature.categories
        require(suits, ("schema", "features", index, "categories"), "be distinct, and empty for a number or a date")
    suits = bool(target.classes) == (target.task == "classification") and _are_distinct(target.classes)
    require(suits, ("schema", "target", "classes"), "be distinct, and empty just for a regression")
    suits = target.positive in ((0, 1) if len(target.classes) == 2 else (None,))
    require(suits, ("schema", "target", "positive"), "be 0 or 1 for two classes, and otherwise null")


def _check_report(report: Report, schema: Schema) -> None:
    target = schema.target
    require(report.algorithm in LEARNERS, ("report", "algorithm"), f"be one of {', '.join(LEARNERS)}")
    told = (report.target, report.task, tuple(report.classes or ()), report.positive_class)
    positive = None if target.positive is None else target.classes[target.positive]
    require(told == (target.name, target.task, target.classes, positive), ("report",), "have the schema's target")
    features = [(feature.name, feature.type, tuple(feature.categories)) for feature in report.features]
    expected = [(feature.name, feature.type, feature.categories) for feature in schema.features]
    require(features == expected, ("report", "features"), "be the schema's features")


def _check_outputs(given: _ModelJson, n_outputs: int) -> None:
    schema, n_classes = given.model_schema, len(given.model_schema.target.classes)
    if given.link == "logistic":
        suits = (n_classes, n_outputs) == (2, 1)
    elif n_classes:
        suits = n_outputs == n_classes and given.link != "exp"
    else:
        suits = n_outputs == 1 and given.link in ("identity", "exp")
    is_rule_set = given.body.get("kind") == "rule_set"
    require((given.link == "share") == is_rule_set, ("link",), "be share for a rule set, and for nothing else")
    require(suits, ("link",), f"turn the body's {n_outputs} outputs into what the target needs")
    is_square = given.costs is None or (n_classes and list(map(len, given.costs)) == [n_classes] * n_classes)
    require(is_square, ("costs",), "be null, or have a row and a column for each class")
    require(len(given.importances) == len(schema.features), ("importances",), "have an entry for each feature")


def _are_distinct(labels: list[str] | tuple[Label, ...]) -> bool:
    return len({(type(label), label) for label in labels}) == len(labels)
