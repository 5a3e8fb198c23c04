"""What training has to say about the model that it made."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from pydantic import Field

from core.data.schema import Frozen, Label, Task
from core.metrics.scores import Scores, Spread


class FeatureReport(Frozen):
    name: str = Field(description="The column's name.")
    type: Literal["number", "category", "date"] = Field(description="How its values are read.")
    missing: int = Field(description="The training rows in which it has no value.")
    importance: float = Field(description="Its share of what the model gained from all features.")
    categories: list[Label] = Field(
        [], description="A category's values, in order of first appearance.", exclude_if=lambda values: not values
    )


class ExcludedColumn(Frozen):
    name: str = Field(description="The column's name.")
    reason: str = Field(description="Why it was left out of training.")


class ModelSize(Frozen):
    trees: int = Field(description="The number of trees.")
    leaves: int = Field(description="The leaves of all trees; or the rules of a rule set, or the terms of MARS.")
    depth: int = Field(description="The most splits from a root to a leaf.")
    bytes: int | None = Field(None, description="The size of the stored model.")


class ModelScores(Frozen):
    train: Scores = Field(description="On the rows that the model was fitted to, which flatters it.")
    validation: Scores | None = Field(description="On rows kept from the fit: what to expect. Null if not asked for.")


class SearchSummary(Frozen):
    scoring: str = Field(description="The metric that picked the best candidate.")
    candidates: int = Field(description="How many were tried. The best of many tries scores optimistically.")
    params: dict[str, Any] = Field(description="The grid's values for the best one.")
    score: float | None = Field(description="Its mean score over the folds.")


class Report(Frozen):
    algorithm: str = Field(description="One of the names in `GET /algorithms`.")
    task: Task = Field(description="Whether the target holds classes or numbers.")
    target: str = Field(description="The column that the model predicts.")
    classes: list[Label] | None = Field(description="The target's classes, sorted; null for regression.")
    positive_class: Label | None = Field(description="Of two classes, the one that thresholds and curves speak of.")
    weight: str | None = Field(description="The column of row weights.")
    params: dict[str, Any] = Field(description="Every parameter in force, defaults too.")
    rows: int = Field(description="The number of rows trained on.")
    features: list[FeatureReport] = Field(description="The columns that the model reads, in order.")
    excluded: list[ExcludedColumn] = Field(description="The columns left out of training.")
    size: ModelSize = Field(description="How large the model is.")
    scores: ModelScores = Field(description="How well it predicts.")
    search: SearchSummary | None = Field(description="What a search chose; `/search` lists every candidate.")
    details: dict[str, Any] = Field(description="Facts particular to the algorithm, such as what pruning removed.")
    timings: dict[str, float] = Field(description="Seconds spent in each stage.")
    warnings: list[str] = Field(description="What to know before trusting the model.")


class CandidateScores(Spread):
    """A candidate's validation scores over the folds. They are null if it could not be fitted."""

    params: dict[str, Any] = Field(description="The grid's values for this candidate.")
    train_mean: float | None = Field(description="The mean score on the folds' own training rows.")
    train_std: float | None = Field(description="The standard deviation of that score.")
    leaves: float | None = Field(description="The mean size of its models. Of equal scores, the smallest wins.")
    rank: int = Field(description="1 for the best mean; equal means share a rank.")


def best_of(candidates: Sequence[CandidateScores], among: Iterable[int]) -> int:
    """A tie goes to the smaller model, and then to the earlier one."""
    return min(among, key=lambda position: (candidates[position].rank, candidates[position].leaves or 0, position))


class SearchResult(Frozen):
    scoring: str = Field(description="The metric. For `log_loss`, `rmse` and `mae`, lower is better.")
    method: str = Field(description="How rows were kept from the models that scored them.")
    best: int = Field(description="The position in `candidates` of the one that the model was fitted with.")
    candidates: list[CandidateScores] = Field(description="In the grid's order.")

    def summary(self) -> SearchSummary:
        best = self.candidates[self.best]
        return SearchSummary(scoring=self.scoring, candidates=len(self.candidates), params=best.params, score=best.mean)
