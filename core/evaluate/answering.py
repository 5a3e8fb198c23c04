"""Collect what an estimator answers for a sample's rows, by the cheapest way that it offers."""

from core.arrays import Columns, Floats, Ints, Outputs, Rows
from core.data.schema import Target
from core.data.table import Sample
from core.learners.learner import Fit
from core.metrics.outcomes import Answers, Outcomes
from core.model.forest import Forest
from core.model.model import Estimator
from core.model.tree import Tree
from core.predict.predictor import Predictor, decide
from core.predict.walk import find_leaves
from core.threads import blocks

_BLOCK_CELLS = 2**22  # Outputs are dense and answers sparse, so only a block of the first exists at a time.


def fitted_outcomes(fit: Fit, sample: Sample, threads: int) -> Outcomes:
    """On the sample that the fit was made from."""
    target, tree = sample.table.schema.target, plain_tree(fit.estimator)
    if tree is not None and fit.leaves is not None:
        return outcomes_of(sample, Answers.of_nodes(tree, target), fit.leaves)
    if tree is None and fit.outputs is not None:
        return outcomes_of(sample, answers_of(fit.outputs, target, fit.estimator.costs))
    return predicted_outcomes(fit.estimator, sample, threads)


def predicted_outcomes(estimator: Estimator, sample: Sample, threads: int) -> Outcomes:
    target, columns = sample.table.schema.target, sample.table.columns
    if (tree := plain_tree(estimator)) is not None:
        return outcomes_of(sample, Answers.of_nodes(tree, target), find_leaves(tree, columns, sample.rows))
    return outcomes_of(sample, predict_answers(Predictor.of(estimator, threads), target, columns, sample.rows, threads))


def plain_tree(estimator: Estimator) -> Tree | None:
    """The tree, if the leaf that a row reaches in it is the estimator's whole answer."""
    body = estimator.body
    if estimator.link != "identity" or estimator.costs is not None or not isinstance(body, Forest):
        return None
    return body.trees[0] if len(body.trees) == 1 and body.combiner == "mean" and not body.blends else None


def predict_answers(
    predictor: Predictor, target: Target, columns: Columns, rows: Rows, threads: int, threshold: float | None = None
) -> Answers:
    outputs = (
        predictor.outputs(columns, rows[block.start : block.stop], threads)
        for block in blocks(len(rows), _BLOCK_CELLS // max(len(target.classes), 1))
    )
    return Answers.joined([answers_of(block, target, predictor.costs, threshold) for block in outputs])


def answers_of(outputs: Outputs, target: Target, costs: Floats | None, threshold: float | None = None) -> Answers:
    if not target.classes:
        return Answers.of_values(outputs[:, 0])
    return Answers.of_probabilities(outputs, decide(outputs, costs, target.positive, threshold))


def outcomes_of(sample: Sample, answers: Answers, answer_of: Ints | None = None) -> Outcomes:
    table, rows = sample.table, sample.rows
    answer_of = answers.one_a_row() if answer_of is None else answer_of
    if len(rows) == table.n_rows:
        return Outcomes(table.schema.target, table.target, sample.weights, answers, answer_of)
    return Outcomes(table.schema.target, table.target.take(rows), sample.weights.take(rows), answers, answer_of)
