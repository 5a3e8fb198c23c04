"""Say in a few lines what training made."""

from collections.abc import Iterator
from typing import Any

_HEADLINES = {"classification": ("accuracy", "balanced_accuracy", "roc_auc"), "regression": ("r2", "rmse", "mae")}
_MOST_FEATURES = 5


def summary_lines(model: dict[str, Any], url: str) -> Iterator[str]:
    names = " or ".join([model["id"], *model["aliases"]])
    yield f"Model {names}: {model['algorithm']} predicting {model['target']}, from {model['rows']:,} rows"
    yield ""
    yield from _scores(model)
    yield ""
    ranked = sorted(model["features"], key=lambda feature: -feature["importance"])[:_MOST_FEATURES]
    if used := [feature for feature in ranked if round(feature["importance"], 2)]:
        yield "Relies on: " + ", ".join(f"{feature['name']} {feature['importance']:.0%}" for feature in used)
    if model["excluded"]:
        yield "Left out: " + ", ".join(f"{column['name']} ({column['reason']})" for column in model["excluded"])
    yield from (f"Warning: {warning}" for warning in model["warnings"])
    yield f"Report: {url}/#/models/{model['id']}"


def _scores(model: dict[str, Any]) -> Iterator[str]:
    train, validation = model["scores"]["train"], model["scores"]["validation"]
    columns = {"validation": validation, "baseline": (validation or train)["baseline"], "training": train}
    columns = {name: scores for name, scores in columns.items() if scores}
    yield " " * 18 + "".join(f"{name:>12}" for name in columns)
    for metric in _HEADLINES[model["task"]]:
        yield f"{metric:<18}" + "".join(f"{_number(scores[metric]):>12}" for scores in columns.values())


def _number(score: float | None) -> str:
    return "-" if score is None else f"{score:z.3f}" if score == 0 or 1e-3 <= abs(score) < 1e6 else f"{score:.3g}"
