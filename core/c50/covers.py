"""The loops over the rows that rules cover: to drop a rule's idle conditions, and to choose among rules."""

from typing import NamedTuple

import numpy as np

from core.arrays import Flags, Floats, Integer, Ints, Labels, Longs, Records, Words
from core.intrinsics import trailing_zeros
from core.jit import inlined, kernel, subroutine

_MOST_SWEEPS = 20  # A few settle it, but tied votes could keep two rules trading places.


# The votes that one row has for one class. They are whole numbers, so that taking one back leaves no trace.
SLOT = np.dtype([("label", np.int32), ("votes", np.int32)])


class Ballot(NamedTuple):
    row_start: Longs  # (n_rules + 1,) indexes `rows`, those that each rule covers
    rows: Ints
    classes: Ints  # (n_rules,)
    votes: Ints  # (n_rules,)
    slot_start: Longs  # (n_rows + 1,) indexes `slots`; a row has one for each class that can get its votes
    slots: Records  # of SLOT, at first with a label of -1 and no votes


@kernel
def generalise(
    holds: Words, labels: Labels, weights: Floats, label: int, is_kept: Flags, fails: Words, totals: Floats
) -> None:
    """Drop conditions, the idlest first, while the rule's Laplace error does not rise. One always stays.

    `holds` has a bit a row for each condition. `fails[0]` is left with the rows that the rule covers, and the last
    row of `totals` with their weight, and that of those of another class.
    """
    none, one, n_kept = fails[0], fails[1], len(holds)
    while True:
        for word in range(len(none)):
            none[word], one[word] = ~np.uint64(0), np.uint64(0)
        for condition in range(len(holds)):
            bits = holds[condition]
            for word in range(len(none) if is_kept[condition] else 0):
                one[word] = (one[word] & bits[word]) | (none[word] & ~bits[word])
                none[word] &= bits[word]
        for condition in range(len(totals)):
            totals[condition, 0], totals[condition, 1] = 0.0, 0.0
        for word in range(len(none)):
            _weigh(none[word], word, labels, weights, label, totals[-1])
            for condition in range(len(holds) if one[word] and n_kept > 1 else 0):
                if is_kept[condition]:
                    _weigh(one[word] & ~holds[condition, word], word, labels, weights, label, totals[condition])
        covered, errors = totals[-1, 0], totals[-1, 1]
        idlest, least = -1, (errors + 1) / (covered + 2)
        for condition in range(len(holds)):
            rate = (errors + totals[condition, 1] + 1) / (covered + totals[condition, 0] + 2)
            if is_kept[condition] and rate <= least:
                idlest, least = condition, rate
        if idlest < 0 or n_kept == 1:
            return
        is_kept[idlest], n_kept = False, n_kept - 1


@inlined
def _weigh(bits: np.uint64, word: Integer, labels: Labels, weights: Floats, label: int, totals: Floats) -> None:
    while bits:
        row = np.uint64(word * 64) + trailing_zeros(bits)
        totals[0] += weights[row]
        totals[1] += weights[row] * (labels[row] != label)
        bits &= bits - np.uint64(1)


@kernel
def choose_rules(
    ballot: Ballot, labels: Labels, weights: Floats, prices: Floats, if_silent: Floats, is_in: Flags
) -> None:
    """Take rules out or put them back, in turn, while that lowers the errors plus the `prices` of those that are in.

    All are in at first. A row that no rule covers counts as `if_silent` errors for its class.
    """
    for rule in range(len(is_in)):
        _cast(ballot, rule, np.int64(1))
    for _ in range(_MOST_SWEEPS):
        has_changed = False
        for rule in range(len(is_in)):
            own, saving = ballot.classes[rule], -prices[rule]
            for row in ballot.rows[ballot.row_start[rule] : ballot.row_start[rule + 1]]:
                winner, most, with_rule = -1, 0, ballot.votes[rule]
                for slot in ballot.slots[ballot.slot_start[row] : ballot.slot_start[row + 1]]:
                    votes = slot.votes - ballot.votes[rule] * (is_in[rule] & (slot.label == own))
                    with_rule += votes * (slot.label == own)
                    if votes > most:
                        winner, most = slot.label, votes
                if with_rule > most and winner != own:
                    without = if_silent[labels[row]] if winner < 0 else 1.0 * (winner != labels[row])
                    saving += weights[row] * (without - (own != labels[row]))
            if abs(saving) > 1e-6 and (saving > 0) != is_in[rule]:
                is_in[rule], has_changed = saving > 0, True
                _cast(ballot, rule, np.int64(1 if saving > 0 else -1))
        if not has_changed:
            return


@subroutine
def _cast(ballot: Ballot, rule: Integer, sign: Integer) -> None:
    """Add a rule's votes, or take them back."""
    for row in ballot.rows[ballot.row_start[rule] : ballot.row_start[rule + 1]]:
        for slot in ballot.slots[ballot.slot_start[row] : ballot.slot_start[row + 1]]:
            if slot.label == ballot.classes[rule] or slot.label < 0:
                slot.label = ballot.classes[rule]
                slot.votes += sign * ballot.votes[rule]
                break
