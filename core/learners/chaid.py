"""CHAID (Kass 1980): one tree of multiway splits, each of which passes a test of significance."""

from pydantic import Field

from core.chaid.grower import CLASS_STATS, REGRESSION_STATS, Settings, grow_chaid
from core.data.table import Sample
from core.grow.limits import UNLIMITED
from core.learners.learner import Fit, Learner, Run
from core.learners.params import TreeParams, count_of
from core.model.forest import Forest
from core.model.model import Estimator, as_shares


class ChaidParams(TreeParams):
    alpha_merge: float = Field(0.05, gt=0, le=1, description="Two levels merge while their p-value is above this.")
    alpha_split: float = Field(
        0.05, gt=0, le=1, description="A node splits if its best Bonferroni-adjusted p-value is below this."
    )
    max_bins: int = Field(10, ge=2, le=255, description="A number column is first cut into this many quantiles.")

    def cuttable(self) -> frozenset[str]:
        return frozenset({"max_depth", "min_samples_split", "min_impurity_decrease"})


def fit_chaid(sample: Sample, params: ChaidParams, run: Run) -> Fit:
    table, n_samples = sample.table, len(sample.rows)
    settings = Settings(
        alpha_merge=params.alpha_merge,
        alpha_split=params.alpha_split,
        max_bins=params.max_bins,
        max_depth=params.max_depth or UNLIMITED,
        min_samples_split=count_of(params.min_samples_split, n_samples),
        min_samples_leaf=count_of(params.min_samples_leaf, n_samples),
        min_impurity_decrease=params.min_impurity_decrease,
    )
    tree, leaves, gains = grow_chaid(sample.as_cases(), settings, run.threads)
    forest = Forest.single(tree, table.n_outputs, CLASS_STATS if table.n_classes else REGRESSION_STATS)
    return Fit(Estimator(forest, as_shares(gains)), leaves=leaves[sample.rows])


CHAID = Learner("One tree of multiway splits, chosen by chi-square or F tests (Kass 1980).", ChaidParams, fit_chaid)
