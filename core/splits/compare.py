"""Grow a tree of one split on each feature in turn, and lay out the numbers that judge it."""

from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from core.arrays import Floats
from core.data.detect import type_for_training
from core.data.prepare import prepare
from core.data.raw import RawTable
from core.data.table import Sample
from core.errors import InputError
from core.export.conditions import conditions_of
from core.export.paths import walk
from core.grow.multiway.grower import Grower, catalog_of
from core.grow.multiway.refit import entropy_terms, gini_terms
from core.learners.c45 import C45Params
from core.learners.id3 import Id3Params
from core.model.tree import LEAF, Tree
from core.predict.walk import find_leaves
from core.spec import ColumnSpec, TrainingSpec
from core.splits.shapes import Branch, Comparison, Split, SplitsSpec
from core.splits.where import rows_meeting
from core.threads import map_threads

_STUMPS = {"id3": Id3Params(max_depth=1), "c45": C45Params(max_depth=1)}
_MOST_BRANCHES = 256


def compare_splits(raw: RawTable, spec: SplitsSpec, max_classes: int, threads: int) -> Comparison:
    training = TrainingSpec(task="classification", **spec.model_dump(include=set(ColumnSpec.model_fields)))
    prepared = prepare(type_for_training(raw, training, threads), training, max_classes=max_classes, threads=threads)
    table = prepared.sample.table
    sample = prepared.sample.reweighted(rows_meeting(table, spec.where))
    if not len(sample.rows):
        raise InputError("No row meets all the conditions. Drop one, or widen it.", ("where",))

    cases, features = sample.as_cases(), np.arange(table.n_features, dtype=np.int32)
    grower = Grower(_STUMPS[spec.algorithm].method(cases), catalog_of(cases, threads), features, threads)
    best = grower.grow(cases)
    # On its own, a feature has no average to beat, and ID3 shows its split even if that gains nothing.
    alone = replace(
        grower,
        method=grower.method._replace(min_gain=-1.0 if grower.method.is_id3 else 0.0),
        catalog=grower.catalog._replace(in_average=np.ones(table.n_features, np.bool_)),
        threads=1,
    )

    def split_on(feature: int) -> Split:
        return _describe(replace(alone, features=features[[feature]]).grow(cases), feature, sample)

    return Comparison(
        target=table.schema.target.name,
        classes=list(table.schema.target.classes),
        **_group(sample.class_totals(), len(sample.rows)),
        best=table.schema.features[best.feature[0]].name if best.n_nodes > 1 else None,
        splits=map_threads(split_on, range(table.n_features), threads),
        warnings=prepared.warnings,
    )


def _describe(stump: Tree, feature: int, sample: Sample) -> Split:
    table = sample.table
    rows = sample.rows[~np.isnan(table.columns[feature, sample.rows])]
    leaves, shape = find_leaves(stump, table.columns, rows), (stump.n_nodes, table.n_classes)
    cells = np.ravel_multi_index((leaves, table.labels[rows]), shape)
    counts = np.bincount(cells, sample.weights[rows], np.prod(shape)).astype(np.float64).reshape(shape)
    sizes, weights = np.bincount(leaves, minlength=stump.n_nodes), counts.sum(axis=1)

    visits = (visit for visit in walk(stump, table.schema) if visit.node and stump.kind[visit.node] == LEAF)
    branches = [
        Branch(**_group(counts[node], sizes[node]), conditions=conditions_of(regions.values()))
        for node, _, _, regions in islice((visit for visit in visits if sizes[visit.node]), _MOST_BRANCHES)
    ]
    is_cut = branches and table.schema.features[feature].type != "category"
    shares, parts = _shares(counts), _shares(weights)
    unknown = max(sample.weights.sum() - weights.sum(), 0.0) if len(rows) < len(sample.rows) else 0.0
    _, gain, gain_ratio = stump.stats[0]
    return Split(
        feature=table.schema.features[feature].name,
        threshold=branches[0].conditions[0].value if is_cut else None,
        missing=len(sample.rows) - len(rows),
        entropy=parts @ entropy_terms(shares).sum(axis=1),
        gain=gain,
        split_information=entropy_terms(_shares(np.append(weights, unknown))).sum() if branches else 0.0,
        gain_ratio=gain_ratio,
        gini=parts @ gini_terms(shares).sum(axis=1),
        branches=branches,
    )


def _group(counts: Floats, n_rows: int) -> dict[str, Any]:
    entropy, gini = (terms(_shares(counts)).sum() for terms in (entropy_terms, gini_terms))
    return {"rows": n_rows, "counts": counts.tolist(), "entropy": entropy, "gini": gini}


def _shares(weights: Floats) -> Floats:
    totals = weights.sum(axis=-1, keepdims=True)
    return weights / np.where(totals > 0, totals, 1.0)
