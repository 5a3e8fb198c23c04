"""Score a trained model on a table that holds its target."""

from dataclasses import replace

import numpy as np

from core.data.cells import quote, quote_some
from core.data.encoder import Encoder
from core.data.raw import RawTable
from core.errors import InputError
from core.evaluate.answering import predict_answers
from core.metrics.outcomes import Outcomes
from core.metrics.scores import Scores, score
from core.predict.predictor import Predictor


def evaluate(
    raw: RawTable,
    encoder: Encoder,
    predictor: Predictor,
    *,
    threshold: float | None = None,
    weight: str | None = None,
    allow_absent: bool = False,
    refuse_unseen: bool = False,
    threads: int = 1,
) -> Scores:
    """`weight` names a column of row weights. Only one batch of the table's features is held at a time."""
    target = encoder.schema.target
    parts, n_without_target = [], 0
    for batch in encoder.batches(
        raw, allow_absent=allow_absent, refuse_unseen=refuse_unseen, scoring=True, weight=weight
    ):
        assert batch.target is not None
        weights = np.ones(len(batch.target)) if batch.weights is None else batch.weights
        has_target = ~np.isnan(batch.target)
        n_without_target += int(np.count_nonzero(~has_target))
        rows = np.flatnonzero(has_target & (weights > 0)).astype(np.uint32)
        if len(rows):
            answers = predict_answers(predictor, target, batch.columns, rows, threads, threshold)
            parts.append(Outcomes(target, batch.target[rows], weights[rows], answers, answers.one_a_row()))
    if not parts:
        raise InputError(f"There is no row to score: none has a value of {quote(target.name)} and any weight.")
    warnings = list(batch.warnings)
    if n_without_target:
        warnings.append(f"{quote(target.name)} is missing in {n_without_target:,} of the rows, which were left out.")
    if batch.new_classes:
        names = quote_some(batch.new_classes)
        warnings.append(f"{quote(target.name)} holds classes that training never saw, which count as errors: {names}.")
    target = target.model_copy(update={"classes": target.classes + batch.new_classes})
    return score(replace(Outcomes.pooled(parts), target=target), warnings=warnings)
