"""Turn raw scores into probabilities or predicted values."""

from collections.abc import Callable

import numpy as np

from core.arrays import Outputs
from core.model.model import Link

LARGEST_EXPONENT = 709.0  # exp overflows above it


def _exp(scores: Outputs) -> Outputs:
    return np.exp(np.minimum(scores, LARGEST_EXPONENT))


def _logistic(scores: Outputs) -> Outputs:
    outputs = np.empty((len(scores), 2))
    np.divide(1, 1 + _exp(-scores[:, 0]), out=outputs[:, 1])
    np.subtract(1, outputs[:, 1], out=outputs[:, 0])
    return outputs


def _softmax(scores: Outputs) -> Outputs:
    outputs: Outputs = np.exp(scores - scores.max(axis=1, keepdims=True))
    outputs /= outputs.sum(axis=1, keepdims=True)
    return outputs


LINKS: dict[Link, Callable[[Outputs], Outputs]] = {
    "identity": lambda scores: scores,
    "logistic": _logistic,
    "softmax": _softmax,
    "exp": _exp,
    "share": lambda votes: votes / votes.sum(axis=1, keepdims=True),
}
