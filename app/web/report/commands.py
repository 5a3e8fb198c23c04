"""Write curl lines that run as they stand, for one model."""

import json
import shlex
from itertools import islice
from typing import Any, NamedTuple

from core.export.bodies import exporter_of
from core.model.model import Model
from core.report import Report

_MOST_FEATURES = 30  # in the example row
_RULES_READ = 50  # for its values


class Address(NamedTuple):
    """How the report was asked for, and so how the service can be reached."""

    base_url: str
    needs_key: bool


def curl_lines(model_id: str, model: Model, report: Report, address: Address) -> dict[str, str]:
    """By what each is for."""
    key = ' -H "Authorization: Bearer $TREESERVE_KEY"' if address.needs_key else ""

    def curl(route: str, *arguments: str) -> str:
        return f"curl{key} {shlex.join([f'{address.base_url}models/{model_id}/{route}', *arguments])}"

    row = _example_row(model, report)
    query = "?allow_absent=true" if len(row) < len(report.features) else ""
    return {
        "Predict a row": curl(f"predict{query}", "-d", json.dumps(row, ensure_ascii=False)),
        "Predict a file": curl("predict?format=csv", "--data-binary", "@table.csv"),
        "Score it on new rows": curl("evaluate", "--data-binary", "@table.csv"),
        "Read every rule": curl("rules?format=text"),
        "Take it elsewhere": curl("export?format=json", "-o", "model.json"),
    }


def _example_row(model: Model, report: Report) -> dict[str, Any]:
    """A model keeps no training row, so numbers and dates come from its own thresholds and knots."""
    important = sorted(report.features, key=lambda feature: -feature.importance)[:_MOST_FEATURES]
    row = {feature.name: feature.categories[0] if feature.categories else None for feature in important}
    rules = exporter_of(model).rules(model, 0)
    tests = [(factor["feature"], factor["value"]) for term in rules.get("terms", ()) for factor in term["factors"]]
    for rule in islice(rules.get("rules", ()), _RULES_READ):
        tests += [(condition.feature, condition.value) for condition in rule["conditions"]]
    return row | {name: value for name, value in reversed(tests) if name in row and row[name] is None}
