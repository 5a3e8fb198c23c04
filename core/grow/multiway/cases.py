"""Weighted cases, and the class totals and information of a run of them."""

import math
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Integer, Labels, Records
from core.data.table import Sample
from core.intrinsics import bits_float, float_bits
from core.jit import inlined, subroutine

# A row, or the fraction of it that reaches a node. While a feature is searched, `key` is the rank of its value.
CASE = np.dtype([("weight", np.float64), ("key", np.uint32), ("label", np.uint16)], align=True)

_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_TWO_TO_52 = int(np.float64(2.0**52).view(np.int64))


class Tally(NamedTuple):
    """Class totals that cost time only for the classes seen. Between uses, `drain` leaves every weight zero."""

    weights: Floats  # (n_classes,)
    seen: Labels  # (n_classes,) the classes that have any weight come first


def cases_of(sample: Sample) -> Records:
    cases = np.empty(len(sample.rows), CASE)
    cases["weight"], cases["key"] = sample.weights[sample.rows], sample.rows
    cases["label"] = sample.table.labels[sample.rows]
    return cases


def empty_tally(n_classes: int) -> Tally:
    return Tally(np.zeros(n_classes), np.empty(n_classes, np.uint16))


@subroutine
def add_cases(tally: Tally, n_seen: Integer, cases: Records) -> np.int64:
    """Returns the new number of classes seen."""
    count = np.int64(n_seen)
    for case in cases:
        if tally.weights[case.label] == 0 and case.weight > 0:
            tally.seen[count] = case.label
            count += 1
        tally.weights[case.label] += case.weight
    return count


@subroutine
def drain(tally: Tally, n_seen: Integer) -> tuple[float, float, float]:
    """The total weight, that of the heaviest class, and the information: the weight times the entropy."""
    total, heaviest, terms = 0.0, 0.0, 0.0
    for label in tally.seen[:n_seen]:
        weight = tally.weights[label]
        total, heaviest, terms = total + weight, max(heaviest, weight), terms + xlog2x(weight)
        tally.weights[label] = 0.0
    return total, heaviest, max(xlog2x(total) - terms, 0.0)


@inlined
def xlog2x(x: float) -> float:
    """x * log2(x), and zero at zero or below. Unlike a call to the maths library, a loop over it vectorises."""
    x = max(x, 0.0)
    biased = (float_bits(x) - _ROOT_HALF + (1023 << 52)) >> 52
    mantissa = bits_float(float_bits(x) - ((biased - 1023) << 52))  # between the roots of 1/2 and 2
    s = (mantissa - 1) / (mantissa + 1)
    t = s * s
    high = 1 / 11 + t * (1 / 13 + t * (1 / 15 + t * (1 / 17)))
    atanh = s * (1 + t * (1 / 3 + t * (1 / 5 + t * (1 / 7 + t * (1 / 9 + t * high)))))
    exponent = bits_float(_TWO_TO_52 + biased) - (2.0**52 + 1023)
    return float(x * (exponent + atanh * (2 / math.log(2))))
