"""C4.5 (Quinlan 1993, 1996) as Weka's J48 runs it: gain ratio, unknown values in fractions, and pruning."""

from core.learners.learner import Learner
from core.learners.multiway import MinCases, PrunedMultiwayParams, fit_multiway
from core.learners.pruning import Pruning


class C45Params(PrunedMultiwayParams):
    min_samples_leaf: MinCases = 2
    pruning: Pruning = "error_based"


C45 = Learner(
    "One pruned tree by gain ratio, with a branch for each category, as Weka's J48 grows it.",
    C45Params,
    fit_multiway,
    ("classification",),
)
