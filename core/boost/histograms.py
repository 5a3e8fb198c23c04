"""Sum a node's rows into the bins of each feature."""

import numpy as np

from core.arrays import Bytes, Longs, Rows
from core.boost.layout import GROUP_WIDTH, Layout
from core.boost.state import Histograms
from core.data.bins import N_CODES
from core.intrinsics import prefetch
from core.jit import inlined, subroutine

_LOOKAHEAD = 40  # Rows. A node's rows are scattered, and without prefetching each would wait on memory.


@subroutine
def fill(layout: Layout, rows: Rows, words: Longs, first_bundle: int, end_bundle: int, joint: Longs) -> None:
    """Add the rows' words to the joint histograms of a run of bundles."""
    n_narrow, width = len(layout.bundles) - len(layout.wide_codes), layout.packed.shape[2]
    for word in range(len(words)):
        bundle = first_bundle
        while bundle < min(end_bundle, n_narrow):
            group, place = divmod(bundle, width)
            count = min(width - place, min(end_bundle, n_narrow) - bundle)
            _fill_group(layout.packed[group], place, count, rows, words[word], joint[word, bundle * N_CODES :])
            bundle += count
        for wide in range(bundle, end_bundle):
            codes, bins = layout.wide_codes[wide - n_narrow], joint[word, layout.bundles[wide].start :]
            for row in rows:
                bins[codes[row]] += words[word, row]


@inlined
def _fill_group(packed: Bytes, first: int, count: int, rows: Rows, words: Longs, bins: Longs) -> None:
    for position in range(len(rows)):
        ahead = np.int64(rows[np.uint64(min(position + _LOOKAHEAD, len(rows) - 1))])
        prefetch(packed, ahead * packed.shape[1] + first)
        prefetch(packed, ahead * packed.shape[1] + first + count - 1)  # A row may end in the next cache line.
        prefetch(words, ahead)
        row = rows[position]
        word = words[row]
        for place in range(GROUP_WIDTH):  # A constant bound gets the loop unrolled.
            if place >= count:
                break
            bins[np.uint64(place * N_CODES) + np.uint64(packed[row, np.uint64(first + place)])] += word


@subroutine
def collect(layout: Layout, histograms: Histograms, index: int, slot: int, sibling_slot: int) -> None:
    """Empty a bundle's joint histograms into those of its features, and take these from the sibling's, if any.

    The sibling's slot holds the parent's histograms until then.
    """
    bundle = layout.bundles[index]
    for word in range(histograms.joint.shape[1]):
        joint = histograms.joint[0, word, bundle.start : bundle.start + bundle.size]
        for shard in range(1, len(histograms.joint)):
            other = histograms.joint[shard, word, bundle.start :]
            for code in range(len(joint)):
                joint[code] += other[code]
                other[code] = 0
        for member in layout.members[bundle.first_member : bundle.end_member]:
            feature = layout.features[member]
            start, end = feature.start + feature.first_bin, feature.start + feature.n_bins
            cumulative = histograms.pool[slot, word, start:end]
            _peel(joint, feature.stride, cumulative)
            if sibling_slot >= 0:
                rest = histograms.pool[sibling_slot, word, start:end]
                for code in range(len(rest)):
                    rest[code] -= cumulative[code]


@inlined
def _peel(joint: Longs, stride: int, cumulative: Longs) -> None:
    """Accumulate the member with the greatest stride, and leave only the joint histogram of those after it."""
    total = 0
    if stride == 1:
        for code in range(len(cumulative)):
            total += joint[code]
            cumulative[code] = total
        for code in range(len(cumulative)):
            joint[code] = 0
        return
    source, target = np.uint64(0), np.uint64(0)
    code = 0
    while code < len(cumulative):  # One flat loop: an inner one would be too short to pay for its start.
        word, joint[source] = joint[source], 0
        joint[target] += word
        total += word
        cumulative[np.uint64(code)] = total
        source += np.uint64(1)
        target += np.uint64(1)
        if target == np.uint64(stride):
            code, target = code + 1, np.uint64(0)
