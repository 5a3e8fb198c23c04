"""C5.0 (Kuhn and Johnson 2013, section 14.6): C4.5 with category subsets, rule sets, boosting, winnowing and costs."""

from dataclasses import replace
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from core.arrays import Flags, Floats
from core.c50.boosting import boost
from core.c50.forms import RULES, TREES, Form
from core.c50.trees import limit_leaves, prune_globally
from core.c50.winnow import winnow
from core.data.schema import Schema
from core.data.table import Sample
from core.errors import InputError
from core.grow.multiway.refit import entropy_terms
from core.grow.multiway.search import Method
from core.learners.learner import Fit, Learner, Run
from core.learners.multiway import MinCases, MultiwayParams, Nursery
from core.learners.params import count_of
from core.learners.pruning import Confidence
from core.model.model import Estimator
from core.model.tree import Tree
from core.predict.predictor import Predictor
from core.prune.error_based import prune_by_estimated_errors
from core.threads import blocks

_CELLS_AT_ONCE = 1 << 22  # of the probabilities that boosting looks at
_BOOSTED_LEAF_SHARE = 0.1  # of the mean size of the first tree's leaves


class C50Params(MultiwayParams):
    min_samples_leaf: MinCases = 2
    rules: bool = Field(False, description="Give a set of rules that vote, in place of a tree.")
    trials: int = Field(1, ge=1, le=100, description="The most rounds of boosting; 1 for a single tree or rule set.")
    winnow: bool = Field(False, description="First drop the features that do not help a tree on half of the rows.")
    subset: bool = Field(True, description="Merge a category's levels into subsets, in place of a branch for each.")
    confidence: Confidence = 0.25
    costs: list[list[Annotated[float, Field(ge=0, le=1e12)]]] | None = Field(
        None, description="What each mistake costs: a row for each predicted class, a column for each actual one."
    )

    def resolved(self, schema: Schema) -> Self:
        classes, loc = list(schema.target.classes), ("params", "costs")
        if self.costs is not None:
            if {len(self.costs), *map(len, self.costs)} != {len(classes)}:
                message = f"costs needs {len(classes)} rows of {len(classes)} numbers, in the order of {classes[:20]}."
                raise InputError(message, loc)
            if np.diagonal(self.costs).any() or not np.any(self.costs, axis=0).all():
                raise InputError("costs needs zeros on its diagonal, and a number above zero in each column.", loc)
        return super().resolved(schema)

    def method(self, sample: Sample) -> Method:
        method = super().method(sample)
        # The least gain moves from the average to the MDL bound between 500 and 1,000 rows a class.
        average_share = min(max(2 - len(sample.rows) / method.n_classes / 500, 0.0), 1.0)
        return method._replace(has_subsets=self.subset, average_share=average_share)

    def class_factors(self, n_classes: int) -> Floats:
        """Growth weighs each class by the mean cost of missing it, so that pruning spares what costs depend on."""
        totals = np.ones(n_classes) if self.costs is None else np.sum(self.costs, axis=0)
        return np.asarray(totals / totals.max())


def fit_c50(sample: Sample, params: C50Params, run: Run) -> Fit:
    table, factors = sample.table, params.class_factors(sample.table.n_classes)
    sample = sample.reweighted(factors[table.labels]).as_cases()
    nursery = Nursery.of(sample, params, run.threads)
    details: dict[str, Any] = {}
    if params.winnow:
        kept = winnow(
            sample,
            lambda half, features: _grow(replace(nursery, features=features), half, params.confidence),
            params.random_state,
        )
        details["winnowed"] = [table.schema.features[j].name for j in np.setdiff1d(nursery.features, kept)]
        nursery = replace(nursery, features=kept)

    first = _grow(nursery, sample, params.confidence)
    # Later trials chase the hard rows, and would grow huge. They get no more leaves than the first, none tiny.
    n_rows = len(sample.rows)
    fewest = max(count_of(params.min_samples_leaf, n_rows), int(_BOOSTED_LEAF_SHARE * n_rows / first.n_leaves))
    later = replace(nursery, params=params.model_copy(update={"min_samples_leaf": fewest}))
    form: Form[Any] = RULES if params.rules else TREES

    def mistakes(classifier: Any, part: Sample) -> Flags:
        return _mistakes(form.combine([classifier], part, np.ones_like(factors)), part, run.threads)

    def build(part: Sample) -> Any:
        tree = limit_leaves(_grow(later, part, params.confidence), first.n_leaves)
        return form.of_tree(tree, part, run.threads) if tree.n_leaves > 1 else None

    start = form.of_tree(first, sample, run.threads)
    classifiers, warnings = boost(start, sample, params.trials, build, mistakes, run.progress)
    costs = None if params.costs is None else np.array(params.costs, np.float64)
    estimator = replace(form.combine(classifiers, sample, factors), costs=costs)
    return Fit(estimator, details={"trials": len(classifiers), **details}, warnings=warnings)


def _grow(nursery: Nursery, sample: Sample, confidence: float) -> Tree:
    return prune_globally(prune_by_estimated_errors(nursery.grow(sample), sample.as_cases(), confidence, entropy_terms))


def _mistakes(estimator: Estimator, sample: Sample, threads: int) -> Flags:
    table, predictor = sample.table, Predictor.of(estimator, threads)
    runs = (sample.rows[run.start : run.stop] for run in blocks(len(sample.rows), _CELLS_AT_ONCE // table.n_classes))
    return np.concatenate(
        [predictor.scores(table.columns, rows, threads).argmax(1) != table.labels[rows] for rows in runs]
    )


C50 = Learner(
    "C4.5's successor: a smaller tree with category subsets, or a rule set, with boosting and costs.",
    C50Params,
    fit_c50,
    ("classification",),
)
