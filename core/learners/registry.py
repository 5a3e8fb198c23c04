"""Every algorithm, by the name that requests use."""

from typing import Any

from core.learners.cart import CART
from core.learners.learner import Learner

LEARNERS: dict[str, Learner[Any]] = {
    "cart": CART,
}
