"""Every algorithm, by the name that requests use."""

from typing import Any

from core.learners.adaboost import ADABOOST
from core.learners.bagging import BAGGING, EXTRA_TREES, RANDOM_FOREST
from core.learners.c45 import C45
from core.learners.c50 import C50
from core.learners.cart import CART
from core.learners.chaid import CHAID
from core.learners.gradient_boosting import GRADIENT_BOOSTING
from core.learners.id3 import ID3
from core.learners.learner import Learner
from core.learners.mars import MARS

LEARNERS: dict[str, Learner[Any]] = {
    "cart": CART,
    "id3": ID3,
    "c45": C45,
    "c50": C50,
    "chaid": CHAID,
    "mars": MARS,
    "gradient_boosting": GRADIENT_BOOSTING,
    "bagging": BAGGING,
    "random_forest": RANDOM_FOREST,
    "extra_trees": EXTRA_TREES,
    "adaboost": ADABOOST,
}
