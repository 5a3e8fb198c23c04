"""Load the prediction kernels, compiling them if need be, before any request has to wait for them."""

import numpy as np

from core.model.body import Body
from core.model.draft import empty_draft, finish
from core.model.forest import Forest
from core.model.model import Estimator
from core.model.terms import Terms
from core.model.tree import BLEND, LEAF, THRESHOLD, Tree
from core.predict.predictor import Predictor
from core.predict.walk import find_leaves


def warm_prediction() -> None:
    """Use each layout once."""
    bodies: list[Body] = [Forest((_stump(unknown),) * 8, np.ones(8), "sum", np.zeros(1)) for unknown in (0, BLEND)]
    for body in [*bodies, Terms.of([()], np.zeros((1, 1)), np.ones(1))]:
        predictor = Predictor.of(Estimator(body, np.zeros(1)))
        for n_rows in (1, 100):
            predictor.outputs(np.zeros((1, n_rows)))
    find_leaves(_stump(0), np.zeros((1, 1)))


def _stump(unknown_branch: int) -> Tree:
    draft = empty_draft(n_nodes=3, n_stats=0, n_keys=0, n_values=1)
    nodes = draft.nodes
    nodes[:], draft.value_column[:], draft.value[:] = 0, 0, 0
    nodes["kind"], nodes["unknown_branch"] = (THRESHOLD, LEAF, LEAF), unknown_branch
    nodes["first_child"], nodes["n_children"], nodes["n_values"], nodes["weight"] = 1, 2, 1, 1
    return finish(draft)[0]
