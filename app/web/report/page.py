"""Gather the parts of a report, and fill its templates."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from app.models.served import ServedModel
from app.web import assets
from app.web.report import formats
from app.web.report.commands import Address, curl_lines
from app.web.report.rules import rule_table
from app.web.report.search import search_view
from app.web.report.tree import tree_view
from core.evaluate.curve import value_text
from core.export.drawing import class_colour
from core.export.wording import counted, percent, rounded
from core.learners.registry import LEARNERS
from core.metrics.scores import ClassificationScores
from core.report import Report

_MOST_CLASSES = 12  # in the confusion matrix


def _commonest_classes(scores: ClassificationScores) -> list[int]:
    by_support = sorted(range(len(scores.per_class)), key=lambda index: -scores.per_class[index].support)
    return sorted(by_support[:_MOST_CLASSES])


_templates = Environment(
    loader=PackageLoader("app.web"), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_templates.filters |= {
    "colour": class_colour,
    "commonest_classes": _commonest_classes,
    "counted": counted,
    "json": value_text,
    "label": formats.label,
    "percent": percent,
    "rounded": rounded,
    "score": formats.score,
    "share": formats.share,
}


def render_report(served: ServedModel, address: Address, tree: int, rule: int | None) -> str:
    model = served.model
    report = Report.model_validate({name: served.summary[name] for name in Report.model_fields})
    learner = LEARNERS.get(report.algorithm)  # An imported model may name any.
    return _templates.get_template("report.html").render(
        id=served.id,
        report=report,
        summary=learner.summary if learner else "",
        scores=report.scores.validation or report.scores.train,
        rules=rule_table(model, tree, rule),
        tree=tree_view(model, tree, rule),
        search=search_view(served.id),
        commands=curl_lines(served.id, model, report, address),
        assets=assets,
    )
